"""One statement's tokens to trees: as it stands if possible, else without what has no bearing on lineage."""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokens import TokenType

from graph.sql.dialects import traits
from graph.sql.script import ddl, limits, rewrites
from graph.sql.script.lexing import UNCLOSED, Lexer, TooNested, UnknownForm, Unparsed
from graph.sql.script.tokens import BEFORE_OPERAND, WRITE_VERBS, Run, find, like, touching, word, words

_PLAIN = WRITE_VERBS | words("SELECT WITH FROM ( VALUES TABLE PIVOT UNPIVOT")
_OTHERS = words("CREATE ALTER DROP TRUNCATE RENAME REPLACE UPSERT EXCHANGE CACHE COPY APPLY")
_NO_BEARING = words(
    "GRANT REVOKE DENY SET UNSET RESET COMMENT COMMIT ROLLBACK START SAVEPOINT SAVE RELEASE ABORT ANALYZE "
    "ANALYSE VACUUM OPTIMIZE REINDEX CLUSTER REFRESH EXPLAIN DESCRIBE DESC SHOW PRAGMA CHECKPOINT LOCK "
    "UNLOCK CALL EXEC EXECUTE PERFORM PRINT RAISE RAISERROR THROW SIGNAL RESIGNAL ASSERT RETURN EXIT LEAVE "
    "ITERATE BREAK CONTINUE GOTO NULL OPEN CLOSE FETCH MOVE DEALLOCATE PREPARE GET PUT LIST LS REMOVE RM "
    "INSTALL LOAD ATTACH DETACH DISCARD LISTEN NOTIFY UNLISTEN DBCC WAITFOR BACKUP RESTORE RECONFIGURE "
    "REVERT KILL FLUSH MSCK ADD UNCACHE CLEAR SYSTEM UNDROP EXPORT UNLOAD IMPORT BULK COLLECT ENABLE "
    "DISABLE PURGE AUDIT NOAUDIT REPAIR CHECK FSCK REORG SUMMARIZE SECURITY REASSIGN PIPE LET FORCE DO USE "
    "AWAIT CANCEL GO WARNINGS QUIT SETUSER"
)
_RELATIONS = words("TABLE VIEW SYNONYM STREAM")
_OTHER_OBJECTS = words(
    "INDEX SCHEMA DATABASE SEQUENCE USER ROLE LOGIN GROUP TYPE DOMAIN EXTENSION FUNCTION PROCEDURE PROC "
    "TRIGGER PACKAGE TASK EVENT PIPE MACRO STAGE WAREHOUSE SECRET POLICY SERVER INTEGRATION FORMAT TAG "
    "SHARE CATALOG TABLESPACE STATISTICS AGGREGATE OPERATOR CAST COLLATION RULE PUBLICATION SUBSCRIPTION "
    "KEY CERTIFICATE CREDENTIAL SOURCE MODEL VOLUME DIRECTORY SESSION SYSTEM PARTITION ASSEMBLY AUDIT "
    "PRIVILEGES LANGUAGE AUTHORIZATION DICTIONARY CONNECTION LOCATION MONITOR ALERT QUEUE SERVICE SEARCH "
    "WRAPPER OWNED PROFILE VARIABLE WIDGET COLLECTION POOL GOVERNOR CONTEXT LIBRARY DEFAULT ACCOUNT "
    "ENDPOINT CONFIGURATION RESOURCE"
)
_MARKS = limits.NESTING | {UNCLOSED}
_STATEMENTS = (exp.Query, exp.DML, exp.DDL, exp.Values, exp.Pivot, exp.MultitableInserts)


def has_bearing(run: Run) -> bool:
    """False for a sound statement that neither defines nor moves data. What is not known has a bearing."""
    first = word(run, 0)
    if run[-1].token_type == UNCLOSED:
        return True
    if first in ("CREATE", "ALTER", "DROP"):
        return _concerns_a_table(run)
    if first in ("EXEC", "EXECUTE"):
        return any(token.text.lower() == "sp_rename" for token in run[:7])
    if first == "COPY":
        # Unloading writes a file: COPY ... TO, or COPY INTO a stage or a URL.
        into_file = word(run, 1) == "INTO" and word(run, 2) in ("@", "'")
        return find(run, "TO") == len(run) and not into_file
    if first == "INSERT":
        return not (word(run, 1) == "OVERWRITE" and "DIRECTORY" in (word(run, 2), word(run, 3)))
    if first == "CACHE":
        return find(run, "SELECT", "AS") < len(run)
    return first != "UPDATE STATISTICS" and first.partition(" ")[0] not in _NO_BEARING


def _concerns_a_table(run: Run) -> bool:
    verb = word(run, 0)
    head = (word(run, at).rpartition(" ")[2] for at in range(1, 16))
    kind = next((each for each in head if each in _RELATIONS or each in _OTHER_OBJECTS), "")
    if kind == "INDEX":
        return verb == "CREATE" and word(run, 1) == "UNIQUE"
    if kind == "SCHEMA":
        return verb == "ALTER" and word(run, 3) == "TRANSFER"
    if kind in ("SYNONYM", "STREAM"):
        return verb == "CREATE"
    is_view_log = (word(run, 3), word(run, 4)) == ("LOG", "ON")
    is_table_function = verb == "DROP" and word(run, 2) == "FUNCTION"
    return kind not in _OTHER_OBJECTS and not is_view_log and not is_table_function


def trees(run: Run, lexer: Lexer) -> list[exp.Expr]:
    """Raises Unparsed. One statement may stand for several, or for none."""
    _check(run)
    first = word(run, 0)
    if first in _PLAIN or (first in ("CREATE", "DROP") and word(run, 1) in ("TABLE", "VIEW")):
        return _parsed(run, lexer)
    if first not in _OTHERS and first not in ("EXEC", "EXECUTE", "SP_RENAME"):
        start = "a string" if first == "'" else f'"{run[0].text[:40]}"'
        raise Unparsed(f"does not parse: no statement begins with {start}", run[0].line)
    return [tree for each in rewrites.equivalents(run, lexer) for tree in _parsed(each, lexer)]


def _check(run: Run) -> None:
    kinds = [kind for token in run if (kind := token.token_type) in _MARKS]
    if UNCLOSED in kinds:
        line = next(token.line for token in run if token.token_type == UNCLOSED)
        raise Unparsed("does not parse: a quote or a comment is never closed", line)
    if refusal := limits.refusal(run, kinds):
        raise Unparsed(refusal, run[0].line)
    if kinds.count(TokenType.L_PAREN) > kinds.count(TokenType.R_PAREN):
        raise Unparsed("does not parse: a bracket is never closed", _unclosed_line(run))
    last = word(run, len(run) - 1)
    if last in BEFORE_OPERAND - {"VALUES", "ON"} or (last in (".", "=") and len(run) > 1):
        raise Unparsed(f"does not parse: the statement breaks off after {last}", run[-1].line)


def _unclosed_line(run: Run) -> int:
    lines = []
    for token in run:
        if token.token_type == TokenType.L_PAREN:
            lines.append(token.line)
        elif token.token_type == TokenType.R_PAREN and lines:
            lines.pop()
    return lines[-1]


def _parsed(run: Run, lexer: Lexer) -> list[exp.Expr]:
    try:
        return [_whole(run, lexer)]
    except Unparsed as error:
        failure = error
    if isinstance(failure, TooNested):
        raise failure
    for attempt in _simpler(run, lexer):
        try:
            return [_whole(each, lexer) for each in attempt]
        except Unparsed as error:
            # With the options out of the way, the fault that is left is the real one.
            failure = failure if isinstance(error, UnknownForm) else error
    if word(run, 0) == "CREATE" and word(run, 1) == "UNIQUE":
        return []
    raise failure


def _simpler(run: Run, lexer: Lexer) -> Iterator[list[Run]]:
    first = word(run, 0)
    if first == "ALTER":
        alters = ddl.bare_alters(run, lexer)
        if alters is not None:
            yield alters
        return
    if first == "COPY":
        source = find(run, "FROM")
        if source + 1 < len(run):
            yield [run[: source + 1] + lexer.made("'file'", run[source])]
        return
    if first == "CREATE" and word(run, 1) == "UNIQUE":
        # A filtered index keeps its WHERE, since it makes no key.
        yield [
            run[: find(run, "INCLUDE", "WITH", "TABLESPACE", "ON", start=find(run, "("))]
            + run[find(run, "WHERE") :]
        ]
        return
    plain = rewrites.without_options(_with_bind_values(run), lexer)
    if plain != run:
        yield [plain]
    if first == "CREATE" and (bare := ddl.bare_create(plain, lexer)):
        yield [bare]


def _with_bind_values(run: Run) -> Run:
    """With a string for each of a driver's `%s`."""
    result: Run = []
    for at, token in enumerate(run):
        if token.text == "s" and word(run, at - 1) == "%" and touching(run[at - 1], token):
            result[-1] = like(token, TokenType.STRING, "%s")
        else:
            result.append(token)
    return result


def _whole(run: Run, lexer: Lexer) -> exp.Expr:
    """sqlglot accepts much that stops short, such as a SELECT of nothing."""
    tree = lexer.parse(run)
    query = tree.expression if isinstance(tree, exp.Create | exp.Insert) else tree
    if (
        isinstance(query, exp.Select)
        and not query.expressions
        and not traits(lexer.dialect).empty_select_list
    ):
        missing = "the SELECT has no columns"
    elif isinstance(tree, exp.Insert) and not any(map(tree.args.get, ("expression", "source", "default"))):
        missing = "" if traits(lexer.dialect).insert_may_omit_rows else "the INSERT has no rows"
    elif isinstance(tree, exp.Update) and not (
        tree.expressions and all(each.find(exp.EQ) for each in tree.expressions)
    ):
        missing = "the UPDATE sets nothing"
    elif isinstance(tree, exp.Merge) and not (tree.args.get("whens") and tree.args["whens"].expressions):
        missing = "the MERGE has no WHEN"
    elif isinstance(tree, exp.Create) and isinstance(query, exp.Column | exp.Alias):
        missing = "what follows AS is not a query"
    elif word(run, 0) in _PLAIN and not isinstance(tree, _STATEMENTS):
        missing = "it is an expression, not a statement"
    else:
        missing = ""
    if missing:
        raise Unparsed(f"does not parse: {missing}", run[-1].line)
    return tree
