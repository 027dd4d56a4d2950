"""Analysis on Celery workers.

A batch is a database row and its message only a hint to claim it, so a lost or repeated message costs
nothing: whoever waits for the batch runs it in the end.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import timedelta

import msgspec
from celery import shared_task
from django.utils import timezone
from kombu.exceptions import OperationalError

from ingest.models import Batch
from ingest.parsing import work
from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import Outcome

BATCHES_IN_FLIGHT = 64
POLL_SECONDS = 0.02
PICK_UP_SECONDS = 10
OFFER_AGAIN = timedelta(seconds=15)
PRESUMED_DEAD = timedelta(seconds=2 * work.SECONDS_PER_ITEM)


@shared_task(name="walkback.analyse_batch", ignore_result=True)
def analyse_batch(batch_id: int) -> None:
    if (items := _claim(batch_id)) is not None:
        Batch.objects.filter(id=batch_id).update(result=msgspec.msgpack.encode(work.analyse(items)))


def _claim(batch_id: int) -> list[bytes] | None:
    batch = Batch.objects.filter(id=batch_id)
    if not batch.filter(claimed_at=None).update(claimed_at=timezone.now()):
        return None
    packed = batch.values_list("work", flat=True).first()
    return None if packed is None else msgspec.msgpack.decode(packed)


class CeleryWorkers:
    workers = 8

    def __init__(self, inside_worker: bool = False) -> None:
        """Inside a worker, waiting could hold the only free process, so it takes batches itself."""
        self.notes: list[str] = []
        self._inside_worker = inside_worker
        self._fallback: LocalPool | None = None
        self._running: dict[int, int] = {}
        self._offered_again: set[int] = set()
        self._redis_is_down = False

    def run(self, batches: Sequence[list[bytes]]) -> Iterator[Outcome]:
        waiting = deque(range(len(batches)))
        last_heard = time.monotonic()
        while (waiting or self._running) and not self._fallback:
            while waiting and len(self._running) < BATCHES_IN_FLIGHT and not self._fallback:
                position = waiting.popleft()
                self._send(position, batches[position])
            if finished := self._collect():
                last_heard = time.monotonic()
                yield from finished
            elif self._offer_again():
                last_heard = time.monotonic()
            elif self._inside_worker and (unclaimed := self._unclaimed()):
                analyse_batch(unclaimed[-1])
            elif time.monotonic() - last_heard > PICK_UP_SECONDS and len(self._unclaimed()) == len(
                self._running
            ):
                self._give_up(f"No Celery worker took the work within {PICK_UP_SECONDS} seconds")
            else:
                time.sleep(POLL_SECONDS)
        if self._fallback:
            left = [*self._running.values(), *waiting]
            self._withdraw()
            for index, results in self._fallback.run([batches[position] for position in left]):
                yield left[index], results

    def close(self) -> None:
        if self._fallback:
            self._fallback.close()
        self._withdraw()

    def _send(self, position: int, items: list[bytes]) -> None:
        batch = Batch.objects.create(work=msgspec.msgpack.encode(items))
        self._running[batch.id] = position
        self._offer(batch.id)

    def _offer(self, batch_id: int) -> None:
        if self._redis_is_down:
            return
        try:
            analyse_batch.delay(batch_id)
        except OperationalError:
            self._redis_is_down = True
            if not self._inside_worker:
                self._give_up("Redis could not be reached")

    def _offer_again(self) -> bool:
        """Requeues a batch whose worker is slow or dead. If it is only slow, the first result counts."""
        once = Batch.objects.filter(id__in=self._running.keys() - self._offered_again, result=None)
        late = list(once.filter(claimed_at__lt=timezone.now() - OFFER_AGAIN).values_list("id", flat=True))
        for id in late:
            self._offered_again.add(id)
            if once.filter(id=id).update(claimed_at=None):
                self._offer(id)
        return bool(late)

    def _collect(self) -> list[Outcome]:
        ours = Batch.objects.filter(id__in=self._running)
        over = ours.exclude(result=None) | ours.filter(claimed_at__lt=timezone.now() - PRESUMED_DEAD)
        results = dict(over.values_list("id", "result"))
        if results:
            Batch.objects.filter(id__in=results).delete()
        return [
            (self._running.pop(id), None if result is None else msgspec.msgpack.decode(result))
            for id, result in results.items()
        ]

    def _unclaimed(self) -> list[int]:
        return sorted(
            Batch.objects.filter(id__in=self._running, claimed_at=None).values_list("id", flat=True)
        )

    def _give_up(self, why: str) -> None:
        self._fallback = LocalPool()
        self.notes.append(f"{why}, so the SQL was parsed on this machine.")

    def _withdraw(self) -> None:
        Batch.objects.filter(id__in=self._running).delete()
        self._running.clear()
