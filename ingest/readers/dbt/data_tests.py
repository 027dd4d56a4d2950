"""A node's tests as checks, and what they and its constraints say of its keys and nulls."""

import re
from collections.abc import Iterator
from typing import Any

from graph.core.digests import digest
from graph.core.facts import DeclaredCheck
from graph.core.sql_types import ForeignKey, PartialKey
from ingest.readers.dbt.nodes import DataTest, Node
from ingest.readers.shared.check_names import check_name, kind_of_check, told_apart
from ingest.readers.shared.loose_json import listed, mapping, number, records, text, texts

_UNIQUE_TESTS = {
    "unique",
    "unique_combination_of_columns",
    "expect_column_values_to_be_unique",
    "expect_compound_columns_to_be_unique",
    "primary_key",
    "unique_key",
}
_NOT_NULL_TESTS = {"not_null", "expect_column_values_to_not_be_null", "primary_key"}
_RANGE_TESTS = {"accepted_range", "expect_column_values_to_be_between"}
_CONDITIONS = ("where", "row_condition")
_COLUMN_LISTS = ("combination_of_columns", "column_list", "column_names")
# The last name in `ref(...)` or `source(...)`.
_REFERRED = re.compile(r"""(\w+)['"]\s*(?:\)|,\s*v(?:ersion)?\s*=)""")
_PLAIN_COLUMN = re.compile(r"[\w$ ]+")


def column_name(spelled: Any) -> str:
    return text(spelled).strip().strip('"`[]').lower()


def data_test(name: str, column: str, arguments: dict[str, Any], config: dict[str, Any]) -> DataTest:
    arguments = arguments | mapping(arguments.get("arguments"))
    several = next((arguments[key] for key in _COLUMN_LISTS if arguments.get(key)), None)
    columns = texts(several or column or arguments.get("column_name"))
    conditions = [
        each for settings in (config, arguments) for key in _CONDITIONS if (each := settings.get(key))
    ]
    filtered = bool(conditions)
    is_plain = all(isinstance(each, str) and "{" not in each for each in conditions)
    where = " and ".join(dict.fromkeys(f"({each.strip()})" for each in conditions)) if is_plain else ""
    name = name.rpartition(".")[2]
    table, field = _REFERRED.search(text(arguments.get("to"))), column_name(arguments.get("field"))
    refers_to = f"{table[1].lower()}.{field}" if name.startswith("relationships") and table and field else ""
    ends = number(arguments.get("min_value")), number(arguments.get("max_value"))
    bounds = ends if name in _RANGE_TESTS and not filtered and ends != (None, None) else None
    return DataTest(
        name, tuple(map(column_name, columns)), filtered, refers_to=refers_to, bounds=bounds, where=where
    )


def declared_checks(node: Node) -> Iterator[DeclaredCheck]:
    tests = list({test.id: test for test in node.tests}.values())
    # A test on an expression may bear on any column.
    columns = [",".join(t.columns) if all(map(_PLAIN_COLUMN.fullmatch, t.columns)) else "" for t in tests]
    names = told_apart(
        [
            (check_name(kind_of_check(test.name), test.custom_name, test.filtered), column, digest(test.id))
            for test, column in zip(tests, columns, strict=True)
        ]
    )
    for test, name, column in zip(tests, names, columns, strict=True):
        yield DeclaredCheck(
            file=node.file,
            line=node.line,
            id=test.id,
            dataset=node.table,
            check=name,
            column=column,
            sql=test.sql,
            refers_to=test.refers_to,
            bounds=test.bounds,
        )


def keys_of(node: Node) -> tuple[tuple[str, ...], ...]:
    keys = [test.columns for test in node.tests if test.name in _UNIQUE_TESTS and not test.filtered]
    keys += [columns for kind, columns in _constraints(node) if kind in ("primary_key", "unique")]
    # A test can be on an expression, such as `a || b`.
    return tuple(sorted({key for key in keys if key and all(map(_PLAIN_COLUMN.fullmatch, key))}))


def partial_keys_of(node: Node) -> tuple[PartialKey, ...]:
    found = {(test.columns, test.where) for test in node.tests if test.name in _UNIQUE_TESTS and test.where}
    return tuple(
        PartialKey(key, where)
        for key, where in sorted(found)
        if key and all(map(_PLAIN_COLUMN.fullmatch, key))
    )


def foreign_keys_of(node: Node) -> tuple[ForeignKey, ...]:
    """`relationships_where` is left out, since it may skip rows on either side."""
    whole = (test for test in node.tests if test.name == "relationships" and not test.filtered)
    found = {(test.columns[0], test.refers_to) for test in whole if test.refers_to and len(test.columns) == 1}
    return tuple(ForeignKey(*each) for each in sorted(found))


def never_null(node: Node) -> set[str]:
    groups = [test.columns for test in node.tests if test.name in _NOT_NULL_TESTS and not test.filtered]
    groups += [columns for kind, columns in _constraints(node) if kind in ("primary_key", "not_null")]
    return {column for columns in groups for column in columns}


def describe_tests(node: Node) -> str:
    described = {
        f"{test.name}({', '.join(test.columns)})" if test.columns else test.name for test in node.tests
    }
    return "; ".join(sorted(described))


def _constraints(node: Node) -> list[tuple[str, tuple[str, ...]]]:
    found = [
        (text(constraint.get("type")), tuple(map(column_name, listed(constraint.get("columns")))))
        for constraint in records(node.properties.get("constraints"))
    ]
    for column in records(node.properties.get("columns")):
        name = column_name(column.get("name"))
        found += [
            (text(constraint.get("type")), (name,)) for constraint in records(column.get("constraints"))
        ]
    return found
