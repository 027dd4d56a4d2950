"""A document's data sources taken together: fields can cite parameters and other sources."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ingest.readers.tableau import functions
from ingest.readers.tableau.sources import DataSource
from ingest.readers.tableau.terms import (
    PARAMETERS,
    Call,
    Detail,
    Field,
    Literal,
    Term,
    Top,
    Unread,
    field_at,
    inputs_of,
)


class Workbook:
    def __init__(self, top: Element, usual_dialect: str) -> None:
        self.top = top
        self.terms_written = 0
        elements = [top] if top.tag == "datasource" else top.findall("datasources/datasource")
        self.sources = {each.name: each for each in (DataSource(one, usual_dialect) for one in elements)}
        self.sources.setdefault(PARAMETERS, DataSource(Element("datasource", name=PARAMETERS), ""))
        for holder in top.iter("datasource-dependencies"):
            if source := self.sources.get(holder.get("datasource", "")):
                source.learn(holder)

    def home(self, field: Field, source: DataSource) -> DataSource | None:
        """The data source of a field that is cited in `source`."""
        if field.source:
            return self.sources.get(field.source)
        parameters = self.sources[PARAMETERS]
        is_own = field.name in source.columns or field.name in source.stored
        return parameters if not is_own and field.name in parameters.columns else source

    def meaning(self, field: Field, source: DataSource) -> tuple[Term, DataSource]:
        if home := self.home(field, source):
            return home.meaning(field.name), home
        return Unread(f"the workbook has no data source {field.source!r}", gap=True), source

    def caption(self, field: Field, source: DataSource) -> str:
        home = self.home(field, source)
        return home.caption(field.name) if home else field.name

    def terms_in(self, term: Term, source: DataSource) -> Iterator[tuple[Term, DataSource]]:
        """With fields written out, each once. What has a level of detail of its own is not entered."""
        waiting, seen = [(term, source)], set()
        while waiting:
            term, source = waiting.pop()
            yield term, source
            if isinstance(term, Field):
                if (term, source.name) not in seen:
                    seen.add((term, source.name))
                    waiting.append(self.meaning(term, source))
            elif not has_own_detail(term):
                waiting += ((each, source) for each in inputs_of(term))

    def is_aggregate(self, term: Term, source: DataSource) -> bool:
        return any(
            is_summary(each) or (isinstance(each, Call) and functions.is_table_calculation(each.name))
            for each, _ in self.terms_in(term, source)
        )

    def datatype(self, term: Term, source: DataSource) -> str:
        """Enough to tell whether `+` joins text or adds days. Empty where it is not known."""
        match term:
            case Literal():
                return "" if term.kind == "null" else term.kind
            case Field() if home := self.home(term, source):
                pill = home.pill(term.name)
                return home.datatype(pill.field if pill and pill.is_plain else term.name)
            case Detail():
                return self.datatype(term.body, source)
            case Call("IF" | "IIF" | "CASE" as name, args):
                parts = args if name == "IF" else args[1:]
                results = parts if name == "IIF" else (*parts[1::2], *parts[len(parts) // 2 * 2 :])
                return next(filter(None, (self.datatype(each, source) for each in results)), "")
            case Call(name, args) if name in functions.KEEP_TYPE:
                return next(filter(None, (self.datatype(each, source) for each in args)), "")
            case Call(name):
                return functions.RESULT_TYPES.get(name, "")
        return ""

    def links(self, primary: DataSource, secondary: DataSource) -> dict[str, str]:
        """The fields and pills that a blend may match: those of one name, and those paired by hand."""
        theirs = {secondary.caption(name): name for name in (*secondary.stored, *secondary.columns)}
        ours = {name: primary.caption(name) for name in (*primary.stored, *primary.columns)}
        found = {name: theirs[caption] for name, caption in ours.items() if caption in theirs}
        for pair in self.top.iterfind("datasource-relationships/datasource-relationship/column-mapping/map"):
            ends = {
                each.source: each.name for each in (field_at(pair.get(key, "")) for key in ("key", "value"))
            }
            if ends.keys() == {primary.name, secondary.name}:
                found[ends[primary.name]] = ends[secondary.name]
        return found


def is_summary(term: Term) -> bool:
    """Whether a call aggregates rows. MIN and MAX of two values do not."""
    if not isinstance(term, Call) or (term.name in ("MIN", "MAX") and len(term.args) == 2):
        return False
    return term.name in functions.AGGREGATES or term.name.startswith("RAWSQLAGG_")


def has_own_detail(term: Term) -> bool:
    return isinstance(term, Detail | Top) or (isinstance(term, Call) and term.name == "condition")
