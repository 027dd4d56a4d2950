"""A hazard's message is only for people: other words send the same SQL and reach the same outcome."""

import codecs
from functools import partial
from importlib import import_module

import pytest
from django.apps import apps
from django.db import transaction

from graph.core.results import Outcome
from graph.models.probes import Settlement
from graph.probes.hazards.confirming import confirm, hazard_query
from graph.questions.walk import walk
from graph.sql import RULES
from tests.graph.probes.test_hazards import CASES, TWO, note_of, settles
from tests.graph.probes.warehouses import DAY

MORE_SQL = [
    "select ordered_at, cast(amount as real) as rough, try_cast(status as double) as score from shop.orders",
    "select o.ordered_at, r.state from shop.orders o join shop.stores s on s.store_id = o.store_id join shop.refunds r on r.order_id = o.order_id",
    "select ordered_at from shop.orders where status <> 'a'\nand status <> 'b'",
]


def scrambled(words, find, reach):
    for each in find(reach):
        yield each._replace(**{name: codecs.encode(getattr(each, name), "rot13") for name in words})


def reword(monkeypatch, words=("subject", "effect", "unchecked_ending")):
    for name, rule in RULES.items():
        monkeypatch.setitem(RULES, name, rule._replace(find=partial(scrambled, words, rule.find)))


def probed(duck, sql):
    """By note id: the messages, and what confirming each note does. The graph is left empty."""
    with transaction.atomic():
        duck.project(f"create or replace view shop.made as\n{sql};")
        notes = [note for hop in walk("shop.made", DAY).hops for note in hop.could_corrupt if note.hazard]
        checks = {note.id: confirm("shop.made", note.hazard, duck.asker(), DAY) for note in notes}
        transaction.set_rollback(True)
    done = {id: (check.query.sql, check.outcome, check.finding, check.values) for id, check in checks.items()}
    return {note.id: note.message for note in notes}, done


@pytest.mark.parametrize(("sql", "fault"), [*(case[1:3] for case in CASES.values()), *((sql, "select 1") for sql in MORE_SQL)], ids=[*CASES, "casts", "two joins on a line", "two exclusions"])  # fmt: skip
def test_rewording_changes_neither_the_query_nor_the_outcome(duck, monkeypatch, sql, fault):
    duck.run(fault)
    messages, done = probed(duck, sql)
    reword(monkeypatch)
    other_messages, done_again = probed(duck, sql)
    assert any(query for query, *_ in done.values())
    assert set(messages.values()).isdisjoint(other_messages.values())
    assert done_again == done


def test_a_settled_note_stays_settled_when_it_is_reworded(duck, monkeypatch):
    rule, sql, fault, _ = CASES["a missing store"]
    models = f"create or replace view shop.made as {sql}; {fault};"
    with transaction.atomic():
        duck.project(models)
        confirm("shop.made", note_of(rule).hazard, duck.asker(), DAY)
        stored = Settlement.objects.get()
        transaction.set_rollback(True)
    reword(monkeypatch)
    duck.project(models)
    stored.save()
    assert note_of(rule).settled.outcome == Outcome.CONFIRMED

    # The first release stored it under the id that clients ask by.
    Settlement.objects.update(hazard=note_of(rule).hazard)
    assert note_of(rule).settled.outcome == Outcome.CONFIRMED


def test_the_first_releases_results_find_their_reworded_notes_and_no_others(duck, monkeypatch):
    models = """create or replace view shop.made as select o.ordered_at, s.store_id as a, t.store_id as b
        from shop.orders o join shop.refunds r on r.order_id = o.order_id
        join shop.stores s on s.store_id = o.store_id join shop.stores t on t.store_id = r.order_id
        where o.status <> 'a' and r.state <> 'b';"""

    def notes():
        return [note for note in walk("shop.made", DAY).hops[0].could_corrupt if note.hazard]

    with transaction.atomic(), monkeypatch.context() as patch:
        reword(patch, ["effect"])
        duck.project(models)
        period, old = walk("shop.made", DAY).period, notes()
        for note in old:
            Settlement.objects.create(hazard=note.hazard, period_start=period.start, period_end=period.end, outcome="confirmed", finding=note.id, at=period.end)  # fmt: skip
        import_module("graph.migrations.0020_settlements_by_place").file_by_place(apps, None)
        stored = list(Settlement.objects.all())
        transaction.set_rollback(True)
    duck.project(models)
    Settlement.objects.bulk_create(stored)
    assert {note.hazard for note in old}.isdisjoint(note.hazard for note in notes())
    twins = [note for note in notes() if "join to stores" in note.message]
    assert [note.settled for note in twins] == [None] * 4
    others = [note for note in notes() if note not in twins]
    assert {note.rule for note in others} >= {"fan-out-join", "inner-join-drops", "filter-drops"}
    assert [note.message for note in others if not note.settled or note.settled.finding != note.id] == []


@pytest.mark.parametrize("label", ["outer join", "is null.", "see (line 7)"])
def test_words_in_the_users_own_sql_choose_nothing(duck, label):
    sql = f"select ordered_at, amount from shop.orders where status in ('paid', '{label}')"
    fault = f"update shop.orders set status = 'PAID' {TWO}"
    settles(duck, "filter-drops", sql, fault, {"PAID": 2, "cancelled": 4})
    assert f"'{label}'" in note_of("filter-drops").message


def test_a_note_on_more_filters_than_it_quotes_tests_those_and_no_others(duck):
    plain = "amount > 0 and quantity > 0 and discount >= 0 and order_id >= 0"
    duck.project(
        f"create view shop.made as select ordered_at from shop.orders where {plain} and status = 'paid';"
    )
    notes = [note for note in walk("shop.made", DAY).hops[0].could_corrupt if note.rule == "filter-drops"]
    [note] = [each for each in notes if not each.shown]
    assert duck.run(hazard_query("shop.made", note.hazard, DAY).sql) == [(0, None, 36, 504)]
