"""A node's Jinja together with the macros that it calls, and the secrets that it puts into compiled SQL."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sqlglot import TokenType

from ingest.readers.dbt.jinja.blocks import blocks
from ingest.readers.dbt.nodes import MacroFile, Node, Project
from ingest.readers.shared.env_secrets import (
    MASK,
    is_credential_name,
    is_secret_name,
    looks_random,
    without_secrets,
)
from ingest.readers.shared.sql_tokens import Edit, edited, tokens_of

_JINJA = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)", re.S)
_ENV_VAR = re.compile(r"""env_var\s*\(\s*(?:var\s*=\s*)?\\?['"](\w+)""")
_VAR = re.compile(r"""\bvar\s*\(\s*\\?['"](\w+)""")
_PROSE = ("description", "label", "url", "loaded_at_field")
_WORD = re.compile(r"\w+")


def has_template(node: Node) -> bool:
    # Fusion can leave the raw code out.
    return node.raw.strip() not in ("", "--placeholder--")


def template_of(node: Node) -> str:
    # Old manifests keep a snapshot's tags around its code.
    body = next((block.body for block in blocks(node.raw, "snapshot")), node.raw)
    return body.replace("\r\n", "\n").strip()


class MacroCalls:
    """Goes by the words inside Jinja's tags, so it may find a macro that is not called, but misses none."""

    def __init__(self, files: Iterable[MacroFile]) -> None:
        self._sources: dict[str, set[str]] = defaultdict(set)
        for file in files:
            for block in blocks(file.text, "macro"):
                # A model calls `x` to reach `snowflake__x`.
                for name in {block.name, block.name.partition("__")[2]} - {""}:
                    self._sources[name].add(block.source.replace("\r\n", "\n"))
        self._calls: dict[str, set[str]] = {}

    def reached_from(self, template: str) -> list[str]:
        """The text of each macro, in a fixed order."""
        reached: set[str] = set()
        waiting = [template]
        while waiting:
            found = self._called_in(waiting.pop()) - reached
            reached |= found
            waiting += found
        return sorted(reached)

    def _called_in(self, text: str) -> set[str]:
        if text not in self._calls:
            words = set(_WORD.findall(" ".join(_JINJA.findall(text))))
            self._calls[text] = {source for word in words for source in self._sources.get(word, ())}
        return self._calls[text]


def mask_secrets(project: Project, environment: Mapping[str, str]) -> None:
    """Takes out of a manifest's compiled SQL what a variable that holds a secret put there."""
    calls = MacroCalls(project.macros) if any(_reads_a_secret(each.text) for each in project.macros) else None

    def masked(sql: str, template: str) -> str:
        written = "\n".join([template, *(calls.reached_from(template) if calls else ())])
        if _reads_a_secret(written):
            sql = only_what_is_written(sql, written, project.target.dialect)
        return without_secrets(sql, environment)

    for node in (*project.nodes.values(), *project.functions.values()):
        node.codes = [replace(code, text=masked(code.text, node.raw)) for code in node.codes]
        node.tests = [replace(test, sql=masked(test.sql, test.template)) for test in node.tests]
        node.properties = _without_secrets_in_prose(node.properties, environment)
    for exposure in project.exposures:
        exposure.properties = _without_secrets_in_prose(exposure.properties, environment)
    for each in (*project.metrics, *project.semantic_models):
        each.said.update(_without_secrets_in_prose(each.said, environment))


def _without_secrets_in_prose(said: Any, environment: Mapping[str, str], key: str = "") -> Any:
    """dbt renders the YAML too. Names are left alone, since a password may also be a schema's name."""
    if environment and isinstance(said, dict):
        return {name: _without_secrets_in_prose(each, environment, name) for name, each in said.items()}
    if isinstance(said, list):
        return [_without_secrets_in_prose(each, environment, key) for each in said]
    return without_secrets(said, environment) if key in _PROSE and isinstance(said, str) else said


def tests_with_secrets(project: Project) -> set[str]:
    """Their ids. A secret can also reach a test through a macro, or a variable of the project."""
    variables = (pair for each in project.variables.values() for pair in each.items())
    secret = {name for name, value in variables if _reads_a_secret(str(value))}
    calls = MacroCalls(
        project.macros if secret or any(_reads_a_secret(m.text) for m in project.macros) else ()
    )

    def has_one(template: str) -> bool:
        written = "\n".join([template, *calls.reached_from(template)])
        return _reads_a_secret(written) or not secret.isdisjoint(_VAR.findall(written))

    return {test.id for node in project.nodes.values() for test in node.tests if has_one(test.template)}


def _reads_a_secret(template: str) -> bool:
    from_the_environment = any(map(is_secret_name, _ENV_VAR.findall(template)))
    return from_the_environment or any(map(is_credential_name, _VAR.findall(template)))


def only_what_is_written(sql: str, template: str, dialect: str) -> str:
    """Any string, comment or odd word that the template lacks may be the secret."""
    tokens = tokens_of(sql, dialect)
    if not tokens:
        return ""
    words = set(_WORD.findall(template))
    edits: list[Edit] = []
    position = 0
    for token in tokens:
        edits += _comments(sql, position, token.start, template)
        position = token.end + 1
        spelled = sql[token.start : position]
        if token.token_type.name.endswith("STRING"):
            if spelled not in template and f'"{token.text}"' not in template:
                edits.append((token.start, position, f"'{MASK}'" + "\n" * spelled.count("\n")))
        elif token.text not in words and token.token_type == TokenType.NUMBER and len(token.text) > 5:
            edits.append((token.start, position, "0"))
        elif (
            token.text not in words
            and looks_random(token.text)
            and not _is_in_a_path(sql, token.start, position)
        ):
            edits.append((token.start, position, f"'{MASK}'"))
    return edited(sql, edits + _comments(sql, position, len(sql), template))


def _comments(sql: str, start: int, end: int, template: str) -> list[Edit]:
    between = sql[start:end]
    is_written = all(line.strip() in template for line in between.splitlines())
    return [] if is_written else [(start, end, "\n" * between.count("\n") or " ")]


def _is_in_a_path(sql: str, start: int, end: int) -> bool:
    return "." in (sql[start - 1 : start], sql[end : end + 1])
