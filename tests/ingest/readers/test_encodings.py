import gzip
import io
import random
import zipfile
from collections import Counter

import pytest

from benchmarks.encodings import TEXTS, cases, reads_right
from ingest.readers.shared.archives import files_in_zip
from ingest.readers.shared.decoding import CHUNK_BYTES, text_of
from ingest.readers.shared.files import decode
from tests.support import ROOT, file_set

WORDS = [("cp1252", "café"), ("cp1251", "Выручка за месяц"), ("cp932", "売上の概要"), ("utf-8", "Выручка")]


def test_small_files_are_decoded_right():
    wrong = Counter(encoding for encoding, text in cases() if not reads_right(encoding, text))
    # One short word can look as good in another encoding.
    assert wrong <= Counter(cp1251=len(TEXTS["cp1251"]), cp932=len(TEXTS["cp932"]))


def test_any_utf8_is_read_as_utf8():
    rng = random.Random(1)
    characters = [*map(chr, range(32, 0x3100)), *map(chr, range(0x1F300, 0x1F400))]
    for _ in range(300):
        text = "".join(rng.choices(characters, k=rng.randint(1, 30)))
        assert decode(text.encode()) == text


def test_a_charset_named_in_sql_is_not_the_files():
    text = "create table t (a text comment 'café') default charset=cp1251"
    assert decode(text.encode()) == decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(("encoding", "word"), [*WORDS, ("utf-16-le", "売上"), ("utf-16", "📈")])
@pytest.mark.parametrize("repeats", [1, 20_000])
def test_a_stream_is_right_when_its_first_accent_is_late_and_spans_two_chunks(encoding, word, repeats):
    for before in range(3 * CHUNK_BYTES - 5, 3 * CHUNK_BYTES):
        text = ("select 1,\n" * before)[: before - 2] + " '" + f"{word}' as a, '" * repeats
        (file,) = file_set({"history.csv.gz": gzip.compress(text.encode(encoding), 1)})
        with file.open_text() as stream:
            assert stream.read() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp932"])
def test_a_head_that_ends_inside_a_character_is_right_up_to_it(encoding):
    text = "dashboard,tile,sql\n" + "売上の概要,顧客マスタ,select 1\n" * 20
    (file,) = file_set({"tiles.csv": text.encode(encoding)})
    for size in range(200, 240):
        assert text.startswith(file.head(size)[:-1])


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("utf-8", "Übersicht"), ("cp850", "Übersicht"), ("cp866", "выручка"), ("cp932", "売上の表示")],
)
def test_a_zip_that_does_not_mark_its_names_encoding(encoding, name):
    raw, packed = name.encode(encoding), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as bundle:
        bundle.writestr("X" * len(raw) + ".sql", "select 1")
    (file,) = files_in_zip(io.BytesIO(packed.getvalue().replace(b"X" * len(raw), raw)), ROOT, [])
    assert (file.path, file.text()) == (f"{name}.sql", "select 1")


def test_a_character_cut_short_costs_only_itself():
    data = "select 1 as выручка -- итог".encode()[:-1] + "\nselect 2 as größe".encode()
    assert text_of(data) == "select 1 as выручка -- ито\ufffd\nselect 2 as größe"
