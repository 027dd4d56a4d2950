"""Compares what moved with the lineage that Walkback reads from the same code."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from graph.core.facts import Statement
from graph.core.sql_types import ANY, ROWS, ColumnDef, Input, TableSchema, Write
from graph.sql import resolve
from ingest.readers.python_files.notebooks import Source
from ingest.readers.python_files.statements import facts_of

CASES = Path(__file__).parents[2] / "tests/ingest/readers/dataframes/cases"


@dataclass
class Score:
    cases: int = 0
    moves: int = 0
    """Pairs of an input column and an output column that it moved."""
    marked: int = 0
    """Those of them that only a marked gap covers."""
    sources: int = 0
    missed: list[str] = field(default_factory=list)
    extra: list[str] = field(default_factory=list)
    """Sources that moved nothing, on this data."""
    not_run: list[str] = field(default_factory=list)


def traced(file: dict[str, Any], code: str) -> Write:
    facts, _ = facts_of(Source("\n".join([file["prelude"], code, file["ending"]])), "case.py")
    (sql,) = (each.sql for each in facts if isinstance(each, Statement))
    tables = {
        f"file:{name}.parquet": TableSchema(tuple(ColumnDef(*each) for each in columns.items()))
        for name, columns in file["tables"].items()
    }
    return resolve(sql, tables).writes[0]


def _names(inputs: tuple[Input, ...]) -> set[str]:
    return {
        f"{e.table.removeprefix('file:').removesuffix('.parquet')}.{e.column}"
        for e in inputs
        if e.column != ROWS
    }


def add(score: Score, path: Path, observed: dict[str, Any]) -> None:
    file = yaml.safe_load(path.read_text())
    for title, seen in observed.items():
        if "error" in seen:
            score.not_run.append(f"{title}: {seen['error']}")
            continue
        write = traced(file, file["cases"][title]["code"])
        direct, rows = {each.name: _names(each.inputs) for each in write.columns}, _names(write.rows)
        score.cases += 1
        if ANY not in direct and set(direct) != set(seen["columns"]):
            score.missed.append(f"{title}: its columns are {seen['columns']}, not {list(direct)}")
        for source, columns in seen["moved"].items():
            for column in columns:
                sources = direct.get(column, direct.get(ANY, set())) | rows
                is_marked = f"{source.partition('.')[0]}.{ANY}" in sources
                score.moves += 1
                score.marked += is_marked and source not in sources
                score.missed += (
                    [] if is_marked or source in sources else [f"{title}: {source} moves {column}"]
                )
        for column, sources in (*direct.items(), (ROWS, rows)):
            for source in sorted(each for each in sources if not each.endswith(ANY) and column != ANY):
                moved = seen["moved"].get(source, [])
                score.sources += 1
                score.extra += (
                    []
                    if column in moved or (moved and not column)
                    else [f"{title}: {source} -> {column or 'rows'}"]
                )
