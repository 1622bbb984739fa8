"""Judging batches on several cores. The identifier's calls are too short for threads to share."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

from isogloss.filtering.rules import Findings, Judge, Rules

WARM_UP = 24
"""Batches judged in this process first, so that a small corpus never waits for others to start."""
_MOST_WORKERS = 4  # One process reads for all, and cannot feed more.


class Batch(NamedTuple):
    sources: Sequence[str]
    targets: Sequence[str]
    rows: Sequence[Sequence[str]]


def usual_workers() -> int:
    return min(os.process_cpu_count() or 1, _MOST_WORKERS)


def judged(
    batches: Iterator[Batch], rules: Rules, languages: tuple[str | None, ...], *, workers: int
) -> Iterator[tuple[Batch, Findings]]:
    """Each batch with its findings, in order."""
    for batch in islice(batches, WARM_UP if workers > 1 else None):
        yield batch, _judge(rules, languages, (batch.sources, batch.targets))
    if (following := next(batches, None)) is None:
        return
    sent: deque[Batch] = deque()

    def send(batch: Batch) -> tuple[Sequence[str], Sequence[str]]:
        sent.append(batch)
        return batch.sources, batch.targets

    sides = map(send, chain([following], batches))
    # Forking is unsafe once a model has started its threads.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent) as pool:
        for findings in pool.map(partial(_judge, rules, languages), sides, buffersize=3 * workers):
            yield sent.popleft(), findings


_judge_for = cache(Judge)


def _judge(rules: Rules, languages: tuple[str | None, ...], sides: tuple[Sequence[str], Sequence[str]]) -> Findings:
    return _judge_for(rules, languages)(*sides)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
