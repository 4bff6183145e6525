"""Work through many messages on several cores, in order and in bounded memory."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH_ITEMS = 60
_BATCH_BYTES = 4 * 1024 * 1024
_BATCHES_WORTH_FORKING = 3

_work: Callable[[list[Any]], list[Any]]  # Inherited through the fork: a model cannot be pickled.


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


def _start_worker(work: Callable[[list[Any]], list[Any]]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _run(batch: list[Any]) -> list[Any]:
    return _work(batch)


def map_in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int | None = None,
    size: Callable[[Item], int] = lambda item: 0,
) -> Iterator[Result]:
    """Like `map`, with `jobs` processes or one for each core. `size` gives an item's bytes."""
    return map_batches(lambda batch: [*map(work, batch)], items, jobs, size)


def map_batches(
    work: Callable[[list[Item]], list[Result]],
    items: Iterable[Item],
    jobs: int | None = None,
    size: Callable[[Item], int] = lambda item: 0,
) -> Iterator[Result]:
    """As `map_in_order`, but `work` takes a batch and gives a result for each item.

    Taking a whole batch through one stage before the next keeps the processor's caches warm.
    """
    jobs = jobs or len(os.sched_getaffinity(0))
    batches = _batches(items, size)
    first = list(islice(batches, _BATCHES_WORTH_FORKING))
    if jobs == 1 or len(first) < _BATCHES_WORTH_FORKING:
        yield from chain.from_iterable(map(work, chain(first, batches)))
        return
    from concurrent.futures import Future, ProcessPoolExecutor  # Slow to import.
    from multiprocessing import get_context

    yield from work(first.pop(0))  # What it loads on demand, the workers then inherit.
    with ProcessPoolExecutor(jobs, get_context("fork"), _start_worker, (work,)) as pool:
        running: deque[Future[list[Result]]] = deque()
        for batch in chain(first, batches):
            running.append(pool.submit(_run, batch))
            if len(running) > 2 * jobs:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
