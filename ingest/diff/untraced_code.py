"""Stands in for what a dbt repo holds but SQL analysis does not see, so that an edit to it still shows."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from graph.core.digests import digest
from graph.core.facts import Code, Declaration, Fact, Statement
from graph.core.materialization import Materialization, materialization_in
from graph.core.sql_types import ROWS, UNKNOWN_FUNCTION
from graph.diff.meanings import folded, words
from ingest.readers.shared.files import BadInput, InputFile

_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)

Parts = Callable[[str], dict[str, str]]
"""From a file's text to what matters in it, by name."""


def untraced_code(facts: Sequence[Fact], files: Sequence[InputFile]) -> list[Code]:
    """Facts that stand for seeds, and for models with a macro that could not be rendered."""
    covered = {fact.target for fact in facts if isinstance(fact, Code)}
    by_name = defaultdict(list)
    for each in sorted(files, key=lambda each: len(each.path)):
        by_name[each.name].append(each)
    found = []
    for table, path, parts in dict.fromkeys(_untraced(facts)):
        # A fact's path is relative to its dbt project, which may lie deeper.
        alike = [each for each in by_name[path.rpartition("/")[2]] if f"/{each.path}".endswith(f"/{path}")]
        if alike and table not in covered:
            with suppress(BadInput, csv.Error):
                said = parts(alike[0].text()).items()
                found += [Code(file=path, name=name, text=part, target=table) for name, part in said]
    return found


def _untraced(facts: Sequence[Fact]) -> Iterator[tuple[str, str, Parts]]:
    for fact in facts:
        if isinstance(fact, Statement) and (fact.gap or UNKNOWN_FUNCTION in fact.sql.text):
            yield fact.sql.target, fact.file, _template
        elif isinstance(fact, Declaration) and materialization_in(fact.properties) is Materialization.SEED:
            yield fact.name, fact.file, _seed


def _template(text: str) -> dict[str, str]:
    return {"template": "\n".join(folded(words(_JINJA_COMMENT.sub("", text))))}


def _seed(text: str) -> dict[str, str]:
    """A seed's values by column, in any row order. Each is paired with the first column, the likely key."""
    delimiter = max(",;|\t", key=text.partition("\n")[0].count)
    header, *rows = [row for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row] or [[]]
    columns = {
        name.strip().lower(): digest(sorted((row[0], row[index : index + 1]) for row in rows))
        for index, name in enumerate(header)
    }
    return {**columns, ROWS: str(len(rows))}
