import unicodedata

import pytest

from ingest.readers import query_history
from ingest.readers.shared.reading import Options
from tests.ingest.usage.support import as_csv, as_lines, ran
from tests.support import file_set


def asked(data):
    (reading,) = query_history.read(file_set({"history.txt": data}), Options())
    assert not reading.problems
    return [(each.asked.user, each.asked.text) for each in reading.queries]


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "größe"), ("cp1251", "выручка_за_месяц"), ("cp932", "売上の概要")]
)
def test_a_name_beyond_ascii_in_the_last_row_is_read_right(encoding, name):
    rows = [*[ran("select a from orders")] * 2000, ran(f"select {name} from orders", user=name)]
    assert (name, f"select {name}\nfrom orders") in asked(as_csv(rows).encode(encoding))


def test_both_spellings_of_an_accent_are_one_query_by_one_user():
    names = [unicodedata.normalize(form, "jörg") for form in ("NFC", "NFD")]
    rows = [ran(f"select a from {name}", user=name) for name in names]
    assert asked(as_lines(rows)) == [("jörg", "select a\nfrom jörg")]


def test_json_lines_may_begin_with_a_comment():
    lines = as_lines([ran("select a from orders")])
    assert asked(f"# exported on Monday\n{lines}") == asked(lines) != []
