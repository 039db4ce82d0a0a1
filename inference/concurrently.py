"""Doing the same work on many items at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import TypeVar

from inference.errors import AwaitingBatch

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD_A_THREAD = 3


def for_each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    at_once: int,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Result]:
    """Results in the items' order. An item that has to wait for a batch lets the others put their calls in it too."""
    pool = ThreadPoolExecutor(at_once)
    try:
        futures = [pool.submit(work, item) for item in items]
        for done, future in enumerate(as_completed(futures), 1):
            if not isinstance(future.exception(), AwaitingBatch):
                future.result()
            progress(done / len(items))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(work: Callable[[Item], Result], items: Iterable[Item], at_once: int = 1) -> Iterator[Result]:
    """Results in the items' order. Threads work on the next few while the caller has one."""
    pool = ThreadPoolExecutor(at_once)
    try:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > _AHEAD_A_THREAD * at_once:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
