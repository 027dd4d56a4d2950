import io
import subprocess
import zipfile

import pytest

from ingest.common.errors import UnusableInput
from ingest.common.git import remote_name
from ingest.inputs.folders import gather
from ingest.readers.shared import archives
from ingest.readers.shared.files import BadInput, decode
from tests.support import ROOT


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as bundle:
        for name, content in entries.items():
            bundle.writestr(name, content)
    return data


def test_links_out_of_the_folder_are_not_followed(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret.sql").write_text("select 1")
    repo = tmp_path / "repo"
    repo.mkdir()
    (repo / "a.sql").write_text("select 1")
    (repo / "inside.sql").symlink_to(repo / "a.sql")
    (repo / "out.sql").symlink_to(tmp_path / "outside/secret.sql")
    (repo / "folder").symlink_to(tmp_path / "outside")
    files, problems = gather([repo])
    assert [file.path for file in files] == ["a.sql", "inside.sql"]
    assert [problem.file for problem in problems] == ["out.sql"]


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(UnusableInput, match="nowhere: no such file"):
        gather([tmp_path / "nowhere"])


def test_two_checkouts_of_one_repository_are_one_source(tmp_path):
    roots = []
    for name, url in (("a", "https://bot:token@example.com/data/dwh.git"), ("b", "git@example.com:data/dwh")):
        (tmp_path / name / "models").mkdir(parents=True)
        (tmp_path / name / "models/m.sql").write_text("select 1")
        subprocess.run(["git", "init", "-q"], cwd=tmp_path / name, check=True)
        subprocess.run(["git", "remote", "add", "origin", url], cwd=tmp_path / name, check=True)
        roots.append(gather([tmp_path / name / "models"])[0][0].root.key)
    assert roots == ["repo:example.com/data/dwh/models"] * 2
    assert remote_name("ssh://git@example.com:2222/data/dwh.git") == "example.com/data/dwh"


def test_a_zipped_folder_reads_like_the_folder_and_cannot_reach_out():
    problems = []
    data = zipped(
        {"dwh-main/models/a.sql": "select 1", "dwh-main/b.sql": "x", "../up.sql": "x", "__MACOSX/._a": "x"}
    )
    files = archives.files_in_zip(data, ROOT, problems)
    assert {file.path: file.text() for file in files} == {"b.sql": "x", "models/a.sql": "select 1"}
    assert [problem.file for problem in problems] == ["../up.sql"]


def test_a_zip_that_unpacks_too_far_is_refused_unread(monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    problems = []
    assert archives.files_in_zip(zipped({"a.sql": " " * 2000}), ROOT, problems) == []
    assert "over the limit" in problems[0].message


def test_a_zip_that_cannot_be_read_says_why():
    problems = []
    assert archives.files_in_zip(io.BytesIO(b"not a zip"), ROOT, problems) == []
    assert "not a readable zip" in problems[0].message
    [file] = archives.files_in_zip(zipped({"a.sql": "select 1"}, zipfile.ZIP_BZIP2), ROOT, problems)
    with pytest.raises(BadInput, match="other than deflate"):
        file.text()


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_in_every_encoding(encoding):
    assert decode("select 'Größe'\r\nfrom t\r".encode(encoding)) == "select 'Größe'\nfrom t\n"
