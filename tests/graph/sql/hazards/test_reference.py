from pathlib import Path

from graph.core.results import Symptom
from graph.sql import hazards
from tests.graph.sql.hazards.reference import PAGE, page


def test_the_reference_page_is_current():
    assert PAGE.read_text() == page(), "run python -m tests.graph.sql.hazards.reference"


def test_every_rules_file_is_listed_under_its_name():
    files = Path(hazards.__file__).parent.glob("*/[a-z]*.py")
    assert {file.stem.replace("_", "-") for file in files} == set(hazards.RULES)


def test_rules_name_only_known_symptoms():
    assert all(rule.symptoms and set(rule.symptoms) <= set(Symptom) for rule in hazards.RULES.values())
