"""Putting rendered SQL back on the lines that it has in the model's file."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from ingest.readers.shared.sql_tokens import tokens_of

MAX_JOINED_LINE = 400
"""Where a macro or a loop makes more than fits on its lines at this width, reading well matters more."""

_MARK = re.compile("\ue000([0-9]{1,9})\ue001")
_BLANK_LINES = re.compile(r"\n\s*\n")
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.S)
_WORD = re.compile(r"\w+|\S")
# Matching takes time by the product of the two lengths.
_MOST_PAIRS = 1_000_000


def mark(line: int) -> str:
    return f"\ue000{line}\ue001"


def unmarked(marked: str) -> str:
    return _MARK.sub("", marked)


def align(marked: str, dialect: str) -> str:
    """Only the space and the comments between tokens change."""
    parts = _MARK.split(marked)
    sql = "".join(parts[::2])
    offsets, lines = [0], [1]
    offset, line, in_place = 0, 1, True
    for before, number, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        offset, line = offset + len(before), line + before.count("\n")
        offsets.append(offset)
        lines.append(int(number))
        in_place = in_place and (line == lines[-1] or not after.strip())
    if in_place:
        return sql
    spans = [(token.start, token.end + 1) for token in tokens_of(sql, dialect)]
    wanted = [lines[bisect_right(offsets, start) - 1] for start, _ in spans]
    return _lay_out(sql, spans, wanted, join=True) or _lay_out(sql, spans, wanted, join=False) or sql


def placed(template: str, sql: str, dialect: str) -> str:
    """SQL that dbt rendered, on its template's lines if they can be matched; else as it is."""
    bare = _TAG.sub(lambda tag: "?" * tag[0].startswith("{{") + "\n" * tag[0].count("\n"), template)
    written, rendered = _words(bare), _words(sql)
    if len(written) * len(rendered) > _MOST_PAIRS:
        return sql
    pieces, position = [], 0
    for line, offset in _matched(written, rendered):
        pieces += [sql[position:offset], mark(line)]
        position = offset
    aligned = align("".join([*pieces, sql[position:]]), dialect)
    return aligned if keeps_lines(template, aligned) else sql


def _words(text: str) -> list[list[tuple[str, int, int]]]:
    """For each line that has any: each word, with its line and offset."""
    found, offset = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        found.append([(each[0], number, offset + each.start()) for each in _WORD.finditer(line)])
        offset += len(line) + 1
    return list(filter(None, found))


def _matched(
    written: list[list[tuple[str, int, int]]], rendered: list[list[tuple[str, int, int]]]
) -> Iterator[tuple[int, int]]:
    """Template lines with their offsets in the SQL: by whole lines, and between those by words."""
    own_lines, made_lines = (
        [tuple(word for word, _, _ in line) for line in each] for each in (written, rendered)
    )
    for tag, a, a_end, b, b_end in SequenceMatcher(None, own_lines, made_lines, autojunk=False).get_opcodes():
        own = [word for line in written[a:a_end] for word in line]
        made = [word for line in rendered[b:b_end] for word in line]
        if tag == "equal":
            yield from ((one[1], other[2]) for one, other in zip(own, made, strict=True))
        elif len(own) * len(made) <= _MOST_PAIRS:
            words = SequenceMatcher(None, [e[0] for e in own], [e[0] for e in made], autojunk=False)
            for kind, c, c_end, d, _ in words.get_opcodes():
                count = {"equal": c_end - c, "replace": 1}.get(kind, 0)
                yield from ((own[c + n][1], made[d + n][2]) for n in range(count))


def keeps_lines(template: str, sql: str) -> bool:
    """Whether each line that came through unchanged is where the template has it."""
    written, rendered = ([line.strip() for line in text.rstrip().split("\n")] for text in (template, sql))
    once = {line for line, count in Counter(written).items() if count == 1 and any(map(str.isalpha, line))}
    return len(rendered) <= len(written) and all(
        line == there or line not in once for line, there in zip(rendered, written, strict=False)
    )


def _lay_out(sql: str, spans: list[tuple[int, int]], wanted: list[int], join: bool) -> str | None:
    """None where joining lines would make one too long."""
    out = []
    line, width, joined, position = 1, 0, False, 0
    last = max(wanted, default=0)
    for (start, end), goal in zip(spans, wanted, strict=True):
        if start < position:
            return None
        piece = sql[position:end]
        if goal > line or "\n" in piece:
            gap = sql[position:start]
            breaks, room = gap.count("\n"), max(goal - line, 0)
            if breaks < room and (gap or not position or sql[start - 1] in ",(" or sql[start] in ",)"):
                gap = "\n" * (room - breaks) + gap if not position else _padded(gap, room - breaks)
            elif breaks > room and join and (goal < last or room or not position):
                indent = gap.rpartition("\n")[2]
                gap = "\n" * room + (indent if indent.isspace() else "") if room or not position else " "
                joined = joined or not room
            elif breaks > room:
                gap = _BLANK_LINES.sub("\n", gap)
            piece = gap + sql[start:end]
        if "\n" in piece:
            line, width, joined = line + piece.count("\n"), len(piece.rpartition("\n")[2]), False
        else:
            width += len(piece)
        if joined and width > MAX_JOINED_LINE:
            return None
        out.append(piece)
        position = end
    return "".join(out) + sql[position:].rstrip() if out else None


def _padded(gap: str, missing: int) -> str:
    before, newline, indent = gap.rpartition("\n")
    return before + "\n" * missing + newline + indent
