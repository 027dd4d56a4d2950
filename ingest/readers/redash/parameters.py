"""A query's text with its parameters filled in, as Redash does it: as they are, with no quotes added."""

import re
from collections.abc import Mapping
from typing import Any

from ingest.readers.shared.loose_json import Json, at, json_object, mappings, trimmed
from ingest.readers.shared.tiles import CannotLower

MAX_CHARACTERS = 1_000_000
_TAG = re.compile(r"\{\{\{\s*+([^{}]{1,200})\}\}\}|\{\{\s*+([^{}]{1,200})\}\}")
_MOVING_DATE = "d_"


def chosen_on(widget: Json, dashboard: Json) -> Json:
    """The values that a dashboard gives a widget's parameters, in place of the query's own."""
    shared = {
        trimmed(each.get("name")): each for each in mappings(at(dashboard, "options").get("parameters"))
    }
    chosen = {}
    for name, link in at(widget, "options", "parameterMappings").items():
        kind, target = json_object(link).get("type"), trimmed(json_object(link).get("mapTo"))
        if kind == "static-value":
            chosen[name] = json_object(link).get("value")
        elif kind == "dashboard-level" and target in shared:
            chosen[name] = shared[target].get("value")
    return chosen


def filled(query: Json, chosen: Mapping[str, Any], unread: list[str]) -> str:
    """A parameter with no fixed value stays a placeholder, which the parser takes for a value if it can."""
    declared = {trimmed(each.get("name")): each for each in mappings(at(query, "options").get("parameters"))}
    size = len(query["query"])

    def fill(tag: re.Match[str]) -> str:
        nonlocal size
        written = (tag[1] or tag[2]).strip()
        name, _, part = (written, "", "") if written in declared else written.partition(".")
        parameter = declared.get(name, {})
        value = chosen.get(written, chosen.get(name, parameter.get("value")))
        if trimmed(parameter.get("type")).startswith("date") and trimmed(value).startswith(_MOVING_DATE):
            unread.append(f"The parameter {name} moves with the clock: {value[2:].replace('_', ' ')}.")
        elif result := _written(value.get(part) if isinstance(value, dict) else value, parameter):
            size += len(result)
            if size > MAX_CHARACTERS:
                raise CannotLower(f"its SQL expands to over {MAX_CHARACTERS:,} characters")
            return result
        else:
            unread.append(f"The parameter {name} has no saved value.")
        return "{{ " + re.sub(r"^(?=[^A-Za-z_])|[^A-Za-z0-9_]", "_", written) + " }}"

    return _TAG.sub(fill, query["query"])


def _written(value: Any, parameter: Json) -> str:
    if not isinstance(value, list):
        return trimmed(value)
    form = at(parameter, "multiValuesOptions")
    prefix, suffix = trimmed(form.get("prefix")), trimmed(form.get("suffix"))
    return (trimmed(form.get("separator")) or ",").join(prefix + trimmed(each) + suffix for each in value)
