"""Rendering a project's models as dbt would, in two passes: settings and references, then SQL."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jinja2 import TemplateSyntaxError

from graph.core.dependents import Lack, Refused
from graph.core.facts import Branch
from graph.core.sql_types import TableSchema
from ingest.readers.dbt.columns import Columns
from ingest.readers.dbt.jinja.macros import Function, describe, stops_dbt
from ingest.readers.dbt.jinja.shadowing import unshadow
from ingest.readers.dbt.jinja_context import Context, Run
from ingest.readers.dbt.nodes import Code, Node, Project
from ingest.readers.dbt.references import Reference, references_in
from ingest.readers.dbt.uses import Use
from ingest.readers.shared.files import BadInput
from ingest.readers.shared.jinja.limits import Budget, LimitExceeded
from ingest.readers.shared.jinja.lines import align, unmarked
from ingest.readers.shared.jinja.placeholders import place_unknowns
from ingest.readers.shared.jinja.templates import Script
from ingest.readers.shared.jinja.unknown import is_marked
from ingest.readers.shared.loose_json import text
from ingest.readers.shared.reading import InputProblem, Options

_NO_SQL = re.compile(r"(?>\s|--[^\n]*+|/\*.*?\*/)*+", re.DOTALL)


@dataclass
class Rendered:
    codes: list[Code]
    references: list[Reference]
    problems: list[InputProblem]
    variables: dict[str, str] = field(default_factory=dict)
    verbatim: bool = False
    """It guessed nothing and used none of our own macros, so dbt would give the same tokens."""
    used_a_secret: bool = False
    read_columns: bool = False
    refused: list[Refused] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)


class Renderer:
    def __init__(self, project: Project, options: Options) -> None:
        self._project = project
        self._columns = Columns(project)
        self.context = Context(project, options, self.columns_of)
        self._sandbox = self.context.sandbox
        self._missing_macros: set[str] = set()
        self._marked = 0
        """How many texts have held an unknown value."""
        self._scripts: dict[Node, Script | BadInput] = {}

    @property
    def noted(self) -> tuple[set[str], ...]:
        """The names that `notes` will list."""
        return self._missing_macros, self.context.unset_environment, self.context.defaulted_environment

    def columns_of(self, table: str) -> TableSchema:
        self.context.uses[Use.COLUMNS, table] = None
        return self._columns.of_table(table)

    def value(self, value: Any, package: str, in_project_file: bool = False) -> Any:
        """Some YAML with its strings rendered. Those that fail become unknown."""
        if isinstance(value, dict):
            return {key: self.value(item, package, in_project_file) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, package, in_project_file) for item in value]
        if not isinstance(value, str) or ("{{" not in value and "{%" not in value):
            return value
        run = Run(package=package, in_project_file=in_project_file)
        rendered = self.call(lambda: self.context.render(value), run)
        return {"True": True, "False": False, "None": None}.get(rendered.strip(), rendered)

    def call(self, function: Function, run: Run) -> Any:
        """Run a macro outside any model. If it fails, its result is unknown."""
        self._begin(run)
        try:
            return function()
        except Exception as error:
            return self._sandbox.unknowns.make(describe(error))
        finally:
            self.context.macros.failures.clear()

    def configure(self, node: Node) -> list[Reference]:
        """The first pass: applies the node's `config(...)`, and gives what it refers to."""
        run = Run(node)
        if not node.python:
            try:
                self._run(node, run)
            except BadInput as error:
                # Other errors may not happen with `execute` on, and are reported then if they do.
                if isinstance(error.__cause__, LimitExceeded):
                    self._scripts[node] = error
            else:
                return run.references
        return run.references + references_in(node.raw)

    def render(self, node: Node) -> Rendered:
        """Render upstream nodes first, and store their `codes`: macros may ask for their columns."""
        self.context.macros.failures.clear()
        self.context.macros.refusals.clear()
        self._sandbox.missing_macros.clear()
        runs = [Run(node, execute=True)]
        problems = []
        builtins_called, markers = self.context.macros.builtins_called, self._marked
        try:
            codes = [self._code(node, runs[0])]
            if runs[0].asked_if_incremental and "incremental" in node.materialized:
                runs.append(Run(node, execute=True, incremental=True))
                codes = self._with_incremental_branch(node, codes[0], runs[1])
        except BadInput as error:
            codes = [Code("", gap=f"the Jinja cannot be rendered: {error.message}")]
            runs[0].references += references_in(node.raw)
            problems.append(InputProblem(node.file, node.line + error.line - 1, codes[0].gap))
            self.context.macros.refusals += [codes[0].gap] if stops_dbt(error.__cause__) else []
        self._scripts.pop(node, None)
        references = list(dict.fromkeys(reference for run in runs for reference in run.references))
        problems += self.context.macros.failures
        guessed = any(run.guessed for run in runs) or any(code.gap for code in codes)
        verbatim = not guessed and (builtins_called, markers) == (
            self.context.macros.builtins_called,
            self._marked,
        )
        variables = {name: value for run in runs for name, value in run.variables.items()}
        secret, columns = any(run.used_a_secret for run in runs), any(run.read_columns for run in runs)
        refused = list(self._refused(node, runs, references))
        queries = list(dict.fromkeys(query for run in runs for query in run.queries))
        return Rendered(codes, references, problems, variables, verbatim, secret, columns, refused, queries)

    def _refused(self, node: Node, runs: list[Run], references: list[Reference]) -> Iterator[Refused]:
        for reference in references:
            if not (found := self.context.references.find(reference, node)):
                yield dangling(reference, node)
            elif found is node:
                why = f"{reference} is the model itself, which is a cycle: use {{{{ this }}}}"
                yield Refused(node.file, _line_of(reference.name, node), why, node.table)
        for why in dict.fromkeys(self.context.macros.refusals):
            yield Refused(node.file, node.line, why, node.table)
        for name in sorted(self._sandbox.missing_macros):
            why = f"the macro {name} is not in the project"
            yield Refused(node.file, _line_of(name, node), why, node.table, (Lack.MACRO, name))
        for name in sorted({name for run in runs for name in run.unset}):
            why = f"the variable {name} has no value and no default"
            yield Refused(node.file, _line_of(name, node), why, node.table, (Lack.VARIABLE, name))

    def _with_incremental_branch(self, node: Node, full: Code, run: Run) -> list[Code]:
        kept, node.codes = node.codes, [full]  # for a macro that asks for the model's own columns
        try:
            later = self._code(node, run)
        except BadInput as error:
            later = Code("", gap=f"the incremental branch cannot be rendered: {error.message}")
        finally:
            node.codes = kept
        if later.text.split() == full.text.split():
            return [Code(full.text, gap=full.gap or later.gap)]
        return [
            Code(full.text, Branch.FULL_REFRESH, full.gap),
            Code(later.text, Branch.INCREMENTAL, later.gap),
        ]

    def _code(self, node: Node, run: Run) -> Code:
        marked, doubt = self._run_both_ways(node, run)
        dialect = self._project.target.dialect

        @cache
        def upstream_columns() -> set[str]:
            parents = filter(None, (self.context.references.find(each, node) for each in run.references))
            return {c.name for parent in parents for c in self.columns_of(parent.table).columns}

        sql = align(marked, dialect)
        self._marked += 1 if is_marked(sql) else 0
        placed = place_unknowns(sql, dialect, self._sandbox.unknowns, lambda name: name in upstream_columns())
        gap = "; ".join(filter(None, (doubt, *placed.gaps)))
        self._missing_macros |= {name for name in self._sandbox.missing_macros if name in placed.sql + gap}
        if _NO_SQL.fullmatch(placed.sql):
            return Code("", gap=gap or "the model renders to no SQL")
        return Code(unshadow(placed.sql, dialect), gap=gap)

    def _run_both_ways(self, node: Node, run: Run) -> tuple[str, str]:
        """The text, and why to doubt it: a condition on an unknown value whose outcome changes the SQL."""
        guesses = self._sandbox.unknowns.guesses
        outcomes: list[str | BadInput] = []
        why = ""
        for contrary in (False, True):
            try:
                outcomes.append(self._run(node, run, contrary))
            except BadInput as error:
                outcomes.append(error)
            why = why or next(iter(guesses), "")
            if not why:
                break
        texts = [outcome for outcome in outcomes if isinstance(outcome, str)]
        if not texts:
            raise next(outcome for outcome in outcomes if isinstance(outcome, BadInput))
        differ = len(texts) > 1 and unmarked(texts[0]).split() != unmarked(texts[1]).split()
        return texts[0], f"a condition in the Jinja could go either way: {why}" if differ else ""

    def _run(self, node: Node, run: Run, contrary: bool = False) -> str:
        script = self._script(node)
        self._begin(run, contrary)
        try:
            return text(script.render())
        except Exception as error:  # A template can raise anything that Python can.
            raise BadInput(describe(error), script.line_of(error)) from error

    def _script(self, node: Node) -> Script:
        if node not in self._scripts:
            self._begin(Run())
            try:
                self._scripts[node] = Script(self._sandbox, node.raw, numbered=True)
            except Exception as error:
                line = error.lineno if isinstance(error, TemplateSyntaxError) else 1
                self._scripts[node] = failure = BadInput(describe(error), line)
                failure.__cause__ = error
        script = self._scripts[node]
        if isinstance(script, BadInput):
            raise script
        return script

    def _begin(self, run: Run, contrary: bool = False) -> None:
        self.context.run = run
        self._sandbox.budget = Budget()
        self._sandbox.unknowns.guesses.clear()
        self._sandbox.unknowns.contrary = contrary

    def notes(self) -> Iterator[str]:
        if names := self._missing_macros:
            yield f"Macros not found, so what they make is not traced: {_some(names)}."
        if names := self.context.unset_environment:
            yield f"Environment variables with no value given and no default: {_some(names)}."
        if names := self.context.defaulted_environment:
            yield (
                f"Environment variables left at their defaults: {_some(names)}. "
                "If production sets one, give it with --env: names and SQL may follow it."
            )


def dangling(reference: Reference, node: Node) -> Refused:
    why = f"{reference} is not in the project or its installed packages, or is disabled"
    return Refused(
        node.file, _line_of(reference.name, node), why, node.table, (Lack.NODE, label_of(reference))
    )


def label_of(reference: Reference) -> str:
    """As `Refused.lacks` has it. A colon sets off the package or project that it names."""
    name = f"{reference.source}.{reference.name}".lstrip(".")
    return f"{reference.package}:{name}" if reference.package else name


def _line_of(word: str, node: Node) -> int:
    return node.line + node.raw.count("\n", 0, max(node.raw.find(word), 0))


def _some(names: set[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(sorted(names)[:most]) + more


def in_dependency_order(project: Project) -> list[Node]:
    """The nodes that have code, parents first. A cycle is cut where it closes."""
    builders = {node.table: node for node in project.nodes.values() if node.has_code}
    ordered: dict[Node, None] = {}
    opened = set()
    waiting = [node for node in reversed(project.nodes.values()) if node.has_code]
    while waiting:
        node = waiting[-1]
        if node in opened:
            ordered[waiting.pop()] = None
            continue
        opened.add(node)
        parents = [project.nodes[key] for key in node.depends_on if key in project.nodes]
        parents = [parent if parent.has_code else builders.get(parent.table, node) for parent in parents]
        waiting += [parent for parent in parents if parent not in opened]
    return list(ordered)
