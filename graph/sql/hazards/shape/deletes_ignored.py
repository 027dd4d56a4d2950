import re
from collections.abc import Iterator

from sqlglot import exp

from graph.core.sql_types import ANY
from graph.sql.hazards.guards import sources_of
from graph.sql.hazards.names import name_words
from graph.sql.hazards.picks import Pick, picks
from graph.sql.hazards.rule import DISAGREES, TOO_HIGH, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted
from graph.sql.meaning import trees
from graph.sql.meaning.reach import Reach
from graph.sql.meaning.rowsets import StoredTable
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Stored, Value, origin

_FLAG = re.compile(
    r"_*(?:is_?|soft_|row_|fivetran_|sdc_|ab_cdc_|cdc_|hevo_|_hevo__marked_|peerdb_is_|is_soft_)?"
    r"(?:deleted|delete_flag|tombstone)(?:_?(?:at|on|date|time|ts|flag|ind))?"
)
_OPERATION = re.compile(
    r"_+(?:op|operation|change_type)|_*(?:cdc|dml|dms)_(?:op|operation|action|type)|op|metadata\$action|__\$operation"
)
_MAYBE_OPERATION = ("operation", "op_type", "operation_type", "change_type")
_CHANGE_LOG = name_words("cdc changes changelog change_log binlog debezium lsn scn")


def find(reach: Reach) -> Iterator[Occurrence]:
    latest = [
        each for each in picks(reach) if each.among and each.name in ("ROW_NUMBER()", "DISTINCT ON", "RANK()")
    ]
    for table in reach.each(StoredTable):
        if table.name == reach.table:
            continue
        pick = next((each for each in latest if _picks_from(each, table)), None)
        flags = _flags(table, is_log=bool(pick))
        used = [each for each in flags if each in reach.readers]
        if any(_is_tested(each, reach) for each in used):
            yield from _tested_too_early(flags, pick) if pick else ()
        elif flags and (pick or not (used or table.by_name.get(ANY) in reach.readers)):
            # A flag that is passed on can still be filtered by the next model.
            effect = (
                f"marks deleted rows in {flags[0].name}, and nothing here filters on it, so they still count."
            )
            is_ordinary = bool(used) or not reach.decides_rows(table) or _is_settled(flags[0])
            yield Occurrence(table, table.line, table.name, effect, is_ordinary, table.name, (flags[0].name,))
        elif not flags and pick and table.is_open and _looks_like_log(table, pick) and not _has_filter(reach):
            effect = "looks like a log of changes, and a key's latest row is kept even if it is a delete."
            yield Occurrence(table, table.line, table.name, effect, True, table.name)


def _flags(table: StoredTable, is_log: bool) -> list[Value]:
    is_log = is_log or bool(_CHANGE_LOG.search(table.name.replace(".", "_")))
    return [
        value
        for name, value in table.by_name.items()
        if (("delete" in name or "tomb" in name) and _FLAG.fullmatch(name))
        or _OPERATION.fullmatch(name)
        or (is_log and name in _MAYBE_OPERATION)
    ]


def _is_settled(flag: Value) -> bool:
    """A declaration would give a type too, so it is the model's own filter that keeps nulls out."""
    return isinstance(flag, Stored) and flag.column.not_null and not flag.column.type


def _picks_from(pick: Pick, table: StoredTable) -> bool:
    return any(
        isinstance(each, Stored) and each.table is table for key in pick.among for each in sources_of(key)
    )


def _is_tested(flag: Value, reach: Reach) -> bool:
    """In a filter, or in an expression that handles deleted rows its own way."""
    if reach.decides_rows(flag):
        return True
    pending = [flag]
    while pending:
        for reader in reach.readers[pending.pop()]:
            if isinstance(reader, Computed) and any(
                isinstance(each, (exp.Predicate, exp.If, exp.Not)) for each in reader.parts
            ):
                return True
            if isinstance(reader, Value) and not isinstance(reader, Computed):
                pending.append(reader)
    return False


def _tested_too_early(flags: list[Value], pick: Pick) -> Iterator[Occurrence]:
    """A delete is a row of its own in a log, so dropping it first uncovers the version before it."""
    select: object = pick.select
    while isinstance(select, Select):
        for test, value in select.where:
            flag = next((each for each in map(origin, (value, *value.inputs)) if each in flags), None)
            if isinstance(flag, Stored) and "delete" not in flag.name and not _keeps_deletes(test):
                subject = f"The filter {quoted(test, select.binder.dialect)}"
                effect = "drops deletes before the latest row is chosen, so a deleted row comes back."
                yield Occurrence(
                    select, line(test, select), subject, effect, False, flag.table.name, (flag.name,)
                )
        select = select.inputs[0] if len(select.inputs) == 1 else None


def _keeps_deletes(test: exp.Expr) -> bool:
    names_delete = any(each.name.lower() in ("d", "delete", "deleted") for each in test.find_all(exp.Literal))
    test, negated = trees.negation(test)
    return names_delete != (negated or isinstance(test, (exp.NEQ, exp.NullSafeNEQ)))


def _looks_like_log(table: StoredTable, pick: Pick) -> bool:
    return any(
        _CHANGE_LOG.search(name)
        for name in (table.name.replace(".", "_"), *(each.name for each, _ in pick.order))
    )


def _has_filter(reach: Reach) -> bool:
    """With the columns unknown, any test of a label or a flag may be the one that drops deletes."""
    tests = (each for select in reach.each(Select) for each in select.conditions)
    return any(not any(map(trees.number, test.iter_expressions())) for test, _ in tests)


RULE = Rule(
    "deletes-ignored",
    (TOO_HIGH, DISAGREES),
    find,
    """A replicated table keeps deleted rows and marks them, in a column such as `is_deleted`,
    `_fivetran_deleted` or `op`. A query that never looks at the mark counts them. So does one that drops
    the deletes from a log of changes before it picks the latest row. Silent where the mark is filtered, or
    simply passed on.""",
    bad="""create table raw_orders (order_id int, amount numeric, is_deleted boolean);
select order_id, amount from raw_orders""",
    good="""create table raw_orders (order_id int, amount numeric, is_deleted boolean);
select order_id, amount from raw_orders where is_deleted is not true""",
)
