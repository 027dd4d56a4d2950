"""Filters and sets as conditions."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from xml.etree.ElementTree import Element

from ingest.readers.tableau import formulas, terms
from ingest.readers.tableau.documents import child
from ingest.readers.tableau.terms import Call, Field, Literal, Term, Top, Unread, call, combined, field_at


class Stage(IntEnum):
    """Tableau's order of operations. FIXED, top N and conditions see only the stages before DIMENSION."""

    SOURCE = 0
    CONTEXT = 1
    DIMENSION = 2
    AFTER = 3


@dataclass(frozen=True, eq=False)
class Filter:
    condition: Term
    stage: Stage


def filter_of(element: Element, stage: Stage, subject: Field | None = None) -> Filter:
    """`subject` replaces the filter's own field, where it was set on another data source."""
    own = field_at(element.get("column", ""))
    groups = _Groups(own.source, subject)
    subject = subject or own
    subjects: tuple[Field, ...] = (subject,)
    condition: Term | None
    match element.get("class"), element.find("groupfilter"):
        case "categorical", None:
            condition = call("whole", subject)
        case "categorical", Element() as group:
            condition, subjects = groups.condition(group), groups.levels(group) or subjects
        case "quantitative", _:
            condition = _range(element, subject)
        case "relative-date", _:
            condition = _relative(element, subject)
        case kind, _:
            condition = Unread(f"A filter of the kind {kind!r} is not understood", subjects)
    if stage is Stage.DIMENSION and element.get("context") == "true":
        stage = Stage.CONTEXT
    return Filter(condition or unset(subjects), stage)


def set_of(group: Element) -> Term:
    """Whether a row is in the set. An empty one is filled by a viewer's clicks, so its fields still count."""
    groups, inner = _Groups(""), child(group, "groupfilter")
    condition = groups.condition(inner)
    everything = unset(groups.levels(inner))
    return call("NOT", everything) if condition == terms.FALSE else condition or everything


def unset(subjects: Iterable[Field]) -> Term:
    """Offered to a viewer but not set: it names its fields and keeps every row."""
    return Call("unset", tuple(subjects))


def among(subject: Term, values: Iterable[Literal]) -> Term:
    distinct = dict.fromkeys(values)
    others = [each for each in distinct if each != terms.NULL]
    tests = [call("IN" if others[1:] else "=", subject, *others)] if others else []
    if terms.NULL in distinct:
        tests.append(call("ISNULL", subject))
    return combined("OR", tests or [terms.FALSE])


class _Groups:
    """Nested `groupfilter` elements. None stands for every member."""

    def __init__(self, source: str, subject: Field | None = None) -> None:
        self._source = source
        self._subject = subject

    def levels(self, group: Element) -> tuple[Field, ...]:
        paths = (
            each.get("member" if each.get("function") == "empty-level" else "level")
            for each in group.iter("groupfilter")
        )
        return tuple(dict.fromkeys(self._field(path) for path in dict.fromkeys(paths) if path))

    def condition(self, group: Element) -> Term | None:
        inner = group.findall("groupfilter")
        level = self._field(group.get("level", ""))
        match group.get("function"):
            case "level-members" | None:
                return None
            case "empty-level":
                # Until its first click, an action may show nothing. Nobody asks about that number.
                return None if group.get("ui-action-filter") else terms.FALSE
            case "member":
                return self._any([group])
            case "union":
                return self._any(inner)
            case "crossjoin" | "intersection" | "order":
                return _all(map(self.condition, inner))
            case "except" if inner:
                return _all([self.condition(inner[0]), self._none(inner[1:])])
            case "range":
                return _between(level, group.get("from"), group.get("to"))
            case "reference":
                return self._field(group.get("field", ""))
            case "filter":
                test = call("condition", self._formula(group.get("expression", "")), *self.levels(group))
                return _all([*map(self.condition, inner), test])
            case "end" if (order := group.find(".//groupfilter[@function='order']")) is not None:
                descending = (order.get("direction") == "DESC") == (group.get("end") != "bottom")
                by, count = self._formula(order.get("expression", "")), self._formula(group.get("count", ""))
                return _all([*map(self.condition, inner), Top(self.levels(group), by, count, descending)])
        return Unread(f"The filter step {group.get('function')!r} is not understood", self.levels(group))

    def _field(self, path: str) -> Field:
        return self._subject or self._qualified(path)

    def _qualified(self, path: str) -> Field:
        field = field_at(path)
        return Field(field.name, field.source or self._source)

    def _formula(self, text: str) -> Term:
        return formulas.parse(text, "A filter's formula", self._qualified)

    def _members(self, groups: list[Element]) -> tuple[dict[Field, list[Literal]], list[Element]]:
        members: dict[Field, list[Literal]] = {}
        others = []
        for each in groups:
            if each.get("function") == "member":
                value = terms.value_of(each.get("member", ""))
                members.setdefault(self._field(each.get("level", "")), []).append(value)
            else:
                others.append(each)
        return members, others

    def _any(self, groups: list[Element]) -> Term | None:
        members, others = self._members(groups)
        tests = [*(among(*each) for each in members.items()), *map(self.condition, others)]
        return None if None in tests else combined("OR", [each for each in tests if each] or [terms.FALSE])

    def _none(self, groups: list[Element]) -> Term | None:
        """Rows with no value stay, unless Null itself is excluded."""
        if len(groups) == 1 and groups[0].get("function") == "union":
            groups = groups[0].findall("groupfilter")
        members, others = self._members(groups)
        tests: list[Term] = []
        for level, values in members.items():
            test = call("NOT", among(level, values))
            tests.append(test if terms.NULL in values else call("OR", test, call("ISNULL", level)))
        for each in others:
            found = call("IF", self.condition(each) or terms.TRUE, terms.number(1), terms.number(0))
            tests.append(call("=", found, terms.number(0)))
        return _all(tests)


def _all(tests: Iterable[Term | None]) -> Term | None:
    found = [each for each in tests if each]
    return combined("AND", found) if found else None


def _between(subject: Term, low: str | None, high: str | None) -> Term | None:
    ends = [(sign, terms.value_of(end)) for sign, end in ((">=", low), ("<=", high)) if end]
    test = _all(call(sign, subject, end) for sign, end in ends if end != terms.NULL)
    from_null = any(end == terms.NULL for _, end in ends)
    return call("OR", test, call("ISNULL", subject)) if test and from_null else test


def _range(element: Element, subject: Field) -> Term | None:
    missing = call("ISNULL", subject)
    within = _between(subject, element.findtext("min"), element.findtext("max"))
    match element.get("included-values"):
        case "all":
            return None
        case "null":
            return missing
        case "non-null":
            return call("NOT", missing)
        case "in-range-or-null":
            return within and call("OR", within, missing)
    return within


def _relative(element: Element, subject: Field) -> Term:
    unit = Literal(element.get("period-type-v2") or element.get("period-type", "day"))
    now = terms.value_of(anchor) if (anchor := element.get("anchor")) else call("NOW")

    def start(periods: int) -> Term:
        return call("DATEADD", unit, terms.number(periods), call("DATETRUNC", unit, now))

    try:
        first, last = (int(element.get(key, 0)) for key in ("first-period", "last-period"))
    except ValueError:
        return Unread("A relative date filter is not understood", (subject,))
    end = start(last + 1)
    if last == 0 and element.get("include-future") == "false":
        end = call("DATEADD", Literal("day"), terms.number(1), call("DATE", now))
    test = call("AND", call(">=", subject, start(first)), call("<", subject, end))
    return call("OR", test, call("ISNULL", subject)) if element.get("include-null") == "true" else test
