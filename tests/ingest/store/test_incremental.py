"""Whatever was ingested before, and in whatever order, the graph is the one that a cold start gives."""

import os
import random
from datetime import timedelta

import pytest
from django.db import transaction
from msgspec.structs import replace

from graph import models
from graph.core import facts
from graph.core.digests import digest
from graph.core.sql_types import Sql
from graph.lookup.stored_graph import StoredGraph
from graph.project.footprint import Footprint, is_function
from graph.project.held import Held
from graph.project.nodes import drafts
from graph.project.resolving import Project
from ingest.common.progress import silent
from ingest.inputs.folders import gather
from ingest.models import Analysis
from ingest.parsing.cached import CachedEngine
from ingest.parsing.engine_version import engine_version
from ingest.pipeline.ingesting import Request, ingest_files
from ingest.store import backdating
from ingest.store.facts import FactStore
from ingest.store.timeline import Timeline
from ingest.store.writer import NewSnapshot, write
from tests.stored import InlineRunner, moment, nodes

pytestmark = pytest.mark.django_db

SEEDS = int(os.environ.get("WALKBACK_TEST_SEEDS", 0))
"""For a longer search than every run can afford."""
FIRST_DAY = moment("2024-01-01")
TABLES = [f"t{n}" for n in range(14)]


class Facts:
    """Random facts about few names, spelled in ways that make sources meet."""

    def __init__(self, seed):
        self.chance = random.Random(seed)

    def name(self, table=None):
        table = table or self.chance.choice(TABLES)
        return self.chance.choices([f"s.{table}", table, f"db.s.{table}", f"raw.{table}"], [12, 1, 1, 1])[0]

    def read(self):
        return "`s.t1*`" if self.chance.random() < 0.02 else self.name()

    def select(self):
        pick = self.chance.choice
        columns = pick(["*", "a", "a, b", "a + 1 as b", "b as a, c", "x.*", "count(*) as a", "f(a) as a"])
        join = pick(["", "", f" join {self.read()} y on x.a = y.a"])
        unused = pick(["", "", "", f"with idle as (select c from {self.read()}) "])
        return f"{unused}select {columns} from {self.read()} x{join}"

    def statement(self, text, file, target=""):
        return facts.Statement(sql=Sql(text, "bigquery", target=target), file=file)

    def table(self, file):
        name, kind = self.name(file), self.chance.random()
        if kind < 0.2:
            return [self.statement(f"create table {name} (a int64, {self.chance.choice('bc')} int64)", file)]
        if kind < 0.3:
            return [self.statement(self.select(), file, f"folder.{file}")]
        verb = "insert into" if kind < 0.4 else "create table"
        broken = " where (" if kind > 0.96 else ""
        return [self.statement(f"{verb} {name} {'as ' * (kind >= 0.4)}{self.select()}{broken}", file)]

    def other(self, file):
        pick, number = self.chance.choice, self.chance.randrange(3)
        tile, column = f"tile:d/{pick('pqrstu')}", facts.DeclaredColumn(pick("abc"), tags=("pii",))
        query, function = f"bi.q{number}", f"create function f(v int64) as ((select 1 from {self.name()}))"
        shown = [
            facts.Declaration(name=tile, file=file),
            facts.Placement(dashboard="dashboard:d", tile=tile, file=file),
            self.statement(pick([self.select(), self.select(), f"select a from {query}"]), file, tile),
        ]
        return pick(
            [
                *[shown] * 5,
                self.table(pick(TABLES)),
                self.table(pick(["new1", "new2"])),
                [
                    facts.Declaration(
                        name=self.name(), defines=False, owners=(str(number),), columns=(column,)
                    )
                ],
                [facts.Declaration(name=self.name(), complete=True, columns=(column,))],
                [facts.Declaration(name=self.name(), handles=(f"model.p.m{number}",))],
                [facts.Declaration(name="dashboard:d", title=f"Board {number}")],
                [facts.DeclaredEdge(source=self.name(), target=self.name(), columns=((column.name, "a"),))],
                [facts.DeclaredCheck(id=f"test.{number}", dataset=self.name(), check="unique")],
                [facts.Alias(name=self.name(), means=self.name())],
                [facts.Code(name="f", text=function)],
                [
                    facts.Declaration(name=query, properties=(("tool", "looker"),)),
                    self.statement(pick([self.select(), f"select a from bi.q{number + 1}"]), file, query),
                ],
            ]
        )

    def edit(self, files):
        file = self.chance.choice([*TABLES, "x", "y", "z"])
        said = files.get(file, [None])[-1]
        if isinstance(said, facts.Statement) and self.chance.random() < 0.5:
            old, new = self.chance.choice(
                [("select a", "select c"), ("*", "b"), ("select ", "select 1 as d, ")]
            )
            files[file] = [
                *files[file][:-1],
                self.statement(said.sql.text.replace(old, new), file, said.sql.target),
            ]
        elif self.chance.random() < 0.15:
            files.pop(file, None)
        else:
            files[file] = self.table(file) if file in TABLES else self.other(file)


def store(engine, day, **sources):
    new = [
        NewSnapshot(key, key, facts=[f for said in files.values() for f in said])
        for key, files in sources.items()
    ]
    write(new, FIRST_DAY + timedelta(days=day), engine, silent)


def assert_every_epoch_is_as_if_derived_whole(engine):
    timeline = Timeline(FactStore(), engine)
    fields = ("valid_from", "valid_to", "node__key", "version__fingerprint")
    spans = list(models.Span.objects.filter(removed_in=models.NEVER).values_list(*fields))
    for start, _ in timeline.epochs(models.BEGINNING, models.END):
        cold = drafts(Project(timeline.facts_at(start), engine))
        stored = sorted(span[2:] for span in spans if span[0] <= start < span[1])
        assert stored == sorted((each.key, digest([engine_version(), each.fingerprint])) for each in cold)
    # A span that goes on where another of the same version ends would look like an edit.
    assert {(since, id) for since, _, _, id in spans}.isdisjoint((until, id) for _, until, _, id in spans)


@pytest.mark.parametrize("seed", range(SEEDS or 2))
def test_new_sources_change_the_past_as_deriving_all_of_it_would(seed):
    made, engine = Facts(seed), CachedEngine(InlineRunner())
    sources = {"models": {name: made.table(name) for name in TABLES[:10]}, "bi": {"x": made.other("x")}}
    for day in range(14):
        key = made.chance.choices(list(sources), [4, 1])[0]
        made.edit(sources[key])
        store(engine, day, **{key: sources[key]})
    for number in range(8):
        with transaction.atomic():
            made.edit(sources["models"])
            beside = {"models": sources["models"]} if number % 4 == 3 else {}
            store(
                engine,
                made.chance.choice([20, 20, 6.5, -3]),
                **{f"new{number}": {"n": made.other("n")}},
                **beside,
            )
            assert_every_epoch_is_as_if_derived_whole(engine)
            transaction.set_rollback(number % 3 > 0)


@pytest.mark.parametrize("seed", range(SEEDS) or [0, 19])
def test_a_footprint_holds_through_every_edit_that_it_lets_pass(seed):
    made, engine = Facts(seed), CachedEngine(InlineRunner())

    def held(**sources):
        said = {
            (digest(f), key): f for key, files in sources.items() for each in files.values() for f in each
        }
        return {pair: Held(pair[0], said[pair], pair[1]) for pair in sorted(said)}

    def graph(said):
        return {each.key: each.fingerprint for each in drafts(Project(list(said.values()), engine))}

    passed = 0
    for _ in range(12):
        files = {name: made.table(name) for name in made.chance.sample(TABLES, 8)} | {"x": made.other("x")}
        new = held(new={"n": [each for each in made.other("n") if not is_function(each)]})
        was = held(old=files)
        footprint, stored = Footprint(list((was | new).values()), ["new"], engine), graph(was)
        for _ in range(8):
            made.edit(edited := dict(files))
            now = held(old=edited)
            sides = (
                [one[key] for key in one.keys() - other.keys()] for one, other in ((was, now), (now, was))
            )
            if footprint.is_moved_by(*sides):
                continue
            then = graph(now)
            if all(stored.get(key) == then.get(key) for key in footprint.watched):
                patched = {key: each for key, each in then.items() if key not in footprint.ended}
                assert patched | {each.key: each.fingerprint for each in footprint.changed} == graph(
                    now | new
                )
                files, was, passed = edited, now, passed + 1
    assert passed > 5


def test_a_new_tile_is_derived_again_only_where_its_table_changed(monkeypatch):
    made, engine = Facts(0), CachedEngine(InlineRunner())
    for day in range(30):
        orders = f"create table s.orders as select a{', b' * (day >= 10)} from raw.orders"
        others = [f"create table s.m{day // 2} as select {day} as a from raw.other", orders]
        store(engine, day, models={"m": [made.statement(text, "m") for text in others]})
    derived, footprint = [], backdating.Footprint
    monkeypatch.setattr(backdating, "Footprint", lambda *given: derived.append(1) or footprint(*given))
    store(engine, 40, bi={"t": [made.statement("select * from s.orders", "t", "tile:d/all")]})
    assert len(derived) == 2
    assert [len(nodes(day)["tile:d/all"].columns) for day in ("2024-01-10", "2024-01-11")] == [1, 2]
    assert_every_epoch_is_as_if_derived_whole(engine)


# Each file's versions. Those of one file are padded to one size.
REPO = {
    "dbt_project.yml": [
        f"name: shop\nprofile: shop\nvars: {{floor: {floor}, nested: \"{{{{ var('{inner}', 0) }}}}\"}}\n"
        f"models: {{shop: {{marts: {{+schema: {schema}, +meta: {{owner: {schema}}}}}}}}}"
        for floor, inner, schema in [(1, "floor", "mart"), (2, "floor", "mart"), (1, "other", "gold")]
    ],
    "profiles.yml": [
        f"shop: {{target: prod, outputs: {{prod: {{type: postgres, dbname: db, schema: {schema}}}}}}}"
        for schema in ("one", "one", "two")
    ],
    "macros/money.sql": [
        "{% macro net(x) %}{{ x }} - {{ fee() }}{% endmacro %}",
        "{% macro net(x) %}{{ x }} + {{ adapter.dispatch('extra')() }}{% endmacro %}",
        "{% macro net(x) %}{{ x }} * {{ var('nested') }}{% endmacro %}",
        None,
    ],
    "macros/parts.sql": [
        "{% macro fee() %}tax{% endmacro %}{% macro default__extra() %}tip{% endmacro %}",
        "{% macro fee() %}tip{% endmacro %}{% macro default__extra() %}tip{% endmacro %}",
        "{% macro fee() %}{{ 1 / 0 }}{% endmacro %}{% macro postgres__extra() %}tax{% endmacro %}",
    ],
    "macros/kind.sql": [
        "{% macro kind() %}{{ config(materialized='table') }}{% endmacro %}",
        "{% macro kind() %}{{ config(materialized='incremental', alias='renamed') }}{% endmacro %}",
    ],
    "models/sources.yml": [
        "sources: [{name: app, schema: raw, tables: [{name: orders}]}]",
        "sources: [{name: app, schema: raw, tables: [{name: orders, identifier: sales}]}]",
    ],
    "models/schema.yml": [
        "models: [{name: described, columns: [{name: id}]}]",
        "models: [{name: described, columns: [{name: tax, tests: [unique]}]}]",
        "models: [{name: base, config: {alias: first}}, {name: described, config: {meta: {pick: tip}}}]",
        None,
    ],
    "models/notes.md": ["{% docs pick %}tax{% enddocs %}", "{% docs pick %}tip{% enddocs %}"],
    "seeds/rates.csv": ["id,rate\n1,2\n", "id,cost\n1,2\n"],
    "models/base.sql": [
        "{{ kind() }} select id, amount, tax, tip from {{ source('app', 'orders') }}",
        "{{ kind() }} select id, amount, tax, tip, 1 as more from {{ source('app', 'orders') }}",
        "select o.id, amount, tax, tip, r.* from {{ source('app', 'orders') }} o, {{ ref('rates') }} r",
    ],
    "models/between.sql": ["select * from {{ ref('base') }}", "select id, tax from {{ ref('base') }}", None],
    "models/marts/between.sql": [None, None, "select tip as id from {{ ref('base') }}"],
    "models/marts/net.sql": [
        "select {{ net('amount') }} as net from {{ ref('base') }} where amount > {{ var('floor') }}",
        "select {{ net('tax') }} as net from {{ ref('base') }} where {{ env_var('PICK', 'id') }} > 0",
    ],
    "models/marts/wide.sql": [
        "select {{ dbt_utils.star(ref('between')) }} from {{ ref('between') }}",
        "select 0 as n{% for c in adapter.get_columns_in_relation(ref('between')) %},\n"
        "{{ c.name }} as x_{{ c.name }}{% endfor %} from {{ ref('between') }}",
    ],
    "models/marts/later.sql": [
        "{{ kind() }} select id from {{ ref('net') }} {% if is_incremental() %}join {{ this }} using (id){% endif %}",
        "select {{ doc('pick') }} from {{ ref('base') }} {% if var.has_var('other') %}where id > 0{% endif %}",
        "select '{{ graph.nodes | sort | join }}' as a, {{ absent('tax') }} as b from {{ ref('base') }}",
    ],
    "models/described.sql": [
        "select {{ model.columns | join(', ') or 'amount' }} from {{ ref('base') }}",
        "select {{ config.get('pick', 'tax') }} from {{ ref('base') }}",
    ],
    "../plain/report.sql": ["select tax from db.one.base", "select tip from db.one.base"],
    "../plain/more.sql": [None, "create view more as select * from db.one.between"],
}


def save(folder, path, text):
    """An edit keeps the file's size and time, so only its content shows it."""
    file = folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        file.unlink(missing_ok=True)
    else:
        file.write_text(text.ljust(max(len(each or "") for each in REPO[path]), "\n"))
        os.utime(file, (0, 0))


def ingested(folder, request):
    _, repo = (
        ingest_files(*gather([folder / name]), Request(source=name, **request), InlineRunner())
        for name in ("plain", "repo")
    )
    return repo.problems, [note for note in repo.notes if note.startswith(("Macros", "Env"))]


def whole_graph(at):
    """Less dbt's revisions, which count on from the one before."""
    specs = {key: replace(spec, revision="") for key, spec in nodes(at.isoformat()[:19]).items()}
    return specs, {key: set(edges) for key, edges in StoredGraph(at).edges_into(specs).items()}


@pytest.mark.parametrize("seed", range(SEEDS or 1))
def test_edits_to_files_give_the_graph_of_a_cold_ingest(seed, tmp_path):
    chance, repo = random.Random(seed), tmp_path / "repo"
    for path, versions in REPO.items():
        save(repo, path, versions[0])
    request = {"dialect": "postgres", "accept": "true"}
    for step in range(8):
        for path in chance.sample(sorted(REPO), 3):
            save(repo, path, chance.choice(REPO[path]))
        request["variables"] = chance.choice([{}, {}, {"floor": "7"}, {"other": "3"}])
        request["environment"] = chance.choice([{}, {"PICK": "tax"}, {"PICK": "tip"}])
        request["at"] = at = FIRST_DAY + timedelta(days=chance.choice([step, step, -step]))
        said = ingested(tmp_path, request)
        with transaction.atomic():
            kept = whole_graph(at)
            for table in (models.Span, models.NodeVersion, models.Snapshot, models.Source, Analysis):
                table.objects.all().delete()
            assert (said, kept) == (ingested(tmp_path, request), whole_graph(at))
            transaction.set_rollback(True)
