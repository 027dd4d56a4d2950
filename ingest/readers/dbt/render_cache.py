"""Renders a node again only where its file, its settings or something that it used has changed."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct

from graph.core.digests import digest
from ingest.readers.dbt.jinja_context import Run
from ingest.readers.dbt.nodes import Node, Project
from ingest.readers.dbt.references import Reference
from ingest.readers.dbt.renderer import Rendered, Renderer
from ingest.readers.dbt.uses import Use
from ingest.readers.shared.env_secrets import is_secret, is_secret_name
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.jinja.unknown import MARKER
from ingest.readers.shared.memo import Memo, current_memo
from ingest.readers.shared.reading import Options

T = TypeVar("T")
_PLAIN_SETTINGS = frozenset({
    "alias", "schema", "database", "tags", "unique_key", "partition_by", "cluster_by", "column_types",
    "check_cols", "merge_update_columns", "incremental_predicates", "pre_hook", "post_hook", "sql_header",
})  # fmt: skip
"""These hold names or SQL, where a word such as `token` shows no credential."""


class _Pass(Struct, array_like=True):
    """What one pass over a node gave, and what that rests on."""

    uses: list[tuple[Use, str]]
    answers: list[str]
    """A digest for each use, and then one of where its references lead."""
    noted: list[list[str]]
    """What it added to each of `Renderer.noted`."""
    references: list[Reference]
    settings: dict[str, Any] = {}
    rendered: Rendered | None = None
    """Without the values of its variables, which are never stored."""


def renderer_for(project: Project, options: Options) -> Renderer:
    memo = current_memo()
    return _RememberingRenderer(project, options, memo) if memo else Renderer(project, options)


class _RememberingRenderer(Renderer):
    def __init__(self, project: Project, options: Options, memo: Memo) -> None:
        super().__init__(project, options)
        self._options, self._memo = options, memo
        named = defaultdict(list)
        for package, name, place in self.context.macros.definitions():
            named[name].append((package, place))
        self._macros = {name: _digest(found) for name, found in named.items()}
        self._macro_names = _digest(
            [(package, name) for package, name, _ in self.context.macros.definitions()]
        )
        packages = sorted({package for found in named.values() for package, _ in found})
        self._shared = _digest(
            project.name, project.target, project.profile, project.dispatch, project.in_a_mesh,
            sorted(project.early_variables), sorted(project.packages), packages,
        )  # fmt: skip

    def configure(self, node: Node) -> list[Reference]:
        key, before = self._key(node, "configure"), {name: repr(each) for name, each in node.config.items()}
        if known := self._recall(key, node):
            node.config |= known.settings
            return known.references
        references, made = self._recording(super().configure, node)
        made.references = references
        made.settings = {name: each for name, each in node.config.items() if repr(each) != before.get(name)}
        # A limit may have been met only because the machine was busy.
        if not isinstance(self._scripts.get(node), BadInput) and list(node.config)[: len(before)] == list(
            before
        ):
            self._keep(key, node, made)
        return references

    def render(self, node: Node) -> Rendered:
        key = self._key(node, "render")
        if (known := self._recall(key, node)) and known.rendered:
            return replace(known.rendered, variables=self._with_values(known.rendered.variables, node))
        rendered, made = self._recording(super().render, node)
        made.rendered = replace(
            rendered, variables={name: value and "1" for name, value in rendered.variables.items()}
        )
        # A model's own columns depend on how far its rendering has come.
        if (
            not rendered.problems
            and (Use.COLUMNS, node.table) not in made.uses
            and key == self._key(node, "render")
        ):
            self._keep(key, node, made)
        return rendered

    def _key(self, node: Node, step: str) -> str:
        return _digest(
            self._shared, step, node.id, node.kind, node.name, node.package, node.file, node.line,
            node.python, node.parts, node.database, node.location, node.located_in, node.raw, node.config,
        )  # fmt: skip

    def _recording(self, step: Callable[[Node], T], node: Node) -> tuple[T, _Pass]:
        earlier = [set(each) for each in self.noted]
        self.context.uses.clear()
        for each in self.noted:
            each.clear()
        result = step(node)
        made = _Pass(list(self.context.uses), [], [sorted(each) for each in self.noted], [])
        self._note(earlier)
        return result, made

    def _note(self, more: Iterable[Iterable[str]]) -> None:
        for noted, names in zip(self.noted, more, strict=True):
            noted.update(names)

    def _keep(self, key: str, node: Node, made: _Pass) -> None:
        # `graph` shows every node. A marker has another number in the next ingest.
        if (Use.GRAPH, "") in made.uses or MARKER.search(repr(made)):
            return
        variables = [name for use, name in made.uses if use == Use.VARIABLE]
        # `ask_again` would take such a variable for one of the environment.
        if any(name.startswith("$") for name in variables):
            return
        if not self._may_hold_a_secret(node, variables, made.settings):
            made.answers = [*(self._answer(node, *use) for use in made.uses), self._leads(node, made)]
            self._memo.keep(key, made, _Pass)

    def _may_hold_a_secret(self, node: Node, variables: list[str], settings: dict[str, Any]) -> bool:
        """The graph stores few settings and no queries, so a search of SQL is not enough for those."""
        given = {**self._variables(node), **self._options.variables} if variables else {}
        values = [(name, given[name]) for name in variables if name in given]
        values += [each for each in settings.items() if each[0] not in _PLAIN_SETTINGS]
        return any(_is_secret_within(name, value) for name, value in values)

    def _variables(self, node: Node) -> dict[str, Any]:
        return self._project.variables.get(node.package) or self._project.variables.get(
            self._project.name, {}
        )

    def _recall(self, key: str, node: Node) -> _Pass | None:
        if not (known := self._memo.recall(key, _Pass)):
            return None
        # In the order of asking, so that no columns are worked out that rendering would not come to.
        answers = zip(known.uses, known.answers, strict=False)
        if known.answers[-1] != self._leads(node, known) or any(
            self._answer(node, *use) != was for use, was in answers
        ):
            del self._memo.used[key]
            return None
        self._note(known.noted)
        return known

    def _leads(self, node: Node, made: _Pass) -> str:
        """The first pass looks no reference up."""
        references = made.rendered.references if made.rendered else []
        found = (self.context.references.find(each, node) for each in references)
        return _digest(
            [
                each and (each.id, each.database, each.parts, each.name, each.location, each.table)
                for each in found
            ]
        )

    def _answer(self, node: Node, use: Use, name: str) -> str:
        project = self._project
        match use:
            case Use.MACRO:
                return self._macros.get(name, "")
            case Use.MACRO_NAMES:
                return self._macro_names
            case Use.VARIABLE:
                own = self._variables(node)
                return _digest(self._options.variables.get(name), name in own, own.get(name))
            case Use.ENVIRONMENT:
                value = self._options.environment.get(name)
                return "secret" if is_secret(name, value or "") else _digest(value)
            case Use.DOC:
                return _digest(project.docs.get(name))
            case Use.COLUMNS:
                return _digest(self.columns_of(name))
            case Use.MODEL | Use.GRAPH:
                # Its settings are in the key, and the first pass changes them.
                return _digest(node.properties, node.depends_on, node.fqn, node.version, node.source_name)

    def _with_values(self, given: dict[str, str], node: Node) -> dict[str, str]:
        run = Run(node, execute=True)
        for name in filter(given.get, given):
            self.call(partial(self.context.ask_again, name), run)
        return {name: run.variables[name] if given[name] else "" for name in given}


def _is_secret_within(name: str, value: Any) -> bool:
    """The word that shows it may be a key further out, or stand beside it, as in `['password', '...']`."""
    if isinstance(value, dict | list):
        return is_secret_name(name) or is_secret_name(repr(value))
    if value is None or isinstance(value, bool):
        return False
    # A template or an expression would pass for a random value.
    return is_secret(name, value) if isinstance(value, str) and " " not in value else is_secret_name(name)


def _digest(*values: object) -> str:
    """By `repr`, since a template can tell a tuple from a list, and sees the order of a mapping's keys."""
    return digest(repr(values).encode(errors="backslashreplace"))
