"""A small run of the drill on real dbt, over generated data. It catches regressions, and is no evidence."""

from datetime import timedelta
from pathlib import Path
from string import Template

import duckdb
import pytest

from benchmarks import dbt_drill
from benchmarks.dbt_drill.build import builder
from benchmarks.dbt_drill.project import Case, Project
from benchmarks.dbt_drill.report import Mark, case_lines
from benchmarks.dbt_drill.score import walkback
from benchmarks.dbt_drill.truth import Truth
from tests.support import unavailable

DBT_PYTHON = Path(__file__).parents[2] / ".venv-dbt/bin/python"
GROCER = Project.read(Path(dbt_drill.__file__).with_name("grocer"))
DAY = GROCER.first_night + timedelta(1)
FAULTS = {fault.name: fault for case in GROCER.cases("open") for fault in case.faults}
CASES = [
    Case("Net sales", DAY),
    Case("Weekly sales", DAY, [FAULTS["load-overran"]], span="week"),
    Case("Sales month to date", DAY, [FAULTS["products-listed-twice"]]),
    Case("Average basket", DAY, [FAULTS["discount-taken-twice"]]),
    Case("Basket count", DAY, [FAULTS["evening-lost"]]),
]


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    if not DBT_PYTHON.exists():
        unavailable("dbt (make .venv-dbt/installed)")
    data, folder = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("drill")
    with duckdb.connect() as connection:
        connection.execute(
            Template(Path(__file__).with_name("grocer_stand_in.sql").read_text()).substitute(data=data)
        )
    with builder(GROCER, data, folder, DBT_PYTHON) as building:
        built = {case.name: building.build(case, "open") for case in CASES}
    with walkback(folder, folder / "homes") as product:
        return {name: Mark(name, Truth.read(case), product.probe(case)) for name, case in built.items()}


@pytest.mark.parametrize("name", [case.name for case in CASES])
def test_a_probe_gives_the_value_the_cause_and_its_effect_and_clears_the_harmless_edits(marks, name):
    mark = marks[name]
    told = "\n".join(case_lines(mark))
    assert mark.right and mark.value_right, told
    near = mark.effects_near("replayed") + mark.effects_near("estimated")
    assert near == [True] * len(mark.truth.causes), told
    assert mark.cleared and all(mark.cleared), told
