"""Work through many messages on several cores, in order and in bounded memory."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_ITEMS = 100
_BATCH_BYTES = 4 * 1024 * 1024
_BATCHES_WORTH_FORKING = 3

_work: Callable[[Any], Any]  # Inherited through the fork, because a model cannot be pickled.


def _batches(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        weight += size(item)
        if len(batch) == _BATCH_ITEMS or weight > _BATCH_BYTES:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _start_worker(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(batch: list[Any]) -> list[Any]:
    return [_work(item) for item in batch]


def map_in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    size: Callable[[Item], int] = lambda item: 0,
) -> Iterator[Result]:
    """Like `map`, with `jobs` processes or one for each core. `size` gives an item's bytes."""
    jobs = jobs or len(os.sched_getaffinity(0))
    batches = _batches(items, size)
    first = list(islice(batches, _BATCHES_WORTH_FORKING))
    if jobs == 1 or len(first) < _BATCHES_WORTH_FORKING:
        yield from map(work, chain.from_iterable(chain(first, batches)))
        return
    from concurrent.futures import Future, ProcessPoolExecutor  # Slow to import.
    from multiprocessing import get_context

    with ProcessPoolExecutor(jobs, get_context("fork"), _start_worker, (work,)) as pool:
        running: deque[Future[list[Result]]] = deque()
        for batch in chain(first, batches):
            running.append(pool.submit(_run, batch))
            if len(running) > 2 * jobs:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
