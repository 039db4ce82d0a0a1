"""Doing the same work on many items at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from inference.errors import AwaitingBatch

Item = TypeVar("Item")
Result = TypeVar("Result")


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
