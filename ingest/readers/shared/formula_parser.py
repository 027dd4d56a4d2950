"""The base of the parsers of DAX, M and Tableau's formulas: tokens, operator precedence and errors."""

import re
from collections.abc import Callable, Mapping
from typing import Generic, NamedTuple, TypeVar

MAX_NESTING = 100
END = "end"

Tree = TypeVar("Tree")


class BadFormula(ValueError):
    """A formula does not parse. The message says where."""


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Wording(NamedTuple):
    """A language's error messages. They are stored with a tile, so a change shows in its facts."""

    trailing: str = "unexpected text"
    expected: str = "expected {word}"
    open_list: str = "expected {word}"
    too_deep: str = f"nested over {MAX_NESTING} deep"


class Parser(Generic[Tree]):
    """Precedence climbing. `pattern` has a named group for each kind of token, of which `skip` is dropped."""

    pattern: re.Pattern[str]
    precedence: Mapping[str, int]
    wording = Wording()

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[Token] = []
        self.position = 0
        self._depth = 0
        start = 0
        while start < len(text):
            found = self.pattern.match(text, start)
            if not found:
                raise self.error("a stray character or an open quote", Token("string", "", start))
            if found.lastgroup != "skip":
                self.tokens.append(Token(found.lastgroup or "", found[0], start))
            start = found.end()
        self.tokens.append(Token(END, "", len(text)))

    def whole(self) -> Tree:
        tree = self.expression()
        if self.peek().kind != END:
            raise self._worded(self.wording.trailing)
        return tree

    def expression(self, floor: int = 0) -> Tree:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(self.wording.too_deep)
        left = self.operand()
        while (rank := self.precedence.get(self.word(), 0)) > floor:
            left = self.operation(self.word(), left, rank)
        self._depth -= 1
        return left

    def operand(self) -> Tree:
        raise NotImplementedError

    def operation(self, operator: str, left: Tree, rank: int) -> Tree:
        """Reads the operator, which is the next token, and what is to its right."""
        raise NotImplementedError

    def word(self, ahead: int = 0) -> str:
        """The next token, if it could be a keyword or an operator."""
        token = self.peek(ahead)
        return token.text if token.kind in ("word", "symbol") else ""

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def next(self) -> Token:
        token = self.peek()
        if token.kind == END:
            raise self.error("it ends too soon")
        self.position += 1
        return token

    def take(self, word: str) -> bool:
        found = self.word() == word
        if found:
            self.position += 1
        return found

    def expect(self, word: str) -> None:
        if not self.take(word):
            raise self._worded(self.wording.expected, word)

    def listed(self, item: Callable[[], Tree], close: str) -> tuple[Tree, ...]:
        items = []
        if not self.take(close):
            items.append(item())
            while self.take(","):
                items.append(item())
            if not self.take(close):
                raise self._worded(self.wording.open_list, close)
        return tuple(items)

    def error(self, what: str, token: Token | None = None) -> BadFormula:
        """Never quotes a string, which in M may be a secret."""
        token = token or self.peek()
        near = "" if token.kind in ("string", END) else f", near {token.text[:30]}"
        line = self.text.count("\n", 0, token.start) + 1
        return BadFormula(f"{what} on its line {line}{near}")

    def _worded(self, message: str, word: str = "") -> BadFormula:
        return self.error(message.format(word=word, found=self.peek().text[:30] or "the end"))


def unquoted(text: str) -> str:
    """
    >>> unquoted("'It''s'"), unquoted("[a]]b]")
    ("It's", 'a]b')
    """
    return text[1:-1].replace(text[-1] * 2, text[-1])
