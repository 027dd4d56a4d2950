"""Statements that move rows between tables and files, which sqlglot mostly cannot read."""

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.script import statements
from graph.sql.script.lexing import Lexer, Unparsed
from graph.sql.script.patterns import Shape, pattern
from graph.sql.script.tokens import (
    Run,
    comma_separated,
    group_end,
    is_name,
    name_end,
    starts_query,
    touching,
    word,
)

_VERBS = ("COPY", "UNLOAD", "EXPORT", "INSERT", "SELECT", "WITH", "LOAD", "BULK")
_EXPORTS = tuple(
    pattern(source)
    for source in (
        r"^(?:COPY|UNLOAD) (?P<rows>GROUP|NAME(?: GROUP)?) TO (?P<path>') ",
        r"^COPY INTO (?P<path>.+?) FROM (?P<rows>GROUP|NAME) ",
        r"^EXPORT DATA (?:WITH CONNECTION NAME )?OPTIONS (?P<path>GROUP) AS (?P<rows>.+) $",
        r"^INSERT OVERWRITE (?:LOCAL )?DIRECTORY (?P<path>') .*?(?P<rows>(?:SELECT|WITH) .+) $",
        r"^(?P<rows>(?:SELECT|WITH) .*?) INTO OUTFILE (?P<path>') (?:.*?(?P<rest>FROM .+) $)?",
    )
)
_LOADS = tuple(
    pattern(source)
    for source in (
        r"^LOAD (?:DATA|XML) (?:ANY )*?(?:INFILE|INPATH) (?P<path>') (?:ANY )*?INTO TABLE (?P<table>NAME) "
        r"(?:PARTITION GROUP )?(?:(?:(?!SET )ANY )*?(?P<columns>GROUP) (?:SET (?P<set>.+) )?$)?",
        r"^LOAD DATA (?:INTO|OVERWRITE) (?P<table>NAME) (?:(?P<columns>GROUP) )?"
        r".*FROM FILES (?P<path>GROUP) ",
        r"^BULK INSERT (?P<table>(?:# )*NAME) FROM (?P<path>') ",
    )
)


def transfer(run: Run, lexer: Lexer) -> exp.Expr | None:
    """An Export of a query to a path, or a Copy from paths; None for any other statement. Raises Unparsed."""
    first = word(run, 0)
    if first not in _VERBS or (first == "INSERT" and word(run, 1) != "OVERWRITE"):
        return None
    if first in ("SELECT", "WITH") and not traits(lexer.dialect).select_into_outfile:
        return None
    if (first, word(run, 1)) == ("COPY", "INTO") and word(run, 2) not in ("@", "'"):
        return None
    shape = Shape(run)
    for each in (*_EXPORTS, *_LOADS):
        if match := each.match(shape.text):
            parts = {name: shape.group(match, name) for name in each.groupindex}
            if not (paths := [exp.Literal.string(path) for path in _paths(parts["path"])]):
                return None
            if "rows" in parts:
                return exp.Export(this=_query(parts["rows"] + parts.get("rest", []), lexer), options=paths[0])
            return exp.Copy(this=_target(parts, lexer), kind=True, files=paths)
    return None


def _paths(run: Run) -> list[str]:
    if word(run, 0) == "(":
        options = (each for each in comma_separated(run[1:-1]) if each[0].text.lower() in ("uri", "uris"))
        return [token.text for each in options for at, token in enumerate(each) if word(each, at) == "'"]
    end = next((at for at in range(1, len(run)) if not touching(run[at - 1], run[at])), len(run))
    return ["".join(token.text for token in run[:end])]


def _query(rows: Run, lexer: Lexer) -> exp.Expr:
    if word(rows, 1) == "'" and len(rows) == 3:
        # Redshift takes the query as a string.
        lexer = Lexer(rows[1].text, lexer.dialect, lexer.line_at(rows[1].start))
        rows = lexer.tokenize(lexer.text) or rows
    elif not starts_query(rows, 0):
        end = name_end(rows, 0)
        columns = rows[end + 1 : -1] or lexer.made("*", rows[0])
        rows = lexer.made("SELECT", rows[0]) + columns + lexer.made("FROM", rows[0]) + rows[:end]
    trees = statements.trees(rows, lexer)
    if not trees:
        raise Unparsed("does not parse: what is exported is not a query", rows[0].line)
    return trees[0]


def _target(parts: dict[str, Run], lexer: Lexer) -> exp.Expr:
    table = parts["table"]
    target = lexer.parse(lexer.made("SELECT * FROM", table[0]) + table).args["from_"].this
    listed = parts.get("columns", [])
    entries = comma_separated(listed[1 : group_end(listed, 0) - 1]) + comma_separated(parts.get("set", []))
    # A field that goes into a @variable is no column.
    names = [exp.to_identifier(entry[0].text) for entry in entries if is_name(entry[0])]
    return exp.Schema(this=target, expressions=names) if names else target
