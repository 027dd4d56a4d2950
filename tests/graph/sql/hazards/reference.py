"""Builds docs/guide/hazards.md from the rules: `python -m tests.graph.sql.hazards.reference`."""

import difflib
import os
import textwrap
from collections.abc import Iterable
from pathlib import Path

import django

from graph.sql.hazards import FAMILIES

PAGE = Path(__file__).parents[4] / "docs" / "guide" / "hazards.md"

INTRODUCTION = """\
<!-- Built from the rules by `python -m tests.graph.sql.hazards.reference`. Edit the rules, not this page. -->

# What a hop could corrupt

A walk lists, for each hop, the ways in which it could make a number wrong with no error. Most are read from
its SQL. A note says what can happen, not that it has. SQL that nothing uses raises none.

Below, *silent* means no note, and *folded* an ordinary one that a walk hides and `walkback sql` lists. In each
example the `-` lines raise the note, and the `+` lines mend it.

Keys, types and NOT NULL make notes go away or sharpen them. They come from DDL, dbt tests, `lineage.yaml` and
the models upstream. dbt's `relationships` tests are read, and foreign keys in DDL are not. Where nothing is
known, some rules go by a column's name.

A hop's notes come in the order of their `weight`, which is higher for a likelier bug and 0 for a note that cannot
cause the symptom. A join on part of a known key, for one, weighs more than a join where no key is known. A hop
shows three notes at most, and a walk also folds the light ones that a rule below calls shown. All stay in
`could_corrupt`, and the heaviest on the path are the walk's [leads](suspects.md#leads).

A statement that chains more than about 400 CTEs, or a thousand operators, keeps its lineage but gets no notes,
grain or logic. Its hop then shows a blind spot, as it does where a rule fails on its SQL."""


def _symptoms(symptoms: Iterable[str]) -> str:
    return ", ".join(f"`{each}`" for each in symptoms)


def _example(bad: str, good: str) -> str:
    lines = (line[0] + line[2:] for line in difflib.ndiff(bad.splitlines(), good.splitlines()))
    return "\n".join(["```diff", *(line for line in lines if line[0] != "?"), "```"])


def page() -> str:
    from graph.walk.kind_notes import KIND_RULES  # Needs Django's settings.

    parts = [INTRODUCTION]
    for family, rules in FAMILIES.items():
        parts.append(f"## {family}")
        for rule in rules:
            parts += [
                f"### `{rule.name}`",
                textwrap.fill(" ".join(rule.explanation.split()), 110, break_on_hyphens=False),
                f"Symptoms: {_symptoms(rule.symptoms)}.",
                _example(rule.bad, rule.good),
            ]
    rows = [f"| `{each.name}` | {each.applies_to} | {_symptoms(each.symptoms)} |" for each in KIND_RULES]
    parts += [
        "## By kind of node",
        "These hold whatever the SQL says. A walk shows each once, on the first hop that has it. A model that\n"
        "reads a source with no known key also gets the folded note `source-repeats`.",
        "\n".join(["| Rule | Applies to | Symptoms |", "| --- | --- | --- |", *rows]),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    PAGE.write_text(page())
