"""Stands in for a model's Jinja that could not be rendered, so that an edit to it still shows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from graph.core.facts import Code, Fact, Statement
from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.diff.meanings import folded, words
from ingest.readers.shared.files import BadInput, InputFile

_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


def untraced_code(facts: Sequence[Fact], files: Sequence[InputFile]) -> list[Code]:
    covered = {fact.target for fact in facts if isinstance(fact, Code)}
    by_name = defaultdict(list)
    for each in sorted(files, key=lambda each: len(each.path)):
        by_name[each.name].append(each)
    untraced = (
        (fact.sql.target, fact.file)
        for fact in facts
        if isinstance(fact, Statement) and (fact.gap or UNKNOWN_FUNCTION in fact.sql.text)
    )
    found = []
    for table, path in dict.fromkeys(untraced):
        # A fact's path is relative to its dbt project, which may lie deeper.
        alike = [each for each in by_name[path.rpartition("/")[2]] if f"/{each.path}".endswith(f"/{path}")]
        if alike and table not in covered:
            with suppress(BadInput):
                text = "\n".join(folded(words(_JINJA_COMMENT.sub("", alike[0].text()))))
                found.append(Code(file=path, name="template", text=text, target=table))
    return found
