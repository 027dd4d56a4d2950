"""What is refused before parsing. Compiled sqlglot recurses on the C stack, where overflow is fatal."""

from collections import Counter
from itertools import accumulate

from sqlglot.tokens import TokenType

from graph.sql.script.tokens import CLOSERS, OPENERS, Run

MAX_SCRIPT_CHARACTERS = 64_000_000
MAX_CODE_CHARACTERS = 8_000_000
"""Of a script, apart from white space and rows of constants."""
MAX_STATEMENT_TOKENS = 500_000
MAX_DEPTH = 100
MAX_CHAIN = 2_000
"""Of clauses that each nest in the one before, such as joins with no ON."""
MAX_NESTED_SCRIPTS = 8
"""Of bodies and dynamic SQL inside one another."""

NESTING = OPENERS | {TokenType.R_PAREN, TokenType.CASE, TokenType.LT}
_GENERIC_TYPES = frozenset({TokenType.ARRAY, TokenType.STRUCT, TokenType.MAP, TokenType.LIST})


def parsing_steps(tokens: int) -> int:
    """Bounds backtracking, which doubles with each level of `date(date(...))` or `array[array[...]]`."""
    return 30_000 + 12 * tokens


def refusal(run: Run, marks: list[TokenType]) -> str:
    """Why a statement is too much to parse; empty if it is not. `marks` are its kinds that are in NESTING."""
    if len(run) > MAX_STATEMENT_TOKENS:
        return f"the statement has {len(run):,} tokens, over the limit of {MAX_STATEMENT_TOKENS:,}"
    if len(marks) - marks.count(TokenType.R_PAREN) > MAX_DEPTH and _may_be_deep(marks) and _too_deep(run):
        return f"the statement is nested more than {MAX_DEPTH} levels deep"
    if len(run) <= MAX_CHAIN:
        return ""
    count = Counter([token.token_type for token in run])
    chains = (
        count[TokenType.JOIN] - count[TokenType.ON] - count[TokenType.USING],
        count[TokenType.FROM] - count[TokenType.SELECT],
        count[TokenType.WITH],
    )
    if max(chains) > MAX_CHAIN:
        return f"the statement chains more than {MAX_CHAIN:,} clauses"
    return ""


def _may_be_deep(marks: list[TokenType]) -> bool:
    """As if only round brackets ever closed, and the other marks counted twice, as a subscript can."""
    opening, closing = TokenType.L_PAREN, TokenType.R_PAREN
    steps = [1 if kind is opening else -1 for kind in marks if kind is opening or kind is closing]
    depths = [0, *accumulate(steps)]
    return max(depths) - min(depths) + 2 * (len(marks) - len(steps)) > MAX_DEPTH


def _too_deep(run: Run) -> bool:
    depth = cases = angles = subscripts = 0
    before = TokenType.SEMICOLON
    for token in run:
        kind = token.token_type
        if kind in OPENERS:
            if kind == TokenType.L_BRACKET:
                subscripts = subscripts + 1 if before == TokenType.R_BRACKET else 0
            depth += 1
        elif kind in CLOSERS:
            depth = max(depth - 1, 0)
        elif kind == TokenType.CASE:
            cases += 1
        elif kind == TokenType.END and cases:
            cases -= 1
        elif kind == TokenType.LT and before in _GENERIC_TYPES:
            angles += 1
        elif kind == TokenType.GT and angles:
            angles -= 1
        if depth + cases + angles + subscripts > MAX_DEPTH:
            return True
        before = kind
    return False
