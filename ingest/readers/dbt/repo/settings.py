"""What dbt_project.yml says: variables, dispatch order, and settings by folder."""

from collections.abc import Callable
from typing import Any

from ingest.readers.dbt.jinja.objects import merge_settings
from ingest.readers.dbt.nodes import Node
from ingest.readers.dbt.repo.layout import Package
from ingest.readers.shared.loose_json import mapping, records, text, texts

Render = Callable[[Any, str], Any]

# Without a `+`, any other mapping is a folder.
_MAPPING_SETTINGS = {"meta", "column_types", "contract", "freshness", "snapshot_meta_column_names"}


def variables(root: Package) -> dict[str, dict[str, Any]]:
    """For each package: its own, under the root project's, under those that the root sets for it."""
    names = {package.name for package in (root, *root.packages)}

    def declared(package: Package, seen_by: str) -> dict[str, Any]:
        all_of_them = mapping(package.yaml("vars.yml").get("vars")) | mapping(package.settings.get("vars"))
        general = {key: v for key, v in all_of_them.items() if not (key in names and isinstance(v, dict))}
        return general | mapping(all_of_them.get(seen_by))

    return {p.name: declared(p, p.name) | declared(root, p.name) for p in (root, *root.packages)}


def dispatch_order(root: Package) -> dict[str, list[str]]:
    entries = records(root.settings.get("dispatch"))
    return {text(entry.get("macro_namespace")): list(texts(entry.get("search_order"))) for entry in entries}


class FolderSettings:
    def __init__(self, render: Render) -> None:
        self._render = render
        self._rendered: dict[tuple[Package, int], dict[str, Any]] = {}

    def apply(self, package: Package, node: Node) -> None:
        """From the top of `models:` (or `seeds:` and so on) down to the node's own name."""
        level = package.settings.get(f"{node.kind}s")
        for part in (*node.fqn, None):
            if not isinstance(level, dict):
                return
            merge_settings(node.config, self._settings(package, level))
            level = level.get(part) if part else None

    def _settings(self, package: Package, level: dict[Any, Any]) -> dict[str, Any]:
        if (package, id(level)) not in self._rendered:
            own = {
                str(key).removeprefix("+").strip(): value
                for key, value in level.items()
                if str(key).startswith("+") or key in _MAPPING_SETTINGS or not isinstance(value, dict)
            }
            self._rendered[package, id(level)] = self._render(without_hooks(own), package.name)
        return self._rendered[package, id(level)]


def without_hooks(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not str(key).endswith(("hook", "sql_header"))}
