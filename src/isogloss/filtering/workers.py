"""Checking batches on several cores. The identifier's calls are too short for threads to share."""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

from isogloss.errors import UserError, first_line
from isogloss.filtering.checking import CheckedBatch

WARM_UP = 24
"""Batches checked in this process first, so that a small corpus never waits for others to start."""
_MOST_WORKERS = 4  # One process reads for all, and cannot feed more.

type Check = Callable[[Sequence[str], Sequence[str]], CheckedBatch]

_check: Check  # a worker's own copy


class RowBatch(NamedTuple):
    sources: Sequence[str]
    targets: Sequence[str]
    rows: Sequence[Sequence[str]]


def usual_workers() -> int:
    return min(os.process_cpu_count() or 1, _MOST_WORKERS)


def checked(batches: Iterator[RowBatch], check: Check, *, workers: int) -> Iterator[tuple[RowBatch, CheckedBatch]]:
    """Each batch with what `check` makes of it, in order."""
    for batch in islice(batches, WARM_UP if workers > 1 else None):
        yield batch, check(batch.sources, batch.targets)
    if (following := next(batches, None)) is None:
        return
    sent: deque[RowBatch] = deque()

    def send(batch: RowBatch) -> tuple[Sequence[str], Sequence[str]]:
        sent.append(batch)
        return batch.sources, batch.targets

    sides = map(send, chain([following], batches))
    # Forking is unsafe once a model has started its threads.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (_pickled(check),)) as pool:
        try:
            for result in pool.map(_check_in_worker, sides, buffersize=3 * workers):
                yield sent.popleft(), result
        except BrokenExecutor as error:
            raise UserError("a process that applies the rules was killed or failed to start; add workers=1") from error


def _pickled(check: Check) -> bytes:
    try:
        return pickle.dumps(check)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise UserError(f"a rule can't be sent to other processes ({first_line(error)}); add workers=1") from error


def _check_in_worker(sides: tuple[Sequence[str], Sequence[str]]) -> CheckedBatch:
    return _check(*sides)


def _start_worker(check: bytes) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    global _check
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    _check = pickle.loads(check)
