import pytest

from tests.ingest.readers.metabase.shop import (
    PAID,
    PLACED_AT,
    STATUS,
    card,
    database,
    native,
    question,
    read,
    run,
    statement,
)

OTHERS = [
    card(2, question(filter=PAID)),
    card(3, native("select id from {{#2}} as paid where total > 0; -- done")),
    {"id": 1, "name": "big", "content": "total > 30", "creator_id": 1},
    {"id": 2, "name": "loop", "content": "{{snippet: loop}}", "creator_id": 1},
]
IDS = "select id from orders"


def lowered(text, **tags):
    return statement(read(database(), OTHERS, card(1, native(text, **tags))))


def by_date(default):
    return {
        "type": "dimension",
        "dimension": PLACED_AT,
        "widget-type": "date/all-options",
        "default": default,
    }


@pytest.mark.parametrize(
    ("text", "tag", "ids"),
    [
        (IDS + ' where "group" = {{ x }}', {"type": "text", "default": "It's"}, [5]),
        (IDS + " where id in ({{x}})", {"type": "number", "default": ["2", "3"]}, [2, 3]),
        (IDS + " where id = 1-{{x}}", {"type": "number", "default": "-1"}, [2]),
        (IDS + " where placed_at < {{x}}", {"type": "date", "default": "2024-01-06"}, [1]),
        (IDS + " where id < 4 [[and id > {{x}}]]", {"type": "number", "default": 2}, [3]),
        (IDS + " where id < 3 [[and status = {{x}} or id = 6]]", {"type": "text"}, [1, 2]),
        (IDS + " where id < 3 [[OR status is distinct from {{x}}]]", {"type": "text"}, [1, 2]),
        (IDS + " where id < 3 [[limit {{x}}]]", {"type": "number"}, [1, 2]),
        (IDS + " where id = [[{{x}} --]] 4\n", {"type": "number"}, [4]),
        (IDS + " where id = [[{{x}} --]] 4\n", {"type": "number", "default": 2}, [2]),
        (IDS + " where id < 3 and {{x}}", {"type": "dimension", "dimension": STATUS}, [1, 2]),
        (IDS + " where {{x}}", {"field-id": 12, "widget-type": "string/=", "default": ["refunded"]}, [3]),
        (
            IDS + " o [[where {{x}}]]",
            {"dimension": STATUS, "alias": "o.status", "widget-type": "string/!=", "default": ["paid"]},
            [3, 4, 6],
        ),
        (IDS + " where {{x}}", by_date("past7days~"), [5, 6]),
        (IDS + " where {{x}}", by_date("today"), [6]),
        (IDS + " where {{x}}", by_date("2024-01-06~2024-02-01"), [2, 3]),
        (IDS + " where {{x}}", by_date("~2024-01-31"), [1]),
        (IDS + " where {{x}}", by_date("Q2-2024"), [4]),
        (IDS + " where {{x}}", by_date("2024-01"), [1, 2]),
        ("select id from {{x}} where id = 1", {"type": "table", "table-id": 1}, [1]),
        (IDS + " where {{snippet: big}}", {}, [3, 4, 6]),
        ("with paid as {{#3-some-name}} select id from paid", {}, [1, 2]),
    ],
)
def test_tags_are_filled_in_as_metabase_fills_them(text, tag, ids):
    assert sorted(row[0] for row in run(lowered(text, x=tag).sql.text)) == ids


def test_text_that_only_looks_like_a_tag_is_left_alone():
    text = "select '{{1,2}}', [[1, 2], [3]], [[[4]]] -- isn't {{x}}\n/* [[ {{x}} */"
    assert lowered(text).sql.text == text


def test_an_unset_optional_filter_still_names_its_column_and_keeps_the_lines():
    text = lowered(IDS + " where true\n[[and status = {{x}}]]\n[[limit\n{{x}}]]\n-- end", x={}).sql.text
    assert "status" in text.split("\n")[1]
    assert text.split("\n")[4] == "-- end"


@pytest.mark.parametrize(("tag", "route"), [("snippet: gone", "native-query-snippet"), ("#99", "card/99")])
def test_a_missing_snippet_or_card_is_marked_where_it_stands(tag, route):
    assert f"add the reply of /api/{route}" in lowered("select a from {{" + tag + "}} t").sql.text


@pytest.mark.parametrize(("tag", "gap"), [("snippet: loop", "includes itself"), ("#1", "in a circle")])
def test_a_loop_is_refused(tag, gap):
    assert gap in lowered("select * from {{" + tag + "}}").gap


def test_cards_that_double_at_each_level_are_refused():
    text = "select * from {{#N}} a, {{#N}} b"
    cards = [card(key, native(text.replace("N", str(key + 1)))) for key in range(1, 19)]
    assert "expands to over" in statement(read(cards, card(19, native("select 1")))).gap


def test_a_query_that_is_not_sql_says_so():
    assert "not SQL" in statement(read(database("mongo"), card(1, native('[{"$match": {}}]')))).gap
