"""Real workbooks, against the columns that a model read from them."""

from functools import cache

import pytest

from graph.core.facts import Declaration, Placement, Statement
from ingest.readers import tableau
from ingest.readers.shared.reading import Options
from tests.ingest.readers.tableau.bookshop import lineage
from tests.support import folder_set, sample

ROLE = {"system_users.admin_level", "site_roles.display_name"}
JOIN = {"users.system_user_id", "system_users.id", "users.site_role_id", "site_roles.id"}
SHEETS = {
    # The columns that it shows, and some of those that decide its rows.
    "Site Roles": ({"users.id"} | ROLE, ROLE | JOIN),
    "Users Not Logging In": ({"users.id"}, {"users.login_at"} | ROLE | JOIN),
    "Popular Connection Types": ({"data_connections.dbclass"}, {"data_connections.dbclass"}),
}


@cache
def facts(kind):
    readings = tableau.read(folder_set(sample("bi/tableau")), Options())
    return [fact for each in readings for fact in each.facts if isinstance(fact, kind)]


@pytest.mark.parametrize("title", SHEETS)
def test_a_sheet_reaches_its_columns(title):
    (name,) = (each.name for each in facts(Declaration) if each.title == title)
    values, deciding, _ = lineage(next(each for each in facts(Statement) if each.sql.target == name))
    assert values == SHEETS[title][0]
    assert deciding >= SHEETS[title][1]
    assert name in {each.tile for each in facts(Placement)}


def test_no_sheet_or_data_source_has_a_gap():
    assert [(each.gap, lineage(each)[2]) for each in facts(Statement)] == [("", [])] * 14
