"""Whether an input from a new place is the next version of a stored source, going by what each defines."""

from collections.abc import Collection
from enum import IntEnum, auto

from ingest.readers.shared.file_series import series_name
from ingest.sources.definitions import Definition, DefinitionKind, Definitions, Subject

_LINEAGE = {DefinitionKind.MODEL, DefinitionKind.INSERT, DefinitionKind.TILE}
_SURELY_KEPT = 3 / 4


class Likeness(IntEnum):
    DIFFERENT = auto()
    UNCLEAR = auto()
    SAME = auto()


class Overlap:
    def __init__(self, new: Definitions, old: Definitions) -> None:
        self._ending = old.keys() - new.keys()
        self._loses_a_sort = bool({each.sort for each in old} - {each.sort for each in new})
        # Unrelated projects declare the same raw tables, so SQL decides wherever both sides have some.
        self._new, self._old = ({each for each in side if each.sort in _LINEAGE} for side in (new, old))
        if not (self._new and self._old):
            self._new, self._old = set(new), set(old)
        self._namesakes = self._new & self._old
        self._identical = {each for each in self._namesakes if new[each].body == old[each].body}
        # Two installations of a BI tool give one id to unrelated tiles.
        self.shared = self._identical | {
            each for each in self._namesakes if new[each].title == old[each].title
        }
        self._tiles = {each for each in self.shared if each.sort == DefinitionKind.TILE}
        self._reexported = {each for each in self._tiles if _file_name(new[each]) == _file_name(old[each])}

    def of_other_origins(self) -> Likeness:
        """They come from two repositories or two people, so only a copy is the same."""
        if not self._ending and _most(self._identical, self._old):
            return Likeness.SAME
        collides = any(each.sort == DefinitionKind.TILE for each in self._namesakes)
        return Likeness.UNCLEAR if collides or self._mostly(self.shared) else Likeness.DIFFERENT

    def of_one_name(self) -> Likeness:
        """They go by one name that anybody might choose, such as `analytics` or `export.csv`."""
        if not self._namesakes:
            return Likeness.DIFFERENT
        kept = len(self.shared) >= _SURELY_KEPT * len(self._old) or _most(self._identical, self._old)
        shrunk = self._identical and self._new <= self._old
        return Likeness.SAME if kept or shrunk else Likeness.UNCLEAR

    def of_a_series(self) -> Likeness:
        """Their file names differ only in a number. That says much of exports, and nothing of projects."""
        if self._mostly(self.shared) and all(each.sort != DefinitionKind.MODEL for each in self._old):
            return self.of_one_name()
        return self.of_strangers()

    def of_strangers(self) -> Likeness:
        """Nothing but their content relates them."""
        if self.is_contained():
            return Likeness.SAME
        # Two people's exports can share most of their tiles. Two projects hardly share most of their SQL.
        copied = _most(self._identical, self._old) and _most(self._identical, self._new)
        if copied and self._identical - self._tiles and not self._loses_a_sort:
            return Likeness.SAME
        redefined = {each for each in self.shared if each.sort in (DefinitionKind.MODEL, DefinitionKind.TILE)}
        return Likeness.UNCLEAR if self._mostly(redefined) else Likeness.DIFFERENT

    def is_contained(self) -> bool:
        """The new has all of the old, most of it unchanged."""
        return not self._ending and _most(self._identical | self._reexported, self._old)

    def _mostly(self, part: Collection[Subject]) -> bool:
        return _most(part, min(self._new, self._old, key=len))


def _most(part: Collection[Subject], whole: Collection[Subject]) -> bool:
    return 2 * len(part) > len(whole)


def _file_name(definition: Definition) -> str:
    return series_name(definition.file.rpartition("/")[2])
