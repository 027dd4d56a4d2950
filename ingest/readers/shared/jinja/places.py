"""Where in the SQL each marker stands, judged from the tokens around it."""

from dataclasses import dataclass
from enum import Enum, auto

from sqlglot import TokenType
from sqlglot.tokens import Token

from ingest.readers.shared.jinja.unknown import MARKER


class Place(Enum):
    VALUE = auto()
    COLUMNS = auto()
    """A whole select item whose name is not known."""
    MORE_COLUMNS = auto()
    """Select items that bring their own leading comma."""
    EARLIER_COLUMNS = auto()
    """Select items that bring their own trailing comma."""
    TABLE = auto()
    QUERY = auto()
    CONDITION = auto()
    FIRST_CTES = auto()
    CTES = auto()
    TYPE = auto()
    NUMBER = auto()
    UNIT = auto()
    NAME = auto()
    CLAUSE = auto()
    NOTHING = auto()
    """Outside the query, as a macro that only sets config or logs would be."""


@dataclass(frozen=True)
class Site:
    start: int
    end: int
    line: int
    places: tuple[Place, ...]
    """The likeliest first."""
    plain: bool = False
    """It is a lone marker, or `marker as marker`."""
    qualifier: str = ""


@dataclass
class _Level:
    """The state within one pair of parentheses."""

    clause: str = ""
    item: int = 0
    """The first token of the current select item."""
    opener: str = ""


_JOINING = {"select", "from", "join", "on", "with"}
_CLAUSES = {*_JOINING, "where", "group by", "having", "qualify", "order by", "limit"}
_SET_OPERATORS = {"union", "intersect", "except"}
_ENDS_ITEM = {",", ")", "", ";", *_CLAUSES, *_SET_OPERATORS}
_OPERATORS = {*"([,+-*/%=<>", "||", "<=", ">=", "<>", "!=", "=>"}
_LOGIC = {"and", "or", "not", "case", "when", "then", "else", "in", "is", "like", "ilike", "between"}
_BEFORE_VALUE = {*_CLAUSES, *_OPERATORS, *_LOGIC, "distinct", "partition by", "by"}
_LAST_RESORTS = (
    *(Place.VALUE, Place.NUMBER, Place.UNIT, Place.TYPE, Place.QUERY, Place.MORE_COLUMNS),
    *(Place.EARLIER_COLUMNS, Place.NAME, Place.CTES, Place.CLAUSE),
)
_TEXT = {TokenType.STRING, TokenType.RAW_STRING, TokenType.NATIONAL_STRING, TokenType.HEREDOC_STRING}


def find_sites(sql: str, tokens: list[Token]) -> list[Site]:
    return _Finder(sql, tokens).find()


class _Finder:
    def __init__(self, sql: str, tokens: list[Token]) -> None:
        self.sql, self.tokens = sql, tokens
        self.words = [
            "'" if t.token_type in _TEXT else '"' if t.token_type == TokenType.IDENTIFIER else t.text.lower()
            for t in tokens
        ]
        self.sites: list[Site] = []

    def find(self) -> list[Site]:
        levels = [_Level()]
        index = 0
        while index < len(self.tokens):
            word, level = self.words[index], levels[-1]
            if word == "(":
                levels.append(_Level(opener=self.word(index - 1)))
            elif word == ")" and len(levels) > 1:
                levels.pop()
            elif word in _CLAUSES and self.word(index - 1) not in (".", "distinct"):
                # EXTRACT and its like have a FROM of their own.
                level.clause = "value" if word == "from" and level.clause != "select" else word
                level.item = index + 1 + (self.word(index + 1) == "distinct")
            elif word == ",":
                level.item = index + 1
            elif self.marked(index):
                index = self.add_site(index, level)
            index += 1
        return self.sites

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def marked(self, index: int) -> bool:
        return self.word(index) not in ("", "'") and bool(MARKER.search(self.tokens[index].text))

    def add_site(self, index: int, level: _Level) -> int:
        """Takes in the whole dotted name, or the whole select item for an alias. Gives its last token."""
        first = last = index
        while self.word(first - 1) == "." and first >= 2:
            first -= 2
        while self.word(last + 1) == "." and self.word(last + 2):
            last += 2
        before, after = self.word(first - 1), self.word(last + 1)
        plain = bool(MARKER.fullmatch(self.tokens[last].text))
        if level.clause == "select" and before == "as" and level.item < first - 1:
            name = self.tokens[last].text.lower()
            source = self.tokens[level.item : first - 1]
            dotted = len(source) == 1 or (len(source) == 3 and source[1].text == ".")
            plain = plain and dotted and source[-1].text.lower() == name
            places: tuple[Place, ...] = (Place.COLUMNS,)
            first = level.item
        else:
            places = self.places(first, last, level)
            if (
                after == "("
                and places[0] == Place.VALUE
                and self.tokens[last].end + 1 == self.tokens[last + 1].start
            ):
                places = (Place.NAME,)
        start = self.tokens[first].start
        while self.sites and self.sites[-1].end > start:
            self.sites.pop()
        qualifier = self.sql[start : self.tokens[first + 1].end + 1] if self.word(first + 1) == "." else ""
        order = tuple(dict.fromkeys((*places, *_LAST_RESORTS)))
        self.sites.append(
            Site(start, self.tokens[last].end + 1, self.tokens[first].line, order, plain, qualifier)
        )
        return last

    def places(self, first: int, last: int, level: _Level) -> tuple[Place, ...]:
        before, after = self.word(first - 1), self.word(last + 1)
        after_marker = self.marked(first - 1)
        if not level.clause and not level.opener and (not before or after_marker):
            return self.at_the_start(last)
        if before == "::" or (before == "as" and level.opener.endswith("cast")):
            return (Place.TYPE,)
        if before == "as":
            return (Place.NAME,)
        if before in ("limit", "interval", "top", "offset"):
            return (Place.NUMBER,)
        if level.clause in ("from", "join") and before in ("from", "join", ","):
            return (Place.TABLE,)
        if before == "(" and after == ")" and level.opener in ("as", "from", "join", "exists"):
            return (Place.QUERY,)
        if (
            before in _SET_OPERATORS
            or self.word(first - 2) in _SET_OPERATORS
            or (before == "(" and after in _SET_OPERATORS)
        ):
            return (Place.QUERY,)
        if level.clause == "with":
            if before == ")":
                return (Place.QUERY,) if after in ("", ")", ";", *_SET_OPERATORS) else (Place.CLAUSE,)
            return (Place.NAME,) if after == "as" else (Place.CTES,)
        if level.clause == "select":
            return self.in_select_list(first, last, level)
        if before in _BEFORE_VALUE:
            return (Place.VALUE,)
        if level.clause in ("where", "on", "having", "qualify") and after in ("and", "or"):
            return (Place.CONDITION,)
        return (Place.CLAUSE,)

    def at_the_start(self, last: int) -> tuple[Place, ...]:
        after = self.word(last + 1)
        if after == ",":
            return (Place.FIRST_CTES,)
        if after == "select" and self.reads_an_unqualified_table():
            return (Place.FIRST_CTES,)
        if after in ("with", "select", "(") or self.marked(last + 1):
            return (Place.NOTHING,)
        return (Place.QUERY,)

    def reads_an_unqualified_table(self) -> bool:
        """What `ref` and `source` give is qualified, so such a name may be a CTE that a macro defines."""
        return any(
            word in ("from", "join")
            and "(" not in self.words[index + 1 : index + 3]
            and self.word(index + 2) != "."
            for index, word in enumerate(self.words)
        )

    def in_select_list(self, first: int, last: int, level: _Level) -> tuple[Place, ...]:
        before, after = self.word(first - 1), self.word(last + 1)
        ends_item = after in _ENDS_ITEM or self.marked(last + 1)
        if first == level.item:
            if ends_item:
                return (Place.COLUMNS,)
            starts_line = self.tokens[last + 1].line > self.tokens[last].line
            another_item = starts_line and after != "as" and after not in _BEFORE_VALUE
            return (
                (Place.EARLIER_COLUMNS, Place.VALUE) if another_item else (Place.VALUE, Place.EARLIER_COLUMNS)
            )
        if before in _BEFORE_VALUE and not (before == "*" and self.word(first - 2) in (".", ",", "select")):
            return (Place.VALUE,)
        return (Place.MORE_COLUMNS,) if ends_item else (Place.CLAUSE,)
