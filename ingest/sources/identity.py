"""Matches what was read to the stored sources: one thing is one source wherever it lies, and two are two."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from msgspec.structs import replace as changed

from graph.core.facts import Fact, Provenance, Unreadable
from graph.project.engine import Engine
from ingest.common.branches import is_on_another_branch
from ingest.common.cleaning import cleaned
from ingest.common.errors import UnusableInput
from ingest.inputs.folders import is_read_inside
from ingest.inputs.source_keys import source_of
from ingest.readers.shared.file_series import series_name
from ingest.readers.shared.files import Root
from ingest.readers.shared.reading import Reading
from ingest.sources.definitions import Definitions, definitions_in
from ingest.sources.likeness import Likeness, Overlap
from ingest.sources.stored import StoredSource

NAMED, UPLOAD = "name:", "upload:"
_BY_PLACE = ("path:", "repo:", "feed:", UPLOAD)
# A project's or a file's name is anybody's choice. Other readers' keys are ids, which settle it.
_BY_COMMON_NAME = ("dbt:", "looker:", "tableau:", "powerbi:", "redash:", UPLOAD)
_NUMBERED = re.compile(r"#\d+\Z")


@dataclass(eq=False)
class Input:
    """The readings that make one source."""

    key: str
    label: str
    readings: list[Reading]
    roots: list[Root]
    unread_files: set[str]
    engine: Engine
    source: StoredSource | None = None
    """The one that it is the next version of."""
    unclear: bool = False
    """It may as well be something else."""
    namesake: bool = False
    """It is new, and another source has its key."""
    is_gone: bool = False
    """It stands for a folder's own source, and the folder holds only sources of other names."""
    absorbed: list[StoredSource] = field(default_factory=list)
    """Further sources that are copies or parts of it, and end."""
    folder: str = ""
    """Where it lies in its source, if it is only a part of that."""

    @cached_property
    def provenance(self) -> Provenance:
        places = (each for root in self.roots for each in root.provenance.places or (root.key,))
        most_telling = max(
            (root.provenance for root in self.roots), key=lambda each: (each.unmerged, bool(each.branch))
        )
        return cleaned(changed(most_telling, places=tuple(dict.fromkeys(places))))

    @cached_property
    def definitions(self) -> Definitions:
        return definitions_in((cleaned(fact) for each in self.readings for fact in each.facts), self.engine)

    def overlap(self, source: StoredSource) -> Overlap:
        """What a file that cannot be read today used to define says nothing either way."""
        old = {key: each for key, each in source.definitions.items() if each.file not in self.unread_files}
        return Overlap(self.definitions, old)

    def kept_facts(self) -> list[Fact]:
        """What the rest of its source says, if it is only a part. A file that it repeats was renamed."""
        if not (self.source and self.folder):
            return []
        old = self.source.definitions
        renamed = {each.file for each in old.values()} - {
            old[key].file for key in old.keys() - self.definitions
        }
        return [
            fact
            for fact in self.source.own_facts
            if not (_is_under(fact.file, self.folder) or fact.file in renamed)
        ]


def identify(
    readings: Sequence[Reading],
    name: str,
    stored: dict[str, StoredSource],
    engine: Engine,
    own: Collection[str] = (),
) -> list[Input]:
    """Gives each reading the key of its stored source. `own` are the keys that the same feed gave before."""
    inputs = _inputs(readings, name, engine)
    free = sorted((each for each in stored.values() if not each.is_empty), key=_newest_first)
    matcher = _Matcher(inputs, free, own)
    # What stayed in its place is matched first, so that a newcomer never takes its source.
    for match in (matcher.by_place, matcher.by_name, matcher.as_a_part, matcher.by_content):
        for each in inputs:
            if each.source is None:
                match(each)
    taken = {key for key, source in stored.items() if not source.is_empty}
    for each in inputs:
        matcher.absorb(each)
        _settle(each, taken)
    return inputs


def _inputs(readings: Sequence[Reading], name: str, engine: Engine) -> list[Input]:
    unread: dict[Root, set[str]] = {}
    for reading in readings:
        broken = (fact.file for fact in reading.facts if isinstance(fact, Unreadable))
        unread.setdefault(reading.root, set()).update(broken, reading.passed_over)
    inputs: dict[str, Input] = {}
    speaking = {reading.root for reading in readings if reading.facts}
    # A folder that holds only a dbt project is an input too: what else it held has gone from it.
    for reading in (*readings, *(Reading("", root) for root in speaking)):
        if reading.facts or (not reading.source and (reading.root in speaking or reading.passed_over)):
            key, label = source_of(reading, name)
            each = inputs.setdefault(key, Input(key, label, [], [], set(), engine))
            each.readings.append(reading)
            if reading.root not in each.roots:
                each.roots.append(reading.root)
                each.unread_files |= unread[reading.root]
    for each in inputs.values():
        each.is_gone = each.roots[0] in speaking and not any(reading.facts for reading in each.readings)
    return list(inputs.values())


class _Matcher:
    def __init__(self, inputs: list[Input], free: list[StoredSource], own: Collection[str]) -> None:
        self._families = Counter(_family(each.key) for each in inputs)
        self._free, self._own = free, own
        self._parted: set[StoredSource] = set()
        """Sources that get a part in this ingest. They stay free for further parts alone."""

    def by_place(self, new: Input) -> None:
        if not new.key.startswith(_BY_PLACE + _BY_COMMON_NAME):
            self._take(new, [each for each in self._free if each.key == new.key])
            return
        if new.key.startswith(UPLOAD):
            return
        kin = self._by_place() if new.key.startswith(_BY_PLACE) else self._namesakes(new)
        here = [each for each in kin if self._is_in_place(new, each)]
        if len(here) > 1 or self._families[_family(new.key)] > 1:
            # Two projects of one name in one folder.
            shared = {each: len(new.overlap(each).shared) for each in here}
            here = sorted((each for each in here if shared[each]), key=lambda each: -shared[each])
        self._take(new, here)

    def by_name(self, new: Input) -> None:
        if new.key.startswith(_BY_COMMON_NAME):
            namesakes = self._namesakes(new)
            if namesakes and not new.definitions and not new.key.startswith(UPLOAD):
                self._take(new, namesakes)
            else:
                self._take_likest(new, namesakes)

    def as_a_part(self, new: Input) -> None:
        """A file or folder inside a folder that was ingested whole replaces only its own share."""
        if not (new.key.startswith(_BY_PLACE) and new.definitions):
            return
        around = [
            (folder, each) for each in self._free if (folder := _folder_in(new.provenance, _provenance(each)))
        ]
        for folder, source in sorted(
            around, key=lambda each: (each[1].key.startswith(_BY_PLACE), len(each[0]))
        ):
            if source.key.startswith("dbt:"):
                _refuse_dbt_models(new, folder, source)
            elif source.key.startswith(_BY_PLACE):
                part = {k: each for k, each in source.definitions.items() if _is_under(each.file, folder)}
                new.source, new.folder = source, folder
                # A bare SELECT is named by its path, which differs when read from further in.
                new.unclear = bool(part) and not Overlap(new.definitions, part).shared
                self._parted.add(source)
                return

    def by_content(self, new: Input) -> None:
        if new.key.startswith(_BY_PLACE):
            others = [each for each in self._free if each.key.startswith((*_BY_PLACE, NAMED))]
            self._take_likest(new, [each for each in others if each not in self._parted])
        elif new.key.startswith(_BY_COMMON_NAME):
            # A project that was renamed, or that was given a name the last time.
            tool, project = new.key.split(":")[:2]
            earlier = [
                each
                for each in self._free
                if self._is_in_place(new, each)
                and each.key.startswith((NAMED, f"{tool}:"))
                and each.key.split(":")[:2] != [tool, project]
            ]
            self._take(new, [each for each in earlier if new.overlap(each).of_strangers() == Likeness.SAME])

    def absorb(self, new: Input) -> None:
        """What was ingested from inside this input, or from here before it had a name, is part of it now."""
        named = new.key.startswith(NAMED)
        if new.folder or not (named or new.key.startswith(_BY_PLACE)):
            return
        for source in list(self._free if named else self._by_place()):
            there = _provenance(source)
            inside = _folder_in(there, new.provenance) or (named and self._is_in_place(new, source))
            if inside and not source.key.startswith(NAMED) and source not in self._parted:
                overlap = new.overlap(source)
                likeness = overlap.of_strangers() if named else overlap.of_one_name()
                if likeness == Likeness.SAME and not is_on_another_branch(new.provenance, there):
                    self._free.remove(source)
                    new.absorbed.append(source)

    def _by_place(self) -> list[StoredSource]:
        return [each for each in self._free if each.key.startswith(_BY_PLACE)]

    def _namesakes(self, new: Input) -> list[StoredSource]:
        family = _family(new.key)
        return [
            each for each in self._free if _family(each.key) == family or each.provenance.places == (family,)
        ]

    def _is_in_place(self, new: Input, source: StoredSource) -> bool:
        if source.key in self._own and _family(source.key) == _family(new.key):
            return True
        here, there = new.provenance, _provenance(source)
        places = {each for each in here.places if not each.startswith(UPLOAD)}
        return not places.isdisjoint(there.places) and not _of_other_origins(here, there)

    def _take(self, new: Input, sources: list[StoredSource]) -> None:
        if sources:
            new.source = sources[0]
            self._free.remove(new.source)

    def _take_likest(self, new: Input, sources: list[StoredSource]) -> None:
        if not (sources and new.definitions):
            return
        judged = {each: self._likeness(new, each) for each in sources}
        same = [each for each in sources if judged[each] == Likeness.SAME]
        unclear = [each for each in sources if judged[each] == Likeness.UNCLEAR]
        self._take(new, same or unclear)
        new.unclear = bool(unclear and not same)
        for copy in (each for each in same[1:] if not each.key.startswith(NAMED)):
            self._free.remove(copy)
            new.absorbed.append(copy)

    def _likeness(self, new: Input, source: StoredSource) -> Likeness:
        overlap, here, there = new.overlap(source), new.provenance, _provenance(source)
        if _of_other_origins(here, there):
            return overlap.of_other_origins()
        if new.key.startswith(_BY_COMMON_NAME) and source in self._namesakes(new):
            return overlap.of_one_name()
        if self._is_in_place(new, source) and len(there.places) <= len(here.places):
            return overlap.of_one_name()
        if not {*map(series_name, here.places)}.isdisjoint(map(series_name, there.places)):
            return overlap.of_a_series()
        return overlap.of_strangers()


def _refuse_dbt_models(new: Input, folder: str, project: StoredSource) -> None:
    """Read as plain SQL, they would be a second definition of each model."""
    models = tuple({f"/{each.file}" for each in project.definitions.values() if each.file.endswith(".sql")})
    if any(f"/{_in_folder(each.file, folder)}".endswith(models) for each in new.definitions.values()):
        raise UnusableInput(
            f"{new.label} is a part of a dbt project. Ingest the folder with its dbt_project.yml."
        )


def _settle(new: Input, taken: set[str]) -> None:
    """Writes the source's key into its readings."""
    if new.source:
        stays = new.folder or new.source.key.startswith(NAMED) or _family(new.source.key) != new.source.key
        key, label = new.source.key, new.source.label if stays else new.label
    else:
        key = next(each for each in _keys(new.key) if each not in taken)
        new.namesake = key != new.key
        label = f"{new.label} ({_told_apart(new, key)})" if new.namesake else new.label
    taken.add(key)
    new.key, new.label = key, label
    for reading in new.readings:
        if reading.source and not key.startswith(NAMED):
            reading.source, reading.label = key, label
        else:
            reading.stored_as = key, label
        if new.folder:
            _move_into(reading, new.folder)
    if new.folder:
        new.unread_files = {_in_folder(file, new.folder) for file in new.unread_files}


def _keys(key: str) -> Iterator[str]:
    yield key
    yield from (f"{_family(key)}#{number}" for number in count(2))


def _told_apart(new: Input, key: str) -> str:
    place = cleaned(new.roots[0].label)
    return new.provenance.uploader or (place if place != new.label else key.rpartition("#")[2])


def _move_into(reading: Reading, folder: str) -> None:
    reading.facts = [changed(fact, file=_in_folder(fact.file, folder)) for fact in reading.facts]
    # The commits listed are those of the part, which cannot account for changes to the whole.
    reading.root = replace(reading.root, commit="", edits=())


def _in_folder(file: str, folder: str) -> str:
    """The part may be that very file."""
    return folder if file == posixpath.basename(folder) else f"{folder}/{file}"


def _newest_first(source: StoredSource) -> tuple[float, int]:
    return -source.snapshot.effective_at.timestamp(), -source.snapshot.id


def _provenance(source: StoredSource) -> Provenance:
    """A source that is known by its place has that place as its key."""
    known = source.provenance
    return known if known.places or not source.key.startswith(_BY_PLACE) else Provenance((source.key,))


def _of_other_origins(one: Provenance, other: Provenance) -> bool:
    if one.uploader and other.uploader:
        return one.uploader != other.uploader
    # A fork or a renamed repository has another remote, and the same first commit.
    pairs = [
        pair for pair in ((one.remote, other.remote), (one.first_commit, other.first_commit)) if all(pair)
    ]
    return bool(pairs) and all(mine != theirs for mine, theirs in pairs)


def _folder_in(part: Provenance, whole: Provenance) -> str:
    inside = (
        place.removeprefix(f"{top}/")
        for place in part.places
        for top in whole.places
        if place.startswith(f"{top}/") and is_read_inside(place.removeprefix(f"{top}/"))
    )
    return "" if _of_other_origins(part, whole) else next(inside, "")


def _is_under(file: str, folder: str) -> bool:
    return file == folder or file.startswith(f"{folder}/")


def _family(key: str) -> str:
    return _NUMBERED.sub("", key)
