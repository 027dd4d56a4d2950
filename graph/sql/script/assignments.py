"""The statements that give variables their values, in each dialect's spelling."""

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.script import dynamic, statements
from graph.sql.script.lexing import Lexer, Unparsed
from graph.sql.script.tokens import (
    WRITE_VERBS,
    Run,
    comma_separated,
    find,
    group_end,
    is_name,
    name_end,
    name_parts,
    starts_query,
    word,
    words,
)
from graph.sql.script.variables import Value, Variables, item_of, unknown

_ASSIGNS = ("=", ":=", "DEFAULT")
_MAKES_TABLE = words("TEMP TEMPORARY TABLE UNLOGGED #")


class Assignments:
    """Reads one statement into the variables in scope."""

    def __init__(self, variables: Variables, lexer: Lexer, start: int, *, conditional: bool) -> None:
        self._variables = variables
        self._lexer = lexer
        self._start = start
        self._conditional = conditional

    def declare(self, run: Run) -> None:
        while word(run, 0) in ("OR", "REPLACE", "VARIABLE", "VAR") and len(run) > 2:
            run = run[1:]
        first = word(run, 0)
        if first in ("TYPE", "SUBTYPE", "PRAGMA") or not run:
            return
        if find(run[:6], "CURSOR") < len(run[:6]):
            self._cursor(run[first == "CURSOR" :], run[find(run, "FOR", "IS") + 1 :])
            return
        for piece in comma_separated(run):
            self._set(_variable(piece, 0), piece[find(piece, *_ASSIGNS) + 1 :])

    def loop(self, run: Run) -> None:
        at = find(run, "IN", "AS")
        source = run[at + 1 :]
        cursor = self._variables.cursors.get(_variable(source, 0))
        query = cursor[1] if cursor else self._query(source)
        if query is None and word(source, 0) == "EXECUTE":
            query = exp.Select(expressions=[unknown("the loop runs over dynamic SQL")])
        self._fill(comma_separated(run[:at]), query, are_rows=True)

    def read(self, run: Run, *, in_block: bool) -> bool:
        """Whether the statement did no more than set variables."""
        first = word(run, 0)
        if first == "LET":
            self.declare(run[1:])
        elif first == "SET":
            self._set_statement(run[1 + (word(run, 1) in ("VAR", "VARIABLE")) :])
        elif first == "OPEN":
            self._cursor(run[1:], run[find(run, "FOR") + 1 :])
        elif first == "FETCH":
            into = find(run, "INTO", "BULK COLLECT INTO")
            cursor = self._variables.cursors.get(run[into - 1].text.lower())
            self._fill(comma_separated(run[into + 1 : find(run, "LIMIT")]), cursor[1] if cursor else None)
        elif first in ("SELECT", "WITH"):
            return self._select(run, in_block)
        elif in_block and first in WRITE_VERBS:
            into = find(run, "INTO", "BULK COLLECT INTO", start=find(run, "RETURNING"))
            self._fill(comma_separated(run[into + 1 :]), None)
            return False
        elif in_block and first not in ("CREATE", "ALTER"):
            at = find(run[:12], ":=", "=")
            is_assignment = word(run, at) == ":=" or (word(run, at) == "=" and at == name_end(run, 0))
            if is_assignment and at == name_end(run, 0):
                self._set(_variable(run, 0), run[at + 1 :])
            return is_assignment
        else:
            return False
        return True

    def _set_statement(self, run: Run) -> None:
        for piece in comma_separated(run):
            at = find(piece, *_ASSIGNS)
            value = piece[at + 1 :]
            if word(piece, 0) == "(":
                self._fill(comma_separated(piece[1 : group_end(piece, 0) - 1]), self._query(value))
                continue
            name = _variable(piece, 0)
            if word(piece, at - 1) == "+":
                value = piece[:at] + value
            if traits(self._lexer.dialect).dollar_variables and name:
                self._set("$" + name, value)
            elif name.startswith("@") or name in self._variables.values:
                self._set(name, value)

    def _select(self, run: Run, in_block: bool) -> bool:
        rules = traits(self._lexer.dialect)
        if (rules.select_assigns_with_equals or rules.user_variables) and self._select_assigning(run):
            return True
        if rules.select_assigns_with_equals or not (
            in_block or rules.user_variables or rules.select_into_always_assigns
        ):
            return False
        into = find(run, "INTO", "BULK COLLECT INTO")
        if into == len(run) or find(run, "INSERT", "MERGE") < into or word(run, into + 1) in _MAKES_TABLE:
            return False
        at = first = into + 1 + (word(run, into + 1) == "STRICT")
        while at < len(run):
            at = max(name_end(run, at + (word(run, at) == ":")), at + 1)
            if word(run, at) != ",":
                break
            at += 1
        targets = comma_separated(run[first:at])
        is_declared = targets and _variable(targets[0], 0) in self._variables.values
        if rules.select_into_table_in_blocks and not (is_declared or word(run, first) in (":", "@")):
            return False
        if word(run, first) not in ("OUTFILE", "DUMPFILE"):
            self._fill(targets, self._query(run[:into] + run[at:]))
        return True

    def _select_assigning(self, run: Run) -> bool:
        """`SELECT @total = sum(amount) FROM ...`"""
        at = find(run, "SELECT") + 1
        if word(run, at) == "TOP":
            at = group_end(run, at + 1) if word(run, at + 1) == "(" else at + 2
        at += word(run, at) == "DISTINCT"
        sign = ("=", "+") if traits(self._lexer.dialect).select_assigns_with_equals else (":=",)
        if word(run, at) != "@" or word(run, at + 2) not in sign:
            return False
        end = find(run, "FROM", start=at)
        items = comma_separated(run[at:end])
        if not all(word(item, 0) == "@" and "=" in word(item, 2) + word(item, 3) for item in items):
            return False
        if end == len(run):
            self._set_statement(run[at:])
            return True
        if traits(self._lexer.dialect).user_variables and find(run, "INSERT") < at:
            return False
        values = [item[find(item, *_ASSIGNS) + 1 :] for item in items]
        listed = [token for value in values for token in (*self._lexer.made(",", run[at]), *value)]
        query = self._query(run[:at] + listed[1:] + run[end:])
        for position, (item, value) in enumerate(zip(items, values, strict=True)):
            held = self._text_value(value)
            held.is_constant = False
            held.queries = [
                item_of(query, position) if query else unknown("a variable's query does not parse")
            ]
            self._variables.assign(_variable(item, 0), held, conditional=self._conditional)
        return True

    def _cursor(self, named: Run, source: Run) -> None:
        if query := self._query(source):
            self._variables.cursors[_variable(named, 0)] = (self._start, query)

    def _fill(self, targets: list[Run], query: exp.Query | None, *, are_rows: bool = False) -> None:
        for position, target in enumerate(targets):
            name = _variable(target, 0)
            if not name:
                continue
            if query is not None and len(targets) == 1:
                self._variables.records[name] = (self._start, query)
            if query is not None:
                queries = [item_of(query, position)] if query.find(exp.Table, exp.Anonymous) else []
            else:
                queries = [] if are_rows else [unknown(f"what fills the variable {name} could not be read")]
            self._variables.assign(name, Value(self._start, queries), conditional=self._conditional)

    def _set(self, name: str, value: Run) -> None:
        if not name:
            return
        held = self._text_value(value)
        names = {token.text.lower() for token in value}
        known = self._variables
        is_derived = any(
            each in known.records
            or any(known.values.get(sigil + each, held).queries for sigil in ("", "@", "$"))
            for each in names
        )
        if is_derived or "select" in names:
            query = self._query(self._lexer.made("SELECT", value[0]) + value)
            if query is None or not query.selects:
                held.queries = [unknown(f"what fills the variable {name} could not be read")]
            elif query.find(exp.Table, exp.Anonymous):
                if (inner := query.selects[0].unnest()).args.get("kind") == "STRUCT" and isinstance(
                    inner, exp.Query
                ):
                    known.records[name] = (self._start, inner)
                held.queries = [item_of(query, 0) if query.args.get("from_") else query.selects[0].unalias()]
        known.assign(name, held, conditional=self._conditional)

    def _text_value(self, value: Run) -> Value:
        text, is_constant, line = dynamic.text_of(value, self._variables)
        return Value(self._start, text=text, is_constant=is_constant, line=line)

    def _query(self, run: Run) -> exp.Query | None:
        if not starts_query(run, 0):
            return None
        try:
            trees = statements.trees(run, self._lexer)
        except Unparsed:
            return exp.Select(expressions=[unknown("a variable's query does not parse")])
        tree = self._variables.substitute(trees[0]).unnest()
        return tree if isinstance(tree, exp.Query) else None


def _variable(run: Run, at: int) -> str:
    at += word(run, at) == ":"
    if word(run, at) == "@":
        return "@" + run[at + 1].text.lower() if word(run, at + 1) not in ("", "@") else ""
    return ".".join(name_parts(run[at : name_end(run, at)])) if at < len(run) and is_name(run[at]) else ""
