"""A run as the sum of its events. Adding is commutative, and adding twice changes nothing."""

from datetime import datetime, timedelta
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from graph.core.digests import digest
from graph.core.results import RunStatus
from ingest.readers.shared.events import Dataset, Event, Facets, JobType, Name, Type

Merged = TypeVar("Merged", Facets, Dataset)

_RANKS = {kind: rank for rank, kind in enumerate(Type)}
_TYPES = list(Type)
_ENDINGS = (Type.COMPLETE, Type.ABORT, Type.FAIL)
_BATCH_JOB = JobType()


def run_key(event: Event) -> str:
    alone = event.alone and (event.at if event.run_id else event)
    return digest([event.job, event.run_id, alone])


class RunAggregate(Struct):
    job: Name
    run_id: str
    """Empty for a job or dataset event."""
    first_at: datetime
    last_at: datetime
    started_at: datetime | None = None
    ending: tuple[datetime, int] | None = None
    facets: Facets = Facets()
    datasets: dict[str, Dataset] = field(default_factory=dict)
    stamps: dict[str, tuple[datetime, int]] = field(default_factory=dict)
    """For each facet, the time and the rank of the event that it came from."""

    def add(self, event: Event) -> None:
        stamp = (event.at, _RANKS[event.type])
        self.first_at, self.last_at = min(self.first_at, event.at), max(self.last_at, event.at)
        if event.type == Type.START:
            self.started_at = min(self.started_at or event.at, event.at)
        elif event.type in _ENDINGS:
            self.ending = max(self.ending or stamp, stamp)
        self.facets = self._merged(self.facets, event.facets, "", stamp)
        for dataset in event.datasets:
            key = digest([dataset.name, dataset.written])[:16]
            known = self.datasets.get(key) or Dataset(dataset.name, dataset.written)
            self.datasets[key] = self._merged(known, dataset, key, stamp)

    def absorb_datasets(self, other: "RunAggregate") -> None:
        """Takes what another says of its datasets, each facet as of the event that it came from."""
        self.first_at, self.last_at = min(self.first_at, other.first_at), max(self.last_at, other.last_at)
        for key, dataset in other.datasets.items():
            bare = Dataset(dataset.name, dataset.written)
            known = self.datasets.get(key, bare)
            for name in dataset.__struct_fields__:
                if stamp := other.stamps.get(key + name):
                    known = self._merged(known, replace(bare, **{name: getattr(dataset, name)}), key, stamp)
            self.datasets[key] = known

    def _merged(self, known: Merged, said: Merged, prefix: str, stamp: tuple[datetime, int]) -> Merged:
        """A later facet replaces an earlier one whole. Content settles a tie."""
        changes = {}
        for name in said.__struct_fields__:
            if (value := getattr(said, name)) is not None and name not in ("name", "written"):
                last = self.stamps.get(prefix + name)
                if (
                    not last
                    or stamp > last
                    or (stamp == last and digest(value) > digest(getattr(known, name)))
                ):
                    changes[name], self.stamps[prefix + name] = value, stamp
        return replace(known, **changes)

    @property
    def job_type(self) -> JobType:
        return self.facets.job_type or _BATCH_JOB

    @property
    def is_dbt(self) -> bool:
        return self.job_type.integration == "DBT"

    @property
    def ended_at(self) -> datetime | None:
        return self.ending[0] if self.ending else None

    @property
    def status(self) -> RunStatus:
        if self.ending is None:
            return RunStatus.RUNNING
        match _TYPES[self.ending[1]]:
            case Type.COMPLETE:
                return RunStatus.SUCCESS
            case Type.ABORT:
                return RunStatus.SKIPPED if self.is_dbt else RunStatus.ABORTED
        return RunStatus.FAILED

    @property
    def moved_data(self) -> bool:
        running = self.status == RunStatus.RUNNING
        return bool(self.run_id) and (
            self.status == RunStatus.SUCCESS or (running and self.job_type.streaming)
        )

    @property
    def duration_seconds(self) -> float | None:
        if self.started_at and self.ended_at and self.ended_at >= self.started_at:
            return (self.ended_at - self.started_at) / timedelta(seconds=1)
        return None

    @property
    def inputs(self) -> list[Dataset]:
        return self._side(written=False)

    @property
    def outputs(self) -> list[Dataset]:
        """dbt gives each test an audit table that it seldom makes."""
        return [] if self.job_type.type == "TEST" else self._side(written=True)

    def _side(self, written: bool) -> list[Dataset]:
        """To drop a dataset is neither to read nor to load it."""
        found = (
            each for each in self.datasets.values() if each.written == written and each.lifecycle != "DROP"
        )
        return sorted(found, key=lambda each: each.name)
