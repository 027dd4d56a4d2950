"""One input never ends another's facts, and one thing is one source wherever it lies."""

import io
import random
import shutil
import subprocess
import zipfile
from datetime import timedelta

import msgspec
import pytest
from django.apps import apps
from django.utils import timezone

from graph import models
from ingest.common.errors import UnusableInput
from ingest.common.lock import writer_lock
from ingest.common.progress import silent
from ingest.inputs.folders import gather
from ingest.pipeline.ingesting import Request, ingest_files
from lineage_web.jobs import uploads
from tests.stored import InlineRunner, edges, nodes

pytestmark = pytest.mark.django_db

LOGIN_PAGE = "<!DOCTYPE html>\n<html><body><form>Sign in, please</form></body></html>"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def ingest(*paths, **asked):
    return ingest_files(*gather(paths), Request(dialect="postgres", **asked), InlineRunner())


def upload(files, **asked):
    chosen = [(name, data if isinstance(data, bytes) else data.encode()) for name, data in files.items()]
    packed = msgspec.msgpack.encode(uploads.Upload(chosen, "postgres", **asked))
    return uploads._upload(packed, InlineRunner(), silent)


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def git(folder, *arguments):
    who = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"]
    subprocess.run(["git", *who, "-C", folder, *map(str, arguments)], check=True, capture_output=True)


def repository(folder, files, remote=None):
    git(put(folder, files), "init", "-b", "main")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    commit(folder)
    return folder


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", f"Change {folder}")


def views(*names, column="id"):
    return {f"{name}.sql": f"create view mart.{name} as select {column} from raw.{name}" for name in names}


def dbt(*names, project="analytics", column="id"):
    files = {f"models/{name}.sql": f"select {column} from raw.src_{name}" for name in names}
    return files | {"dbt_project.yml": f"name: {project}\nversion: '1'\n"}


def tiles(board, *titles, column="id"):
    return "dashboard,tile,sql\n" + "".join(f"{board},{t},select sum({column}) from mart.a\n" for t in titles)


def defined():
    return {key for key, spec in nodes().items() if spec.statements and not key.startswith("metric:")}


def live_sources():
    return {source for spec in nodes().values() for source in spec.sources}


def everything():
    """All that is stored, but for the cache of parsed SQL."""
    tables = (each for each in apps.get_models() if each.__name__ != "Analysis")
    return {each.__name__: list(each.objects.order_by("pk").values_list()) for each in tables}


@pytest.mark.parametrize("remotes", [None, (None, None), ("git@example.com:a/one", "git@example.com:b/two")])
def test_two_dbt_projects_of_one_name_are_two_sources(tmp_path, remotes):
    one, two = put(tmp_path / "one", dbt("a", "b")), put(tmp_path / "two", dbt("c"))
    for folder, remote in zip((one, two), remotes or (), strict=False):
        repository(folder, {}, remote)
    ingest(one)
    assert "defines other things, so both are kept" in " ".join(ingest(two).notes)
    (one / "models/b.sql").unlink()
    assert (ingest(one).ended, ingest(two).ended) == (["b"], [])
    assert defined() == {"a", "c"}


def test_two_repositories_that_build_the_same_models_are_held(tmp_path):
    ingest(repository(tmp_path / "one", dbt("a", "b"), "git@example.com:a/one"))
    other = repository(tmp_path / "two", dbt("a", "b", column="code"), "git@example.com:b/two")
    before = everything()
    assert "It is unclear whether" in ingest(other).hold.reason
    assert everything() == before
    assert not ingest(other, source="two").held
    assert len(live_sources()) == 2


def test_a_project_in_another_folder_or_under_another_name_is_the_same_source(tmp_path):
    ingest(put(tmp_path / "one", dbt("a", "b")))
    moved = put(tmp_path / "two", dbt("a", "b", "c", column="code"))
    assert not ingest(moved).held
    ingest(put(moved, dbt(project="renamed")))
    assert len(live_sources()) == 1
    assert edges() == {f"raw.src_{name}.code -> {name}.code" for name in "abc"}


@pytest.mark.parametrize("people", [("", ""), ("first", "second")])
def test_unrelated_uploads_of_one_file_name_are_two_sources(people):
    upload({"export.csv": tiles("Sales", "A", "B")}, uploader=people[0])
    upload({"export.csv": tiles("Support", "A")}, uploader=people[1])
    assert upload({"export.csv": tiles("Sales", "A")}, uploader=people[0]).ended == ["tile:Sales/B"]
    assert defined() == {"tile:Sales/A", "tile:Support/A"}


def test_another_persons_upload_that_overlaps_is_held_until_that_hold_is_accepted():
    upload({"export.csv": tiles("Sales", *"ABC")}, uploader="first")
    theirs = {"export.csv": tiles("Sales", *"ABD")}
    held = upload(theirs, uploader="second")
    assert (held.held, held.ended) == (True, ["tile:Sales/C"])
    assert upload({"export.csv": tiles("Sales", *"AD")}, uploader="second", accept=held.hold.id).held
    assert upload(theirs, uploader="second", accept=held.hold.id).ended == ["tile:Sales/C"]


@pytest.mark.parametrize("source", ["", "shop"])
def test_a_zip_with_one_note_does_not_replace_the_project_of_its_name(source):
    upload({"shop.zip": zipped(views("a", "b"))}, source=source)
    note = {"lineage.yaml": "nodes:\n  - name: mart.a\n    owners: [finance]\n"}
    assert upload({"shop.zip": zipped(note)}, source=source).held == bool(source)
    assert defined() == {"mart.a", "mart.b"}


def test_files_chosen_together_are_one_snapshot_of_their_source():
    upload(views("a", "b") | {"tiles.csv": tiles("Sales", "A")}, source="shop")
    assert defined() == {"mart.a", "mart.b", "tile:Sales/A"}


@pytest.mark.parametrize("how", [("-b", "feature"), ("-b", "feature", "--depth", "1"), ()])
def test_a_clone_of_an_unmerged_branch_is_held_until_it_is_merged(tmp_path, how):
    origin = repository(tmp_path / "origin", dbt("a", "b"))
    ingest(origin)
    git(origin, "checkout", "-b", "feature")
    commit(put(origin, dbt("a", column="code")))
    git(tmp_path, "clone", *how, origin.as_uri(), "clone")
    before = everything()
    assert "unmerged branch feature" in ingest(tmp_path / "clone").hold.reason
    git(origin, "checkout", "--detach")
    assert ingest(origin).held
    assert everything() == before
    git(origin, "branch", "-f", "main", "feature")
    assert not ingest(origin).held


def test_a_branch_that_was_accepted_is_followed(tmp_path):
    folder = repository(tmp_path, views("a"))
    ingest(folder)
    git(folder, "checkout", "-b", "production")
    commit(put(folder, views("b")))
    assert ingest(folder).held
    ingest(folder, accept="true")
    commit(put(folder, views("c")))
    assert not ingest(folder).held


@pytest.mark.parametrize(
    "broken", ["", "\n", LOGIN_PAGE, "dashboard,tile,sql\n", "401 Unauthorized", '{"error": "expired"}']
)
def test_an_export_that_fails_keeps_its_tiles(tmp_path, broken):
    folder = put(tmp_path / "all", views("a") | {"tiles.csv": tiles("Sales", "A")})
    alone = put(tmp_path, {"alone.csv": tiles("Support", "A")}) / "alone.csv"
    ingest(folder, alone)
    put(folder, {"tiles.csv": broken})
    for _ in range(2):
        summary = ingest(folder)
        assert (summary.ended, summary.problems[0].file) == ([], "tiles.csv")
        assert nodes()["tile:Sales/A"].out_of_date
    before = everything()
    alone.write_text(broken)
    with pytest.raises(UnusableInput):
        ingest(alone)
    assert everything() == before
    (folder / "tiles.csv").unlink()
    assert ingest(folder).ended == ["dashboard:Sales", "tile:Sales/A"]


@pytest.mark.parametrize("name", ["a.sql", "lineage.yaml"])
def test_any_file_that_turns_empty_keeps_what_it_said(tmp_path, name):
    put(tmp_path, views("a", "b") | {"lineage.yaml": "nodes:\n  - name: mart.a\n    owners: [finance]\n"})
    ingest(tmp_path)
    assert [each.file for each in ingest(put(tmp_path, {name: ""})).problems] == [name]
    assert nodes()["mart.a"].owners == ("finance",)
    assert "mart.a" in defined()


def test_a_refused_upload_marks_nothing_out_of_date():
    upload({"tiles.csv": tiles("Sales", "A")}, source="bi")
    before = everything()
    with pytest.raises(UnusableInput, match="Nothing could be ingested"):
        upload({"tiles.json": '[{"dashboard": '}, source="bi")
    assert everything() == before


def test_a_link_that_moves_stays_one_source(tmp_path):
    link = tmp_path / "current"
    for release, column in enumerate(("id", "code")):
        link.unlink(missing_ok=True)
        link.symlink_to(put(tmp_path / str(release), views("a", column=column)))
        ingest(link)
    assert edges() == {"raw.a.code -> mart.a.code"}


def test_the_next_dated_export_replaces_the_last(tmp_path):
    put(tmp_path, {"tiles_0321.csv": tiles("Sales", *"ABC"), "tiles_0322.csv": tiles("Sales", *"ABD")})
    ingest(tmp_path / "tiles_0321.csv")
    assert ingest(tmp_path / "tiles_0322.csv").ended == ["tile:Sales/C"]
    assert "Passed over tiles_0321.csv" in " ".join(ingest(tmp_path).notes)
    assert (defined(), len(live_sources())) == ({f"tile:Sales/{each}" for each in "ABD"}, 1)


@pytest.mark.parametrize("dates", [("1231", "0101"), ("31-03-2024", "01-04-2024")])
def test_copies_whose_order_is_unclear_are_reported(tmp_path, dates):
    put(tmp_path, {f"tiles_{each}.csv": tiles("Sales", "A") for each in dates})
    with pytest.raises(UnusableInput, match="unclear which one counts"):
        ingest(tmp_path)


def test_numbered_files_with_other_tiles_all_count(tmp_path):
    put(tmp_path, {"page1.csv": tiles("Sales", "A"), "page2.csv": tiles("Sales", "B")})
    ingest(tmp_path / "page1.csv")
    ingest(tmp_path / "page2.csv")
    assert len(defined()) == len(live_sources()) == 2
    ingest(tmp_path)
    assert (len(defined()), len(live_sources())) == (2, 1)


def test_a_part_of_a_folder_replaces_only_its_share(tmp_path):
    files = {f"models/{name}": sql for name, sql in views("a", "b").items()}
    ingest(put(tmp_path, files | {"tiles.csv": tiles("Sales", "A", "B")}))
    (tmp_path / "models/b.sql").unlink()
    put(tmp_path, {"tiles.csv": tiles("Sales", "A")})
    assert ingest(tmp_path / "models").ended == ["mart.b"]
    assert ingest(tmp_path / "tiles.csv").ended == ["tile:Sales/B"]
    assert (defined(), len(live_sources())) == ({"mart.a", "tile:Sales/A"}, 1)
    assert not ingest(tmp_path).sources[0].changed


@pytest.mark.parametrize("files", [views("a", "b"), dbt("a", "b")])
def test_giving_or_dropping_a_name_does_not_count_a_folder_twice(tmp_path, files):
    for source in ("", "shop", ""):
        assert ingest(put(tmp_path, files), source=source).ended == []
        assert len(live_sources()) == 1


def test_projects_that_share_a_table_name_are_told_so(tmp_path):
    ingest(put(tmp_path / "one", views("a", "b")))
    other = put(tmp_path / "two", {"x.sql": "create view report.x as select id from a"})
    assert f"Joined to the source {tmp_path / 'one'} by the names of" in " ".join(
        ingest(put(other, {"y.sql": "create view report.y as select id from b join raw.a using (id)"})).notes
    )


def test_a_sharp_loss_is_held_with_its_checks_but_a_move_to_another_schema_is_not(tmp_path):
    ingest(put(tmp_path, views(*"abcdef")))
    moved = {name: sql.replace("mart.", "gold.") for name, sql in views(*"abcdef").items()}
    assert len(ingest(put(tmp_path, moved)).ended) == 6
    for name in "abc":
        (tmp_path / f"{name}.sql").unlink()
    put(tmp_path, {"checks.csv": "dataset,check,status,period\ngold.d,unique,fail,2024-03-21\n"})
    before = everything()
    held = ingest(tmp_path)
    assert (held.held, held.ended, everything()) == (True, ["gold.a", "gold.b", "gold.c"], before)
    accepted = ingest(tmp_path, accept="true")
    assert (accepted.held, accepted.ended, models.Check.objects.count()) == (False, held.ended, 1)


def test_losing_most_models_is_held_however_many_raw_tables_stay(tmp_path):
    ddl = "".join(f"create table raw.t{number} (id int);" for number in range(30))
    ingest(put(tmp_path, views(*"abcde") | {"ddl.sql": ddl}))
    for name in "abc":
        (tmp_path / f"{name}.sql").unlink()
    assert "3 of the 5 models" in ingest(tmp_path).hold.reason


def test_a_sender_who_may_not_read_is_not_told_what_would_end():
    upload(views("secret_a", "secret_b"), source="shop")
    for accept in ("", "true"):
        summary = upload(views("c"), source="shop", discreet=True, accept=accept)
        assert b"secret" not in msgspec.json.encode(summary)
        assert b"2 nodes" in msgspec.json.encode(summary)


def test_a_time_in_the_future_is_refused(tmp_path):
    with pytest.raises(UnusableInput, match="in the future"):
        ingest(put(tmp_path, views("a")), at=timezone.now() + timedelta(hours=1))
    ingest(tmp_path, at=timezone.now() + timedelta(minutes=1))
    ingest(put(tmp_path, views("a", column="code")))
    assert models.Snapshot.objects.order_by("effective_at").last() == models.Snapshot.objects.latest("id")


def note_on_email(said):
    return {"lineage.yaml": f"nodes:\n  - name: mart.a\n    columns:\n      {said}\n"}


def test_notes_that_say_different_things_of_one_table_are_two_sources(tmp_path):
    ingest(put(tmp_path / "models", views("a", column="email, phone")))
    ingest(put(tmp_path / "privacy", note_on_email("email: {tags: [pii]}")))
    ingest(put(tmp_path / "docs", note_on_email("email: {description: Where to write}")))
    upload(note_on_email("phone: {tags: [pii]}"))
    assert upload(note_on_email("email: {tags: [contact]}")).held
    email, phone = nodes()["mart.a"].columns
    assert (email.tags, email.description, phone.tags) == (("pii",), "Where to write", ("pii",))


def test_a_name_for_a_branch_leaves_the_main_branchs_source(tmp_path):
    ingest(repository(tmp_path, views("a", "b", "c")))
    git(tmp_path, "checkout", "-b", "feature")
    commit(put(tmp_path, views("a", column="code")))
    ingest(tmp_path, source="mine")
    assert "raw.a.id -> mart.a.id" in edges()


def test_exports_with_the_same_titles_and_other_queries_are_held(tmp_path):
    put(tmp_path, {"eu.csv": tiles("Sales", "A", "B"), "us.csv": tiles("Sales", "A", "B", column="usd")})
    ingest(tmp_path / "eu.csv")
    assert ingest(tmp_path / "us.csv").held


def test_an_older_commit_or_export_is_held_unless_it_is_filed_in_the_past(tmp_path):
    origin = repository(tmp_path / "origin", views("a", "b"))
    git(tmp_path, "clone", origin, "stale")
    commit(put(origin, views("c")))
    put(tmp_path, {"tiles_0321.csv": tiles("Sales", *"AB"), "tiles_0322.csv": tiles("Sales", *"ABC")})
    ingest(origin, tmp_path / "tiles_0322.csv")
    for older in (tmp_path / "stale", tmp_path / "tiles_0321.csv"):
        assert "is older than" in ingest(older).hold.reason
        assert not ingest(older, at=timezone.now() - timedelta(days=1)).held
    assert ({"mart.c", "tile:Sales/C"} <= defined(), len(live_sources())) == (True, 2)


@pytest.mark.parametrize("second", [LOGIN_PAGE, tiles("Sales", "A")])
def test_a_next_copy_that_failed_or_is_a_fraction_keeps_the_tiles(tmp_path, second):
    ingest(put(tmp_path, views(*"abcdefghijkl") | {"tiles_0321.csv": tiles("Sales", *"ABC")}))
    if second == LOGIN_PAGE:
        (tmp_path / "tiles_0321.csv").unlink()
    summary = ingest(put(tmp_path, {"tiles_0322.csv": second}))
    assert (summary.held, summary.ended, summary.problems[-1].file) == (False, [], "tiles_0322.csv")
    assert "tile:Sales/C" in defined()


def test_a_file_given_beside_its_folder_is_read_once(tmp_path):
    put(tmp_path, views("a") | {"tiles.csv": tiles("Sales", "A")})
    summary = ingest(tmp_path / "tiles.csv", tmp_path)
    assert (summary.tiles, summary.problems, len(summary.sources)) == (1, [], 1)


def test_a_new_or_renamed_file_of_a_folder_belongs_to_the_folder(tmp_path):
    ingest(put(tmp_path, views("a", "b")))
    (tmp_path / "a.sql").rename(tmp_path / "renamed.sql")
    assert not ingest(tmp_path / "renamed.sql").held
    ingest(put(tmp_path, views("c")) / "c.sql")
    assert len(nodes()["mart.a"].statements) == 1
    (tmp_path / "c.sql").unlink()
    assert (ingest(tmp_path).ended, defined()) == (["mart.c"], {"mart.a", "mart.b"})


def test_a_dbt_projects_models_are_not_read_again_as_plain_sql(tmp_path):
    ingest(put(tmp_path / "project", dbt("a", "b")).parent)
    with pytest.raises(UnusableInput, match="part of a dbt project"):
        ingest(tmp_path / "project/models")
    shutil.rmtree(tmp_path / "project")
    assert "No longer found here" in " ".join(ingest(put(tmp_path, views("c"))).notes)


class Team:
    """Owns one input. All teams call theirs by the same names."""

    def __init__(self, name, form, folder):
        self.name, self.form, self.folder = name, form, folder
        self.items = [f"{name}_{number}" for number in range(5)]
        self.made, self.moves, self.stored = 5, 0, set()

    def change(self, chance):
        step = chance.choice(["add", "drop", "move", "gut", "same"])
        if step == "add":
            self.made += 1
            self.items.append(f"{self.name}_{self.made}")
        elif step == "drop" and len(self.items) > 1:
            self.items.remove(chance.choice(self.items))
        elif step == "gut":
            del self.items[1:]
        self.moves += step == "move"

    @property
    def nodes(self):
        prefix = {"dbt": "", "sql": "mart."}.get(self.form, f"tile:{self.name}/")
        return {prefix + each for each in self.items}

    def send(self, accept):
        if self.form == "upload":
            return upload({"export.csv": tiles(self.name, *self.items)}, accept=accept)
        if self.form == "export":
            name = f"tiles_{self.moves}.csv"
            return ingest(put(self.folder, {name: tiles(self.name, *self.items)}) / name, accept=accept)
        shutil.rmtree(self.folder, ignore_errors=True)
        files = (dbt if self.form == "dbt" else views)(*self.items)
        return ingest(put(self.folder / f"checkout{self.moves}", files), accept=accept)


@pytest.mark.parametrize("seed", range(6))
def test_the_graph_is_always_what_each_input_last_stored(tmp_path, seed):
    chance = random.Random(seed)
    forms = chance.sample(["dbt", "sql", "upload", "export"], 2) * 2
    teams = [Team(name, form, tmp_path / name) for name, form in zip("wxyz", forms, strict=True)]
    for _ in range(20):
        team = chance.choice(teams)
        team.change(chance)
        before = everything()
        summary = team.send("")
        if summary.held:
            assert everything() == before
            summary = team.send(summary.hold.id)
        assert (summary.held, set(summary.ended)) == (False, team.stored - team.nodes)
        team.stored = team.nodes
        assert defined() == {node for each in teams for node in each.stored}
        assert len(live_sources()) == sum(bool(each.stored) for each in teams)


def test_checks_do_not_wait_behind_another_ingest(tmp_path):
    put(tmp_path, {"checks.csv": "dataset,check,status,period\nmart.a,unique,fail,2024-03-21\n"})
    with writer_lock("review"):
        assert ingest(tmp_path).checks == 1
