"""Builds docs/guide/hazards.md from the rules: `python -m tests.graph.sql.hazards.reference`."""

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
its SQL. To see them for one file:

```sh
walkback sql model.sql --dialect postgres --json
```

A note says what can happen, not that it has. Notes that are true but ordinary are folded away in a walk;
`walkback sql` lists those too. SQL that nothing uses raises none.

Keys, types and NOT NULL make notes go away or sharpen them. They come from DDL, dbt tests, `lineage.yaml` and
the models upstream. Foreign keys are not read. Where nothing is known, some rules go by a column's name.

A statement that chains more than about 400 CTEs, or a thousand operators, keeps its lineage but gets no notes,
grain or logic. Its hop then shows a blind spot, as it does where a rule fails on its SQL."""


def _symptoms(symptoms: Iterable[str]) -> str:
    return ", ".join(f"`{each}`" for each in symptoms)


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
                f"```sql\n-- Raises the note\n{rule.bad};\n\n-- Does not\n{rule.good};\n```",
            ]
    rows = [f"| `{each.name}` | {each.applies_to} | {_symptoms(each.symptoms)} |" for each in KIND_RULES]
    parts += [
        "## By kind of node",
        "These hold whatever the SQL says.",
        "\n".join(["| Rule | Applies to | Symptoms |", "| --- | --- | --- |", *rows]),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    PAGE.write_text(page())
