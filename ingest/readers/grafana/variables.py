"""A dashboard's variables, with the values that it was saved with."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ingest.readers.shared.loose_json import Json, at, mappings, non_blank, trimmed

_ALL = "$__all"
_JOINED = {"csv": ",", "raw": ",", "text": " + ", "pipe": "|", "regex": "|"}


@dataclass(frozen=True)
class Variable:
    values: tuple[str, ...] = ()
    """Empty where only the running dashboard knows them."""
    quoted: bool = False
    """The SQL data sources quote a variable that can have several values."""
    is_all: bool = False
    verbatim: bool = False

    def formatted(self, form: str) -> str:
        if self.verbatim or form in _JOINED:
            return _JOINED.get(form, ",").join(self.values)
        if form == "doublequote":
            return ",".join('"' + each.replace('"', '""') + '"' for each in self.values)
        mark = "'" if self.quoted or form in ("sqlstring", "singlequote") else ""
        return ",".join(mark + each.replace("'", "''") + mark for each in self.values)


def variables_of(
    declared: Sequence[Json], inputs: Sequence[Json], given: Mapping[str, str]
) -> dict[str, Variable]:
    """The user's values go before the saved ones."""
    variables = {
        trimmed(each.get("name")): Variable((trimmed(each.get("value")),), verbatim=True)
        for each in inputs
        if each.get("type") == "constant"
    }
    for each in declared:
        name, several = trimmed(each.get("name")), bool(each.get("multi") or each.get("includeAll"))
        if name in given:
            variables[name] = Variable(tuple(given[name].split(",") if several else [given[name]]), several)
        else:
            variables[name] = _saved(each, several)
    return variables


def _saved(variable: Json, several: bool) -> Variable:
    kind = variable.get("type")
    chosen = tuple(map(trimmed, non_blank(at(variable, "current").get("value"))))
    options = _options(variable)
    if kind in ("constant", "textbox", "text"):
        written = (trimmed(variable.get("query")),)
        return Variable(written if kind == "constant" and written[0] else chosen or written)
    if _ALL in chosen or (not chosen and variable.get("includeAll")):
        if custom := trimmed(variable.get("allValue")):
            return Variable((custom,), is_all=True, verbatim=True)
        return Variable(options, several, is_all=True)
    if kind == "interval" and "auto" in "".join(chosen):
        return Variable(("$__interval",))
    return Variable(chosen or options[:1], several)


def _options(variable: Json) -> tuple[str, ...]:
    """What a query returned when the dashboard was saved is no guide to what it returns now."""
    if variable.get("type") not in ("custom", "interval"):
        return ()
    saved = [trimmed(each.get("value")) for each in mappings(variable.get("options"))]
    written = [
        each.rpartition(" : ")[2].strip() for each in re.split(r"(?<!\\),", trimmed(variable.get("query")))
    ]
    return tuple(each.replace("\\,", ",") for each in saved or written if each not in (_ALL, ""))
