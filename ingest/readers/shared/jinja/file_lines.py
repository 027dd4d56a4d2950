"""The line of a template that wrote each part of its SQL, where the SQL cannot stand on that line.

The later turns of a loop cannot, nor can what follows a long expansion. The template is read as a pattern:
its words match themselves, an expression matches anything, and a block may be left out or repeated.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ingest.readers.shared.memo import remembered

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_TAG = re.compile(r"\{#.*?#\}|\{%[-+]?\s*(?P<block>\w+).*?%\}|(?P<expression>\{\{.*?\}\})", re.S)
_WORD = re.compile(rf"(?P<comment>{_COMMENT})|\w+|\S", re.S)
_LOOP = re.compile(r"\{%[-+]?\s*for\b.*\{%[-+]?\s*endfor\b", re.S)
_ANYTHING, _BLOCK = "\ue002", "\ue003"
# Matching takes time by the SQL's words and the template's expressions.
_MOST_TRIES = 1_000_000

UNKNOWN_LINE = 0


class _Piece(NamedTuple):
    word: str
    line: int
    block: str = ""
    """For a tag, such as `for` or `endif`."""


def file_lines(template: str, sql: str, is_moved: bool, first: int = 1) -> tuple[tuple[int, int, int], ...]:
    """As `Statement.file_lines`. `is_moved` says that the SQL as a whole is not on the template's lines.

    >>> template = "select\\n{% for n in ns %}\\n{{ n }} + a,\\n{% endfor %}\\nb"
    >>> file_lines(template, "select\\n\\n1 + a,\\n2 + a,\\nb", False)
    ((4, 0, 3),)
    """
    if not is_moved and not _LOOP.search(template):
        return ()
    return _matched(template, sql, is_moved, first)


@remembered
def _matched(template: str, sql: str, is_moved: bool, first: int) -> tuple[tuple[int, int, int], ...]:
    loops = _LOOP.search(template)
    words = list(_words(sql))
    origins = _origins(_pieces(template), [word for word, _, _ in words])
    if origins is None:
        ends = [template.count("\n", 0, at) + 1 for at in loops.span()] if loops else [0, 0]
        origins = [UNKNOWN_LINE if is_moved or ends[0] <= at <= ends[1] else at for _, at, _ in words]
    found, last = [], (0, 0)
    for (_, line, before), origin in zip(words, origins, strict=True):
        if origin != (last[1] if last[0] == line else UNKNOWN_LINE if is_moved else line):
            found.append((first + line - 1, before, origin and first + origin - 1))
        last = line, origin
    return tuple(found)


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word outside comments, with its line and how many printing characters that has before it."""
    line, before, position, line_end = 1, 0, 0, -1
    for each in _WORD.finditer(text):
        word, start = each[0], each.start()
        if start > line_end:
            line += text.count("\n", position, start)
            before = len("".join(text[position:start].rpartition("\n")[2].split()))
            line_end = text.find("\n", start) % (len(text) + 1)
        if each.lastgroup:
            word = "".join(word.split())
        else:
            yield word, line, before
        before, position = before + len(word), start


def _pieces(template: str) -> list[_Piece]:
    def stand_in(tag: re.Match[str]) -> str:
        mark = _ANYTHING if tag["expression"] else f"{_BLOCK}{tag['block']} " if tag["block"] else ""
        return mark + "\n" * tag[0].count("\n")

    # A tag in an SQL comment still opens its block, and `cash_{{ unit }}` renders as one word.
    text = re.sub(_COMMENT, _blocks_only, _TAG.sub(stand_in, template), flags=re.S)
    word = rf"{_BLOCK}(\w+)|(\w*(?:{_ANYTHING}\w*)+)|(\w+|\S)"
    return [
        _Piece(_ANYTHING if anything else plain, number, block)
        for number, line in enumerate(text.split("\n"), 1)
        for block, anything, plain in re.findall(word, line)
    ]


def _blocks_only(comment: re.Match[str]) -> str:
    return " ".join(["", *re.findall(rf"{_BLOCK}\w+|\n", comment[0]), ""])


def _ways_on(pieces: list[_Piece]) -> list[list[int]]:
    """For each piece, where rendering may go after it."""
    ways = [[place + 1] for place in range(len(pieces))]
    opened: list[list[int]] = []
    for place, (_, _, block) in enumerate(pieces):
        if block.startswith("end"):
            kinds = [pieces[tags[0]].block for tags in opened]
            # What was opened since, such as a `set` with no body, has no end.
            while block[3:] in kinds and kinds.pop() != block[3:]:
                opened.pop()
            if len(kinds) < len(opened):
                tags = opened.pop()
                for tag in tags:
                    ways[tag] += [later for later in (*tags, place) if later > tag]
                ways[place] += [tags[0]] if block == "endfor" else []
        elif block in ("elif", "else"):
            for tags in [each for each in opened if pieces[each[0]].block in ("if", "for")][-1:]:
                tags.append(place)
        elif block:
            opened.append([place])
    return ways


def _origins(pieces: list[_Piece], words: list[str]) -> list[int] | None:
    """Each word's line, by the reading that leaves the fewest words to expressions. None if none fits."""
    pieces = [_Piece("", 0), *pieces]
    ways, end = _ways_on(pieces), len(pieces)

    @cache
    def following(place: int) -> dict[str, list[int]]:
        """By their word, the pieces that may write the next one. The template's end has no word."""
        found: dict[str, list[int]] = {_ANYTHING: [place]} if pieces[place].word == _ANYTHING else {}
        reached = list(dict.fromkeys(ways[place]))
        for each in reached:
            word = pieces[each].word if each < end else ""
            if each < end and word in ("", _ANYTHING):
                reached += [later for later in ways[each] if later not in reached]
            if word or each == end:
                found.setdefault(word, []).append(each)
        return found

    # Costs count from the least, so they recur: in each turn of a loop, and all through a macro's output.
    costs: list[tuple[tuple[int, int], ...]] = [((0, 0),)]
    numbers = {costs[0]: 0}

    @cache
    def step(number: int, word: str) -> tuple[int, dict[int, tuple[int, int]], int]:
        """The next costs' number, each piece's cost and the piece before it, and the tries that it took."""
        best: dict[int, tuple[int, int]] = {}
        tries = 0
        for place, cost in costs[number]:
            for written, added in ((word, 0), (_ANYTHING, 1)):
                for each in following(place).get(written, ()):
                    tries += 1
                    if each not in best or cost + added < best[each][0]:
                        best[each] = cost + added, place
        least = min(best.values(), default=(0, 0))[0]
        after = tuple([(each, cost - least) for each, (cost, _) in best.items()])
        if numbers.setdefault(after, len(costs)) == len(costs):
            costs.append(after)
        return numbers[after], best, tries

    number, came_from, tries, own = 0, [], 0, {piece.word for piece in pieces}
    for word in words:
        # The words that the template lacks are all alike.
        number, best, more = step(number, word if word in own else " ")
        if (tries := tries + more) > _MOST_TRIES:
            return None
        came_from.append(best)
    final = dict(costs[number])
    last = min((each for each in final if "" in following(each)), key=final.__getitem__, default=None)
    if last is None:
        return None
    lines = []
    for best in reversed(came_from):
        lines.append(pieces[last].line)
        last = best[last][1]
    return lines[::-1]
