import gzip
import zipfile

import pytest

from ingest.inputs.folders import gather
from ingest.readers.shared import files
from ingest.readers.shared.files import BadInput, InputFile, Root

TEXT = "naïve,b\r\n" + "1,2\r\n" * 5000


def held(data):
    return InputFile(Root("key", "label"), "rows.csv.gz", len(data), lambda: data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_streams_alike_from_disk_a_zip_and_memory(tmp_path, encoding, pack):
    data = pack(TEXT.encode(encoding))
    (tmp_path / "rows.csv").write_bytes(data)
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("rows.csv", data)
    found, _ = gather([tmp_path / "rows.csv", tmp_path / "all.zip"])
    assert len(found) == 2
    for file in [*found, held(data)]:
        assert file.head().startswith("naïve,b")
        with file.open_text() as text:
            assert text.read() == TEXT


def test_a_gzip_cut_short_is_bad_input():
    with (
        pytest.raises(BadInput, match="cannot be read"),
        held(gzip.compress(TEXT.encode())[:-9]).open() as data,
    ):
        data.read()


def test_a_gzip_cannot_expand_without_bound(monkeypatch):
    monkeypatch.setattr(files, "_ANY_GZIP_BYTES", 0)
    with pytest.raises(BadInput, match="times its size"), held(gzip.compress(bytes(2**22))).open() as data:
        data.read()
