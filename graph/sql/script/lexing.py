"""Text to tokens and tokens to trees, through sqlglot."""

import logging
import re
from bisect import bisect_right
from functools import cache, cached_property

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, Tokenizer, TokenType

from graph.core.names import composed
from graph.sql.dialects import traits
from graph.sql.faults import MACHINE_FAULTS
from graph.sql.script import limits
from graph.sql.script.arguments import with_arguments_kept
from graph.sql.script.tokens import Run, like

# sqlglot warns of every statement that it gives up on; those come back from here as errors.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

UNCLOSED = TokenType.BREAK
_MAX_RESTARTS = 20
_INTERNALS = re.compile(r"<Token token_type: [^,]*, text: (.*?), line: .*>|<class '[\w.]*?(\w+)'>", re.S)


class Unparsed(Exception):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.message = message
        self.line = line


class TooNested(Unparsed):
    """Parsing a simpler form of the statement would cost as much, and fail too."""


class UnknownForm(Unparsed):
    """sqlglot kept the statement as an opaque command, and so names no fault in it."""


class Lexer:
    """One text in one dialect. Tokens' lines and offsets are those of the whole text."""

    def __init__(self, text: str, dialect: str, first_line: int = 1) -> None:
        self.text = text
        self.dialect = dialect
        self.first_line = first_line
        self._tokenizer: Tokenizer = _engine(dialect).tokenizer()
        # sqlglot would swallow all that follows EXECUTE, BEGIN or RENAME into a single token.
        self._core = self._tokenizer._core
        self._core.commands = set()
        # Athena's own parser only chooses between Trino's and Hive's, and passes on no limits.
        names = traits(dialect).parsers or (dialect,)
        self._parsers = [_engine(name).parser() for name in names]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer("\n", self.text)]

    def line_at(self, offset: int) -> int:
        return self.first_line + bisect_right(self._line_starts, offset)

    def tokenize(self, text: str, start: int = 0, end: int | None = None) -> Run:
        """Tokens of a stretch of `text`, which is this lexer's text with parts blanked out.

        A quote that is never closed becomes a token of the kind UNCLOSED, and tokenizing goes on after it.
        """
        end = len(text) if end is None else end
        tokens: Run = []
        for _ in range(_MAX_RESTARTS):
            try:
                return tokens + self._placed(self._core.tokenize(text[start:end]), start, text)
            except TokenError:
                sound = self._placed(self._core.tokens, start, text)
                start += self._core._start
            # One missing quote turns the rest inside out, so the fault may lie well before the end.
            culprit = next((at for at, token in enumerate(sound) if _runs_on(token, text)), len(sound))
            start = sound[culprit].start if culprit < len(sound) else start
            tokens += (*sound[:culprit], Token(UNCLOSED, "", self.line_at(start), 1, start, start))
            start += 2 if text[start].isalpha() else 1
        tokens[-1].end = end - 1
        return tokens

    def _placed(self, tokens: Run, offset: int, text: str) -> Run:
        if offset or self.first_line > 1 or text is not self.text:
            for token in tokens:
                token.start += offset
                token.end += offset
                token.line = self.line_at(token.end)
        if not text.isascii():
            # Only names: a literal must still equal the data that it was written for.
            for token in tokens:
                if token.token_type in (TokenType.VAR, TokenType.IDENTIFIER):
                    token.text = composed(token.text)
        return tokens

    def made(self, sql: str, place: Token) -> Run:
        """Tokens for SQL of our own, standing where `place` does."""
        return [like(place, token.token_type, token.text) for token in self._core.tokenize(sql)]

    def parse(self, run: Run) -> exp.Expr:
        for parser in self._parsers:
            parser.max_nodes = limits.parsing_steps(len(run))
            try:
                tree = parser.parse(with_arguments_kept(run, parser.dialect), self.text)[0]
            except ParseError as error:
                failure = _explained(error, run)
            except RecursionError:
                failure = TooNested("the statement is nested too deeply to parse", run[0].line)
            except MACHINE_FAULTS:
                raise
            except Exception:  # Odd input trips sqlglot's builders with IndexError and the like.
                failure = Unparsed("does not parse", run[0].line)
            else:
                if tree is not None and not isinstance(tree, exp.Command):
                    return tree
                start = " ".join(token.text for token in run[:2]).upper()
                failure = UnknownForm(f"does not parse: this form of {start} is not understood", run[0].line)
        raise failure


@cache
def _engine(dialect: str) -> Dialect:
    return Dialect.get_or_raise(dialect)


def _runs_on(token: Token, text: str) -> bool:
    """Whether a quoted token holds a statement's end, and closes where another quote seems to open."""
    if ";" not in token.text or text[token.end] not in "'\"`":
        return False
    return text[token.end + 1 : token.end + 2] not in " \n;,)|+"


def _explained(error: ParseError, run: Run) -> Unparsed:
    detail = error.errors[0] if error.errors else {}
    cause = detail.get("description") or ""
    line = detail.get("line") or run[0].line
    if cause.startswith("Maximum number of AST nodes"):
        return TooNested("the statement is nested in a way that takes too long to parse", run[0].line)
    if cause.startswith("Required keyword"):
        cause = "something is missing"
    elif cause.startswith("Invalid expression"):
        cause = "unexpected text"
    cause = _INTERNALS.sub(lambda match: match[1] or match[2] or "", cause).removesuffix(" but got SENTINEL")
    near = " ".join((detail.get("highlight") or "").split())[:40]
    # A string may be a credential, which nothing in the message would give away.
    where = f' near "{near}"' if near and not re.search(r"['\"]|\$\$", near) else ""
    cause = re.sub(r" but got .*", "", cause, flags=re.S)
    return Unparsed(f"does not parse{where}: {cause[:1].lower()}{cause[1:120]}".removesuffix(": "), line)
