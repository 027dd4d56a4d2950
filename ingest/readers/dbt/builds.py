"""Records how each node is known, so that a later input can be told to be an edit, or only to know less."""

import re
from datetime import date, datetime, timedelta

from sqlglot.tokens import Token, TokenType

from graph.core.dbt_builds import DbtNode, Pairs, SqlFrom
from graph.core.digests import digest
from graph.core.facts import Branch, DbtBuild
from ingest.readers.dbt.artifacts import Artifact
from ingest.readers.dbt.declarations import documented_columns
from ingest.readers.dbt.functions import reading_functions
from ingest.readers.dbt.microbatch import batch_filters, is_microbatch
from ingest.readers.dbt.nodes import SEED, SNAPSHOT, Code, Node, Project
from ingest.readers.dbt.queries import QUERIES
from ingest.readers.dbt.snapshots import with_bookkeeping
from ingest.readers.dbt.templates import MacroCalls, has_template, template_of, tests_with_secrets
from ingest.readers.dbt.warehouses import dialect_of
from ingest.readers.shared.memo import remembered
from ingest.readers.shared.sql_tokens import tokens_of

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME = re.compile(
    r"(?<![0-9])(20[0-9]{2})([-/_]?)([01][0-9])\2([0-3][0-9])"
    r"(?:[T _]?[0-9]{2}[:-]?[0-9]{2}(?:[:-]?[0-9]{2}(?:\.[0-9]+)?)?)?(?![0-9])"
)
_CLOCK = re.compile(r"run_started_at|\b(?:now|utcnow|today)\s*\(")
_COMPUTES_TIMES = re.compile(rf"timedelta|\.replace\(\s*(?:day|month)|{QUERIES.pattern}")
_VARIABLE = re.compile(r"\b(?:env_)?var\s*\(")
_COMPARISONS = {"<", "<=", "=", ">=", ">", "<>", "!=", "between", "and", "in"}
_NEAR_THE_RUN = timedelta(days=3)


def build_of(project: Project, manifest: Artifact | None, is_current: bool = True) -> DbtBuild:
    """`is_current` is false for a repo that was edited after its manifest was written."""
    macros = MacroCalls(file for file in project.macros if file.package == project.name)
    packages = MacroCalls(file for file in project.macros if _is_a_package(file.package, project))
    return DbtBuild(
        project=project.name,
        target=project.target.name,
        place=project.target.place,
        manifest=manifest.file.path if manifest else "",
        invocation=manifest.invocation if manifest else "",
        made_at=manifest.made_at if manifest and is_current else None,
        absent_packages=project.absent_packages,
        secret_tests=tuple(sorted(project.secret_tests | tests_with_secrets(project))),
        nodes=tuple(
            _record(node, project, macros, packages, manifest)
            for _, node in sorted(project.nodes.items())
            if not node.stub
        ),
    )


def branch_key(branch: Branch | None) -> str:
    return "incremental" if branch is Branch.INCREMENTAL else "full"


def _is_a_package(name: str, project: Project) -> bool:
    """A manifest also holds the macros of dbt and its adapters, which a repo does not."""
    is_an_adapter = name == f"dbt_{project.target.adapter}" or dialect_of(name.removeprefix("dbt_"))
    return name not in (project.name, "dbt") and not (name.startswith("dbt_") and is_an_adapter)


def _record(
    node: Node, project: Project, macros: MacroCalls, packages: MacroCalls, manifest: Artifact | None
) -> DbtNode:
    written = template_of(node) if has_template(node) else node.checksum
    texts = [written, *macros.reached_from(written)] if node.has_code else []
    # These become part of its SQL, so an edit to one is an edit to it.
    added = [template_of(each) for each in reading_functions(node, project)]
    added += sorted(batch_filters(node, project).values())
    may_add = is_microbatch(node) or project.functions_of(node)
    whole = "\n".join(texts + added)

    def digests(codes: list[Code]) -> Pairs:
        return tuple(
            (branch_key(code.branch), _essence(code.text, whole, project, manifest)) for code in codes
        )

    compiled = [code for code in node.codes if code.compiled]
    shown = {value for value in node.variables.values() if any(value in code.text for code in node.codes)}
    called, template = packages.reached_from(whole), _template(node, texts)
    knows_its_target = project.target.schema and (project.target.name or "target" not in whole)
    verbatim = node.variables and node.verbatim and knows_its_target and not compiled
    return DbtNode(
        id=node.id,
        table=node.table,
        parents=tuple(sorted(node.depends_on)),
        template=template,
        written_in=digest(added) if may_add else "",
        revision=digest([template, added]) if added else template,
        packages=digest(called) if called else "",
        guessed=node.guessed,
        yaml_unread=node.yaml_unread,
        reads_columns=node.reads_columns,
        sql_from=SqlFrom.DBT if compiled else node.sql_from,
        compiled=digests(compiled),
        rendered=digests(node.codes) if verbatim else (),
        variables=tuple((name, digest(value)) for name, value in sorted(node.variables.items())),
        values=tuple(sorted(shown - {""})),
        columns_at=node.columns_at if node.real_columns else None,
        documented=tuple(documented_columns(node)),
    )


def _template(node: Node, texts: list[str]) -> str:
    if node.kind == SEED:
        return digest([node.checksum, str(node.config.get("column_types") or "")])
    if not any(texts):
        # Nothing is known of it but what dbt compiled.
        return digest([code.text for code in node.codes]) if node.codes else ""
    bookkeeping = with_bookkeeping(node, "") if node.kind == SNAPSHOT else ""
    return digest([texts, node.materialized, bookkeeping])


def _essence(sql: str, template: str, project: Project, manifest: Artifact | None) -> str:
    """A digest of the SQL without its layout, and without what differs from one run to the next."""
    ran = manifest.made_at if manifest else None
    any_time = bool(_COMPUTES_TIMES.search(template))

    def time(found: re.Match[str]) -> str:
        return "?" if any_time or (ran and _is_near(found, ran)) else found[0]

    sql = _TIME.sub(time, sql)
    if manifest and manifest.invocation:
        sql = _UUID.sub(lambda found: "?" if found[0] == manifest.invocation else found[0], sql)
    if _CLOCK.search(template):
        sql = re.sub(r"(?<![0-9])[12][0-9]{9}(?:[0-9]{3}|\.[0-9]+)?(?![0-9])", "?", sql)
    return _digest_of_tokens(sql, project.target.dialect, template if QUERIES.search(template) else "")


@remembered
def _digest_of_tokens(sql: str, dialect: str, querying_template: str) -> str:
    tokens = tokens_of(sql, dialect)
    if querying_template:
        tokens = _without_queried_values(tokens, querying_template)
    return digest([each.text if _is_a_string(each) else each.text.lower() for each in tokens] or sql)


def _without_queried_values(tokens: list[Token], template: str) -> list[Token]:
    """A watermark or a list of ids changes with the data. Beside a variable, only a compared value is one."""
    any_value = not _VARIABLE.search(template)
    kept, compared = [], False
    for token in tokens:
        is_a_value = _is_a_string(token) or token.token_type == TokenType.NUMBER
        if is_a_value or token.token_type in (TokenType.COMMA, TokenType.DASH):
            # Edits to the values that are written out show in the template's own digest.
            kept += [] if any_value or compared else [token]
            continue
        kept.append(token)
        if token.token_type != TokenType.L_PAREN:
            compared = token.text.lower() in _COMPARISONS
    return kept


def _is_a_string(token: Token) -> bool:
    return token.token_type.name.endswith("STRING")


def _is_near(found: re.Match[str], ran: datetime) -> bool:
    try:
        return abs(date(int(found[1]), int(found[3]), int(found[4])) - ran.date()) <= _NEAR_THE_RUN
    except ValueError:
        return False
