"""Which encoding users' bytes are in. charset-normalizer judges; `benchmarks/encodings.py` measures it."""

import re
from collections.abc import Iterable, Mapping

from charset_normalizer import CharsetMatch, from_bytes

CHUNK_BYTES = 2**16

# Each is added to the library's measure of how garbled the text looks in that encoding. A file with one
# accented word looks fine in several, so the commoner one wins.
FILE_ENCODINGS = {
    "utf_8": -2, "utf_16": 0, "utf_32": 0, "cp1252": 0, "cp932": 0.001, "cp1251": 0.05,
    "utf_16_le": 0.5, "utf_16_be": 0.5,
}  # fmt: skip
# Windows names a zip's files in its console's code page.
ZIP_NAME_ENCODINGS = {"utf_8": -2, "cp850": 0, "cp932": 0.001, "cp866": 0.05}

_PLAIN_ASCII = re.compile(rb"[\t-\r -~]*+")
_ASCII_RUN = re.compile(rb"[\t-\r -~]{12,}")


def encoding_of(
    chunks: Iterable[bytes], whole: bool = True, candidates: Mapping[str, float] = FILE_ENCODINGS
) -> str:
    """A codec's name. Chunks are read until enough text beyond ASCII was seen, however late it comes."""

    def doubt(match: CharsetMatch) -> tuple[float, str]:
        # Bytes beyond ASCII are not valid UTF-8 by chance, however odd the symbols that they spell.
        chaos = 0 if match.encoding == "utf_8" and match.multi_byte_usage else match.chaos
        return min((chaos + candidates[name], name) for name in match.could_be_from_charset)

    sample = _sample(chunks, whole)
    if _is_damaged_utf_8(sample):
        return "utf_8_sig"
    # With no threshold, all that can decode the sample are given. A `charset=` in SQL is not about its file.
    matches = from_bytes(sample, cp_isolation=list(candidates), threshold=1e9, preemptive_behaviour=False)
    _, name = min(map(doubt, matches), default=(0, "utf_8"))
    return "utf_8_sig" if name == "utf_8" else name


def text_of(data: bytes, whole: bool = True) -> str:
    """`whole` is False for the start of a file, which may end inside a character."""
    if _PLAIN_ASCII.fullmatch(data):
        # Nearly every file of SQL is, and asking the library costs more than reading it.
        return data.decode()
    chunks = (data[at : at + CHUNK_BYTES] for at in range(0, len(data), CHUNK_BYTES))
    return data.decode(encoding_of(chunks, whole), errors="replace")


def _is_damaged_utf_8(sample: bytes) -> bool:
    """A warehouse cuts long queries mid-character, and the library rules out an encoding for one bad byte."""
    text = sample.decode(errors="replace")
    bad = text.count("\ufffd")
    return 0 < 4 * bad <= sum(not each.isascii() for each in text) - bad


def _sample(chunks: Iterable[bytes], whole: bool) -> bytes:
    sample = b""
    for chunk in chunks:
        if len(sample) >= CHUNK_BYTES:
            whole = False
            break
        if not (sample and sample[-1:].isascii() and chunk.isascii()):
            sample += _ASCII_RUN.sub(_ends_of, chunk)
    if whole:
        return sample
    # Half a character would rule its encoding out, and no candidate begins one with a byte below "0".
    ends = range(len(sample) // 4 * 4, 0, -4)
    return sample[: next((end for end in ends if sample[end - 1] < ord("0")), ends.start)]


def _ends_of(run: re.Match[bytes]) -> bytes:
    """The library looks at a few places, and SQL is nearly all ASCII. Cuts of 4n bytes keep UTF-16 whole."""
    return run[0][:4] + run[0][-4 - len(run[0]) % 4 :]
