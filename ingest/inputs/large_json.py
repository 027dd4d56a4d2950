"""Tells the format of a large JSON file from a sample of it, so that unrelated data is never held whole."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import ijson

from ingest.readers import grafana, kafka_connect, looker, metabase, plain, power_bi, redash, results
from ingest.readers.dbt import artifacts
from ingest.readers.shared.files import LARGE_JSON_BYTES, BadInput, InputFile

# The readers' own tests of format. Each is given a file that holds the sample.
RECOGNISERS: tuple[Callable[[InputFile], object], ...] = (
    artifacts.identify,
    results.recognises,
    power_bi.recognises,
    looker.recognises,
    metabase.recognises,
    grafana.recognises,
    redash.recognises,
    kafka_connect.recognises,
    plain.recognises,
)
SAMPLE_DEPTH = 8
SAMPLE_ITEMS = 200
"""How many top-level items are kept, and how many values at each level inside each."""
SAMPLE_CHARACTERS = 200
MAX_DEPTH = 1000

_CHUNK = 2**16
_SUFFIXES = (".jsonl", ".ndjson", ".txt")
_OPENING = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{"\d-])')
# ijson refuses Python's NaN and Infinity. Escapes go so that every quote left opens or closes a string.
_SIMPLER = (("\\\\", ""), ('\\"', ""), ("NaN", "0"), ("Infinity", "0"))
_CLOSING = {"end_map", "end_array"}
_OPENED = {"start_map": dict, "start_array": list}


def is_large_json(file: InputFile) -> bool:
    if file.size <= LARGE_JSON_BYTES:
        return False
    may_be = (file.named and file.suffix not in (".gz", ".ipynb")) or file.suffix in _SUFFIXES
    return file.suffix == ".json" or (may_be and bool(_OPENING.match(file.head())))


def recognise(file: InputFile) -> tuple[bool, BadInput | None]:
    """Whether some reader knows it, and where its JSON breaks off. The sample is of what comes before."""
    document, fault = _sample(file)
    data = json.dumps(document, default=float).encode()
    sample = replace(file, load=lambda: data, stream=None)
    # JSON Lines may begin with a comment or a broken line.
    known = any(_accepts(each, sample) for each in RECOGNISERS) or plain.begins_with_records(file)
    return known, fault


def _accepts(recogniser: Callable[[InputFile], object], sample: InputFile) -> bool:
    with suppress(BadInput):
        return bool(recogniser(sample))
    return False


def _sample(file: InputFile) -> tuple[Any, BadInput | None]:
    sampler = _Sampler()
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    fed = 0
    try:
        try:
            for chunk in _chunks(file):
                parser.send(chunk)
                sampler.add(events)
                fed += 1
            parser.close()
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            sampler.add(events)
            raise _located(file, fed, error) from error
    except BadInput as fault:
        return sampler.document, fault
    return sampler.document, None


def _located(file: InputFile, sound_chunks: int, error: Exception) -> BadInput:
    """ijson gives no line, so the chunk with the fault is fed again, a line at a time."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    line = 1
    with suppress(ijson.JSONError, ValueError, ArithmeticError):
        for number, chunk in enumerate(islice(_chunks(file), sound_chunks + 1)):
            for part in chunk.splitlines(keepends=True) if number == sound_chunks else [chunk]:
                parser.send(part)
                line += part.count(b"\n")
                events.clear()
        parser.close()
    return BadInput(f"not valid JSON: {str(error).splitlines()[0]}", line)


def _chunks(file: InputFile) -> Iterator[bytes]:
    """The text without the middle of very long strings, which ijson would hold whole."""
    rest, in_string = "", False
    with file.open_text() as text:
        while more := text.read(_CHUNK):
            chunk = rest + more
            for spelled, simpler in _SIMPLER:
                chunk = chunk.replace(spelled, simpler)
            chunk, rest = chunk[: -len("Infinity")], chunk[-len("Infinity") :]
            quotes = chunk.count('"')
            if (quotes or not in_string) and (chunk := chunk.replace("\\", "")):
                yield chunk.encode()
            in_string ^= quotes % 2 == 1
    if rest := rest.replace("\\", ""):
        yield rest.encode()


class _Sampler:
    """Builds the start of each top-level item, so that a huge one cannot hide the keys after it."""

    def __init__(self) -> None:
        self._open: list[Any] = [[]]
        self._kept = [0] * (SAMPLE_DEPTH + 1)
        self._key = ""
        self._skipped_depth = 0

    @property
    def document(self) -> Any:
        return next(iter(self._open[0]), None)

    def add(self, events: list[tuple[str, Any]]) -> None:
        """Empties `events`."""
        for event, value in events:
            if self._skipped_depth:
                if event in _OPENED:
                    self._skipped_depth += 1
                elif event in _CLOSING:
                    self._skipped_depth -= 1
            elif event == "map_key":
                self._key = value[:SAMPLE_CHARACTERS]
            elif event in _CLOSING:
                self._open.pop()
            elif self._has_room():
                self._keep(event, value)
            elif event in _OPENED:
                self._skipped_depth = 1
        events.clear()
        if self._skipped_depth > MAX_DEPTH:
            raise BadInput("the JSON is nested too deeply")

    def _has_room(self) -> bool:
        level = len(self._open) - 1
        return level <= SAMPLE_DEPTH and self._kept[level] < SAMPLE_ITEMS

    def _keep(self, event: str, value: Any) -> None:
        parent, level = self._open[-1], len(self._open) - 1
        self._kept[level] += 1
        if level == 1:
            self._kept[2:] = [0] * (SAMPLE_DEPTH - 1)
        if event in _OPENED:
            self._open.append(value := _OPENED[event]())
        elif event == "string":
            value = value[:SAMPLE_CHARACTERS]
        if isinstance(parent, dict):
            parent[self._key] = value
        else:
            parent.append(value)
