"""Reads the parts of a first ingest, such as the dbt projects of one repo, in processes of their own."""

import copyreg
import gc
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from graph.core.sql_types import Defaults, Function, Sql
from ingest.common.clean_memos import cleaned_fact, storable
from ingest.parsing.pool import new_executor
from ingest.readers.shared.memo import Memo, current_memo
from ingest.readers.shared.reading import Part, ReadPart

AT_ONCE = 2
"""Each holds a whole project. More would need more memory than the rest of the ingest does."""
_LEFT_OUT = (Sql("").defaults, Function("", "").defaults)


def read_in_parallel(environment: Mapping[str, str], jobs: Sequence[ReadPart]) -> list[Part | None]:
    memo = current_memo()
    if not memo or memo.earlier:
        # What an earlier ingest remembered is here, and spares most of the work.
        return [None] * len(jobs)
    with new_executor(AT_ONCE) as executor:
        futures = [executor.submit(_read, job, environment) for job in jobs]
    done = [(None, {}) if future.exception() else future.result() for future in futures]
    checked = {key: value for _, entries in done for key, value in entries.items()}
    memo.earlier = checked
    memo.used |= checked
    return [part for part, _ in done]


def _read(job: ReadPart, environment: Mapping[str, str]) -> tuple[Part, dict[str, bytes]]:
    """Also searches for credentials, so that the memo spares the ingest doing so."""
    # Ctrl-C would otherwise wait for the whole project.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(100_000, 50, 100)
    copyreg.pickle(Defaults, _pickled)
    memo = Memo({})
    with memo.in_use():
        part = job()
        gc.collect()
        for fact in part.reading.facts:
            cleaned_fact(fact)
    return part, storable(memo, environment)


def _pickled(defaults: Defaults) -> tuple[Any, ...]:
    """A fact's id leaves out a field that is its very default, so a mere copy would give it another id."""
    same = [(_left_out, (index,)) for index, each in enumerate(_LEFT_OUT) if each is defaults]
    return same[0] if same else (Defaults, (defaults.database, defaults.schemas))


def _left_out(index: int) -> Defaults:
    return _LEFT_OUT[index]
