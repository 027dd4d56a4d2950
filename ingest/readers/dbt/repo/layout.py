"""Which files make up a dbt project. Paths only ever lead to files that the ingest was given."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ingest.readers.shared.files import BadInput, InputFile, Root
from ingest.readers.shared.loose_json import mapping, records, text, texts
from ingest.readers.shared.yaml_files import load_yaml

PROJECT_FILE = "dbt_project.yml"
# Each setting's names, the current one first, and its defaults.
_PATHS = {
    "models": (("model-paths", "source-paths"), ["models"]),
    "seeds": (("seed-paths", "data-paths"), ["seeds", "data"]),
    "snapshots": (("snapshot-paths",), ["snapshots"]),
    "macros": (("macro-paths",), ["macros"]),
    "tests": (("test-paths",), ["tests"]),
    "analyses": (("analysis-paths",), ["analyses", "analysis"]),
    "docs": (("docs-paths",), []),
    "functions": (("function-paths",), ["functions"]),
    "target": (("target-path",), ["target"]),
    "packages": (("packages-install-path", "modules-path"), ["dbt_packages", "dbt_modules"]),
}
_GENERATED = ("target", "logs", "dbt_packages", "dbt_modules", "dbt_internal_packages")
_SETTINGS_FILES = ("packages.yml", "dependencies.yml", "package-lock.yml", "selectors.yml", "vars.yml")
_DBT_JINJA = re.compile(r"\{\{-?\s*(ref|source|config)\s*\(|\{%-?\s*(macro|snapshot|test|materialization)\s")


class Tree:
    """The files of one root, by path."""

    def __init__(self, root: Root, files: Iterable[InputFile]) -> None:
        self.root = root
        self.files = {file.path: file for file in files}
        self._paths = sorted(self.files)

    def under(self, folder: str) -> Iterator[InputFile]:
        prefix = "" if folder in ("", ".") else f"{folder}/"
        for index in range(bisect_left(self._paths, prefix), len(self._paths)):
            if not self._paths[index].startswith(prefix):
                return
            yield self.files[self._paths[index]]


@dataclass(eq=False)
class Package:
    """A folder with a dbt_project.yml."""

    tree: Tree
    file: InputFile
    settings: dict[str, Any] = field(default_factory=dict)
    error: BadInput | None = None
    packages: list["Package"] = field(default_factory=list)
    nested: list["Package"] = field(default_factory=list)
    """Projects inside it that only test it."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.file.path)

    @property
    def name(self) -> str:
        return text(self.settings.get("name"))

    def path(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative.replace("\\", "/")))

    def relative(self, file: InputFile) -> str:
        """A local package's file may have been given under another root."""
        if file.root != self.tree.root:
            return posixpath.relpath(_on_disk(file.root, file.path), self.on_disk("."))
        return _within(self.folder, file.path)

    def on_disk(self, relative: str) -> str:
        return _on_disk(self.tree.root, self.path(relative))

    def folders(self, kind: str) -> list[str]:
        names, default = _PATHS[kind]
        given = next((texts(self.settings[name]) for name in names if self.settings.get(name)), ())
        return [self.path(folder) for folder in [folder for folder in given if "{{" not in folder] or default]

    def files(self, kinds: Iterable[str], *suffixes: str) -> Iterator[tuple[InputFile, str]]:
        """Each with its path within the folder for its kind."""
        ignored = self._ignored()
        generated = tuple(f"{self.path(folder)}/" for folder in _GENERATED)
        seen = set()
        for folder in (folder for kind in kinds for folder in self.folders(kind)):
            for file in self.tree.under(folder):
                if file.suffix not in suffixes or file in seen or file.name.startswith((".", "#", "~")):
                    continue
                if not file.path.startswith(generated) and not _matches(self.relative(file), ignored):
                    seen.add(file)
                    yield file, _within(folder, file.path)

    def yaml(self, name: str) -> dict[str, Any]:
        """A side file that the project can do without."""
        file = self.tree.files.get(self.path(name))
        try:
            return mapping(load_yaml(file)) if file else {}
        except BadInput:
            return {}

    def lacks_packages(self) -> bool:
        listed = [each for name in _SETTINGS_FILES[:2] for each in records(self.yaml(name).get("packages"))]
        return len(self.packages) < len(listed)

    def is_in_a_mesh(self) -> bool:
        by_loom = self.path("dbt_loom.config.yml") in self.tree.files
        return by_loom or bool(self.yaml("dependencies.yml").get("projects"))

    def _ignored(self) -> list[str]:
        file = self.tree.files.get(self.path(".dbtignore"))
        try:
            lines = [line.strip() for line in file.text().split("\n")] if file else []
        except BadInput:
            return []
        return [line for line in lines if line and not line.startswith("#")]

    def owned_files(self) -> Iterator[InputFile]:
        """What no other reader should take. Plain SQL outside dbt's folders, such as DDL, is left to them."""
        yield self.file
        yield from filter(None, (self.tree.files.get(self.path(name)) for name in _SETTINGS_FILES))
        for kind in _PATHS:
            suffixes = (".sql", ".csv") if kind == "seeds" else (".sql", ".py")
            yield from (
                f for folder in self.folders(kind) for f in self.tree.under(folder) if f.suffix in suffixes
            )
        for folder in {*map(self.path, _GENERATED), *self.folders("target"), *self.folders("packages")}:
            yield from (file for file in self.tree.under(folder) if file.name != "lineage.yaml")

    def stray_templates(self, claimed: set[InputFile]) -> Iterator[InputFile]:
        """Models that the project no longer lists."""
        for file in self.tree.under(self.folder):
            try:
                if file not in claimed and file.suffix == ".sql" and _DBT_JINJA.search(file.text()):
                    yield file
            except BadInput:
                continue


def _within(folder: str, path: str) -> str:
    """`relpath` is slow, and nearly every file is plainly below its folder."""
    if folder in ("", ".") or path.startswith(f"{folder}/"):
        return posixpath.normpath(path.removeprefix(f"{folder}/"))
    return posixpath.relpath(f"/{path}", f"/{folder}")


def _on_disk(root: Root, path: str) -> str:
    """Only for telling how two roots lie to each other. Nothing is read by it."""
    places = (each.removeprefix("path:") for each in root.provenance.places if each.startswith("path:"))
    top = next(places, f"/{root.key}/{root.key}").replace("\\", "/")
    return posixpath.normpath(posixpath.join("/", top, path))


def _matches(path: str, patterns: list[str]) -> bool:
    """As in .gitignore: the last pattern that fits the path, or a folder above it, decides."""
    parts = path.split("/")
    ignored = False
    for line in patterns:
        pattern = line.removeprefix("!").rstrip("/")
        if "/" in pattern:
            pattern = pattern.lstrip("/")
            names = ["/".join(parts[: count + 1]) for count in range(len(parts))]
        else:
            names = parts
        if any(fnmatchcase(name, each) for name in names for each in (pattern, pattern.replace("**/", ""))):
            ignored = not line.startswith("!")
    return ignored


def find_projects(files: Iterable[InputFile]) -> list[Package]:
    """The projects that are not another's packages, each with its own."""
    by_root = defaultdict(list)
    for file in files:
        by_root[file.root].append(file)
    found = []
    for root, own in by_root.items():
        if project_files := [file for file in own if file.name == PROJECT_FILE]:
            tree = Tree(root, own)
            found += [_package(tree, file) for file in project_files]
    return _with_packages(found)


def _package(tree: Tree, file: InputFile) -> Package:
    try:
        package = Package(tree, file, mapping(load_yaml(file)))
    except BadInput as error:
        return Package(tree, file, error=error)
    if not package.name:
        package.error = BadInput("a dbt project needs a `name`")
    return package


def _with_packages(found: list[Package]) -> list[Package]:
    by_folder = {package.on_disk("."): package for package in found}
    generated: set[Package] = set()
    for project in found:
        inside = tuple(f"{f}/" for f in [*map(project.path, _GENERATED), *project.folders("packages")])
        beside = [other for other in found if other.tree is project.tree]
        generated.update(other for other in beside if other.file.path.startswith(inside))
        installed = [p for p in beside if posixpath.dirname(p.folder) in project.folders("packages")]
        named = {p.name: p for p in [*installed, *_local_packages(project, by_folder)] if not p.error}
        project.packages = [package for name, package in named.items() if name != project.name]
    projects = [project for project in found if project not in generated]
    # A package's own test project, inside it, would only repeat its models under other names.
    testing = {
        p for p in projects for used in p.packages if p.on_disk(".").startswith(used.on_disk("x")[:-1])
    }
    used = {package for project in projects if project not in testing for package in project.packages}
    kept = [project for project in projects if project not in testing and project not in used]
    for project in kept:
        project.nested = [other for other in testing if project in other.packages]
    return kept or projects


def _local_packages(project: Package, by_folder: dict[str, Package]) -> list[Package]:
    reached = [project]
    for package in reached:
        entries = package.yaml("packages.yml").get("packages") or package.yaml("dependencies.yml").get(
            "packages"
        )
        for entry in records(entries):
            other = by_folder.get(package.on_disk(text(entry["local"]))) if entry.get("local") else None
            if other and other not in reached:
                reached.append(other)
    return reached[1:]
