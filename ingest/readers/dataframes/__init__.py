"""Python that works on dataframes, lowered to SQL without being run."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from graph.core.sql_types import Problem
from ingest.readers.dataframes import pandas, polars, spark  # noqa: F401 (each registers its functions)
from ingest.readers.dataframes.frames import Frame, relation_of
from ingest.readers.dataframes.python.branching import across
from ingest.readers.dataframes.python.modules import Importer, Loader, call_entry_functions, parse
from ingest.readers.dataframes.python.objects import Module
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import ACTIVE, FAULTS, Guard, Output, Raised, Run, TooMuch
from ingest.readers.dataframes.python.statements import run_block
from ingest.readers.dataframes.python.values import HOLE, Unknown, text_of
from ingest.readers.dataframes.results import DIALECT, Entry, Lowering, Script, Written
from ingest.readers.dataframes.sql.expressions import Bound, Expr, expr_of, listed
from ingest.readers.dataframes.sql.relations import Relation, file, location, opaque, table, union
from ingest.readers.dataframes.sql.rendering import render

__all__ = ["DIALECT", "Entry", "Lowering", "Script", "Written", "lower_python", "touches_data"]

_TOUCHES_DATA = re.compile(
    r"\b(?:pandas|polars|pyspark|snowpark|duckdb)\b|\bspark\.|\bdbt\.(?:ref|source)\b"
    r"|\.(?:to_(?:sql|parquet|csv|gbq)|(?:write|sink)_(?:parquet|csv|database|delta)|saveAsTable|save_as_table)\("
)


def touches_data(text: str) -> bool:
    return bool(_TOUCHES_DATA.search(text))


def lower_python(
    text: str,
    *,
    path: str = "",
    modules: Loader | None = None,
    given: Mapping[str, Any] | None = None,
    entry: Entry | None = None,
    dialect: str = "",
) -> Lowering:
    """`modules` gives the repository's other files; `given`, names that are defined before the code runs.

    `dialect` is that of embedded SQL whose connection does not say. Raises `BadInput` unless it is Python.
    """
    tree, run = parse(text), Run(dialect, modules or (lambda _: None))
    token = ACTIVE.set(run)
    try:
        module = Module(path or "main.py", Importer(run.load).find, is_main=True)
        module.scope.variables.update(given or {})
        try:
            with suppress(Raised):
                run_block(tree.body, module.scope)
            _enter(run, module, entry) if entry else call_entry_functions()
        except (TooMuch, RecursionError, *FAULTS) as error:
            why = {TooMuch: str(error), RecursionError: "it is nested too deeply"}.get(type(error))
            run.report(f"the Python is not followed past this line: {why or 'it is not understood'}")
        run.steps = 0
        writes = tuple(_written(each, guarded=True) for each in _by_target(run))
        unwritten = _unwritten(run)
    finally:
        ACTIVE.reset(token)
    scripts, problems = tuple(dict.fromkeys(run.scripts)), tuple(dict.fromkeys(run.problems))
    return Lowering(writes, scripts, problems, tuple(dict.fromkeys(run.settings)), unwritten)


def _enter(run: Run, module: Module, entry: Entry) -> None:
    def store(result: Any) -> None:
        if result is not None:
            run.write(result.stored() if isinstance(result, Frame) else relation_of(result), entry.target)

    function = module.scope.get(entry.function)
    run.line = getattr(getattr(function, "node", None), "lineno", 1)
    with suppress(Raised):
        across(call(function, *entry.arguments), store)


def _by_target(run: Run) -> list[list[Output]]:
    """A write that surely replaces a table ends the earlier ones, unless it may have read them."""
    targets: dict[tuple[Any, bool], list[Output]] = {}
    for output in run.outputs:
        name = location(output.name) if output.is_file else output.name
        key: Any = name
        if not isinstance(name, str) or HOLE.search(name):
            message = "it writes to a table or file whose name is only known when it runs"
            run.problems.append(Problem(output.line, message, hides_tables=True))
            name, key = "", (text_of(output.name), output.relation.columns)
        earlier = targets.setdefault((key, output.is_file), [])
        is_whole = "*" not in name and "=" not in str(output.name)
        if len(earlier) >= 12 and _outline(earlier[-1]) == _outline(output):
            continue  # Another turn of a long loop over days or samples.
        if earlier and output.certain and not output.appends and is_whole:
            last_part = name.rpartition("/" if output.is_file else ".")[2]
            if last_part not in _written([output._replace(name=name)]).sql:
                earlier.clear()
        if all(each.relation is not output.relation or output.appends for each in earlier):
            earlier.append(output._replace(name=name))
    return list(targets.values())


def _unwritten(run: Run) -> Written | None:
    run.steps, reads = 0, list(run.reads)
    with suppress(TooMuch, *FAULTS):
        # A job that reads back what it wrote is only checking its work.
        pending = [each.relation for each in run.outputs]
        pending += [(file if each.is_file else table)(each.name) for each in run.outputs]
        reached = set(pending)
        for relation in pending:
            inner = {each for each in relation.body.walk() if isinstance(each, Relation)} - reached
            reached |= inner
            pending += inner
        said = {tuple(each.body.words) for each in reached.intersection(run.reads)}
        left = [each for words, each in {tuple(r.body.words): r for r in reads}.items() if words not in said]
        if left:
            run.line = left[0].line
            gap = opaque("the Python reads this, and no write of it is found", *left)
            return _written([Output(gap, "", False, False, run.line, True, False)])
    return None


def _outline(output: Output) -> str:
    """Its SQL without the numbers and texts that its conditions compare with."""
    return re.sub(r"(?<=[=<>] )(?:\d+|(?:DATE )?'[^']*')", "", _written([output]).sql)


def _guarded(relation: Relation, outputs: list[Output]) -> Relation:
    """With what decides whether it is written, so that an edit to that changes the SQL."""
    run = ACTIVE.get()
    tests = []
    for guard in {(id(x.condition), x.holds): x for each in outputs for x in each.guards}.values():
        run.line = guard.line
        tests.append(_as_code(guard))
    run.line = outputs[-1].line
    return relation.filter(listed(tests, " AND ")) if tests else relation


def _as_code(guard: Guard) -> Expr:
    """It decides no single row, so the columns that it looks at are no inputs."""
    made = Unknown("if", guard.condition, guard.holds)
    exprs = [expr_of(each) for each in made.sources]
    parts = [part for each in exprs for part in each.parts if isinstance(part, Bound | Relation)]
    exprs += [each.expr if isinstance(each, Bound) else each.body for each in parts]
    return expr_of(Unknown(made.digest, ["".join(map(str, each.words)) for each in exprs]))


def _written(outputs: list[Output], guarded: bool = False) -> Written:
    last = outputs[-1]
    ACTIVE.get().line = last.line
    try:
        relation = union([each.relation for each in outputs])
        text, lines = render(_guarded(relation, outputs) if guarded else relation)
    except (TooMuch, RecursionError, *FAULTS):
        ACTIVE.get().steps = 0
        text, lines = render(opaque("the Python takes too many steps to make this"))
    appends = all(each.appends for each in outputs)
    return Written(last.name, last.is_file, appends, text, lines, last.line, last.by_position)
