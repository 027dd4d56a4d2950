"""A drill's project and cases, as its folder describes them. `grocer/drill.yaml` explains the files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import yaml

SETS = ("open", "held-back")


@dataclass(frozen=True)
class Edit:
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Rewording:
    """Spellings of one piece of SQL that mean the same. The next is deployed `every` so many nights."""

    node: str
    file: str
    spellings: list[str]
    every: int = 1
    phase: int = 0

    def on(self, day: date) -> Edit:
        turn = (day.toordinal() + self.phase) // self.every
        return Edit(self.file, self.spellings[0], self.spellings[turn % len(self.spellings)])


@dataclass(frozen=True)
class Step:
    """What goes wrong in one night, counted from the night that loads the case's day."""

    night: int = 0
    edits: list[Edit] = field(default_factory=list)  # they stay in later nights
    loaded: str = ""  # SQL that runs between the load and the build
    dbt: list[str] = field(default_factory=list)  # more arguments for `dbt build`
    built: str = ""  # SQL that runs after the build
    reported: str = ""  # a further line of loads.csv


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str
    origin: list[str]  # more than one only where the contract's definition fits each
    steps: list[Step]
    slice: list[str] | None = None  # column, value


@dataclass(frozen=True)
class Case:
    """A question about one tile. With no faults, the day is healthy."""

    tile: str
    day: date
    faults: list[Fault] = field(default_factory=list)
    span: str = "day"  # or the week or month that ends with the day
    symptom: str | None = None  # where the figures alone do not give it

    @property
    def name(self) -> str:
        return f"{self.day:%m%d}-{'+'.join(fault.name for fault in self.faults) or 'healthy'}"

    @property
    def first_day(self) -> date:
        return self.day - timedelta(
            {"day": 0, "week": self.day.weekday(), "month": self.day.day - 1}[self.span]
        )

    @property
    def period(self) -> str:
        return str(self.day) if self.span == "day" else f"{self.first_day}..{self.day}"

    @property
    def nights(self) -> list[date]:
        """From the first that goes wrong to the last before the question is asked."""
        offsets = [0, *(step.night for fault in self.faults for step in fault.steps)]
        return days(self.day + timedelta(min(offsets)), self.day + timedelta(max(offsets)))


@dataclass(frozen=True)
class Project:
    folder: Path
    name: str
    first_night: date
    rewordings: list[Rewording]
    dbt: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, folder: Path) -> "Project":
        settings = yaml.safe_load((folder / "drill.yaml").read_text())
        settings["rewordings"] = [Rewording(**each) for each in settings["rewordings"]]
        return cls(folder, **settings)

    def cases(self, which: str) -> list[Case]:
        """A set's cases, which may also draw on the open set's faults."""
        files = {name: yaml.safe_load((self.folder / f"{name}.yaml").read_text()) for name in {"open", which}}
        faults = {fault.name: fault for file in files.values() for fault in _faults(file["faults"])}
        return [
            Case(**{**case, "faults": [faults[name] for name in case.get("faults", [])]})
            for case in files[which]["cases"]
        ]

    def reworded(self, night: date) -> set[str]:
        """The nodes that get a harmless edit in this night."""
        return {each.node for each in self.rewordings if each.on(night) != each.on(night - timedelta(1))}


def days(first: date, last: date) -> list[date]:
    return [first + timedelta(count) for count in range((last - first).days + 1)]


def _faults(described: dict[str, Any]) -> Iterator[Fault]:
    for name, fault in described.items():
        steps = [
            Step(**{**step, "edits": [Edit(*edit) for edit in step.get("edits", [])]})
            for step in fault["steps"]
        ]
        yield Fault(name, **{**fault, "steps": steps})
