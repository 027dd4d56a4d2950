"""A panel's SQL with its variables and macros filled in. The rest stays as its author wrote it."""

import re
from collections.abc import Mapping

from graph.core.sql_types import UNKNOWN_FUNCTION
from graph.sql import unset_filter
from ingest.readers.grafana.macros import TimeMacros
from ingest.readers.grafana.variables import Variable
from ingest.readers.shared.loose_json import Json, trimmed
from ingest.readers.shared.sql_text import value_sql
from ingest.readers.shared.tiles import CannotLower

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 10
MAX_REFERENCES = 10_000

_NAMED = r"\$(?P<bare>[A-Za-z_]\w*)|\$\{(?P<braced>[\w.]+)(?::(?P<form>[^{}]{0,100}))?\}"
_REFERENCE = re.compile(_NAMED + r"|\[\[(?P<old>\w+)(?::(?P<old_form>\w+))?\]\]")
_MEMBERSHIP = re.compile(
    r"""(\b(?:where|and|or|on|when|having)\s++)([\w."`]++\s++in\s*+\(\s*+\$\{?(\w++)(?::\w++)?\}?\s*+\))""",
    re.IGNORECASE,
)
# Grafana writes a bound as a string, so a type may stand ahead of it.
_TYPED_BOUND = re.compile(
    r"\b(date|timestamptz|timestamp(?:\s++with(?:out)?\s++time\s++zone)?)\s++(\$__time(?:From|To)\(\))",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"'[^']*+'|[(),]")
# Grafana picks these from the panel's width, the time range and who is looking.
_OPEN_VALUES = {
    "interval": "1m",
    "interval_ms": "60000",
    "interval_s": "60",
    "range": "6h",
    "range_s": "21600",
}
# The Altinity plugin's macros, which take their columns from the query's settings.
_ALTINITY = {
    "timeFilter": "$__timeFilter({time})",
    "timeFilterMs": "$__timeFilter({time})",
    "timeSeries": "$__timeInterval({time})",
    "timeSeriesMs": "$__timeInterval({time})",
    "dateTimeCol": "{time}",
    "table": "{table}",
    "from": "$__unixEpochFrom()",
    "to": "$__unixEpochTo()",
    "interval": "$__interval_s",
}


class Interpolation:
    def __init__(
        self, variables: Mapping[str, Variable], time: TimeMacros, target: Json, dialect: str
    ) -> None:
        self._variables = variables
        self._time = time
        self._target = target
        self._dialect = dialect
        self._references = self._size = 0
        self.unread = time.unread
        self.unsaved: set[str] = set()

    def sql(self, written: str) -> str:
        written = _TYPED_BOUND.sub(r"CAST(\2 AS \1)", written)
        return self._filled(_MEMBERSHIP.sub(self._membership, written), 0)

    def _membership(self, found: re.Match[str]) -> str:
        variable = self._variables.get(found[3])
        return (
            found[1] + unset_filter(found[2])
            if variable and variable.is_all and not variable.values
            else found[0]
        )

    def _filled(self, written: str, depth: int) -> str:
        self._size += len(written)
        if depth > MAX_DEPTH:
            raise CannotLower(f"its variables and macros nest over {MAX_DEPTH} deep, or hold themselves")
        if self._size > MAX_CHARACTERS:
            raise CannotLower(f"its SQL expands to over {MAX_CHARACTERS:,} characters")
        pieces, position = [], 0
        while found := _REFERENCE.search(written, position):
            self._references += 1
            if self._references > MAX_REFERENCES:
                raise CannotLower(f"its SQL expands to over {MAX_REFERENCES:,} variables and macros")
            name = found["bare"] or found["braced"] or found["old"]
            pieces.append(written[position : found.start()])
            position = found.end()
            if name in self._variables:
                pieces.append(self._variable(name, found["form"] or found["old_form"] or "", depth))
            elif (
                "--" in written[written.rfind("\n", 0, found.start()) + 1 : found.start()].rpartition("'")[2]
            ):
                pieces.append(found[0])
            elif name.startswith("__"):
                arguments, position = _arguments(written, position) if found["bare"] else ([], position)
                pieces.append(self._macro(name[2:], found["form"] or "", arguments, depth))
            elif name in _ALTINITY and "dateTimeColDataType" in self._target:
                table = ".".join(
                    filter(None, (trimmed(self._target.get(key)) for key in ("database", "table")))
                )
                spelled = _ALTINITY[name].format(
                    time=trimmed(self._target["dateTimeColDataType"]), table=table
                )
                pieces.append(self._filled(spelled, depth + 1))
            else:
                pieces.append(found[0])
        return "".join([*pieces, written[position:]])

    def _variable(self, name: str, form: str, depth: int) -> str:
        variable = self._variables[name]
        if variable.values:
            return self._filled(variable.formatted(form), depth + 1)
        if not variable.is_all:
            self.unsaved.add(name)
        state = "is set to All, whose values only Grafana knows" if variable.is_all else "has no saved value"
        self.unread.append(f"The variable {name} {state}.")
        # The parser takes a placeholder for a value where it plainly is one; elsewhere it is a blind spot.
        return f"${{{name}}}"

    def _macro(self, name: str, form: str, written: list[str], depth: int) -> str:
        if name == "conditionalAll" and len(written) == 2:
            named = _REFERENCE.search(written[1])
            variable = self._variables.get(named["bare"] or named["braced"] or "") if named else None
            condition = self._filled(written[0], depth + 1)
            return (
                unset_filter(condition)
                if variable and (variable.is_all or not any(variable.values))
                else condition
            )
        arguments = [self._filled(each, depth + 1) for each in written]
        if name in ("from", "to") and form == "date:seconds":
            name, form = f"unixEpoch{name}", ""
        if name in ("table", "column") and trimmed(self._target.get(name)):
            return trimmed(self._target[name])
        if name in _OPEN_VALUES or name.startswith(("user.", "org", "dashboard", "timezone")) or form:
            self.unread.append(f"$__{name} is only known when the panel is shown.")
            return _OPEN_VALUES.get(name, f"${{__{name}}}")
        if (sql := self._time.expand(name, arguments)) is not None:
            return sql
        if arguments:
            self.unread.append(f"The macro $__{name} is not known; it is taken to read only its arguments.")
            return f"grafana_{name}({', '.join(arguments)})"
        return f"{UNKNOWN_FUNCTION}({value_sql(f'the macro __{name} is not known', self._dialect)})"


def titled(title: str, variables: Mapping[str, Variable]) -> str:
    """A title, with each variable that has just one value filled in."""

    def shown(found: re.Match[str]) -> str:
        variable = variables.get(found["bare"] or found["braced"] or found["old"])
        is_single = variable and len(variable.values) == 1 and not (variable.quoted or variable.is_all)
        return variable.values[0][:200] if variable and is_single else found[0]

    return _REFERENCE.sub(shown, title[:1000])


def _arguments(written: str, start: int) -> tuple[list[str], int]:
    """A macro's arguments, and where its call ends."""
    if not written.startswith("(", start):
        return [], start
    arguments, depth, first = [], 0, start + 1
    for mark in _BRACKETS.finditer(written, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            arguments.append(written[first : mark.start()].strip())
            first = mark.end()
        if depth == 0:
            return [each for each in arguments if each], mark.end()
    raise CannotLower("a macro's bracket is never closed")
