"""One function over many items, on several cores: in this process, and in children that help it."""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Generic, TypeVar

from rastrum.subprocesses import Worker, prefetched

T = TypeVar("T")
R = TypeVar("R")

_AHEAD = 3  # items for each core that are drawn before their turn
_ITEMS_FOR_CHILD = 2  # it takes about as long to start as one item does
_SECONDS = 120  # after which a child is given up

_function: Callable[[Any], Any]  # in a child


class _Job(Generic[T, R]):
    def __init__(self, item: T) -> None:
        self.item = item
        self.result: Future[R] = Future()  # it is cancelled where a child has failed

    def run(self, function: Callable[[T], R]) -> None:
        try:
            self.result.set_result(function(self.item))
        except Exception as error:  # it is raised in its turn
            self.result.set_exception(error)


def map_on_cores(function: Callable[[T], R], items: Iterable[T], cores: int) -> Generator[R]:
    """As `map`, with up to `cores` calls at once. The function, the items and the results travel by pickle.

    Whatever a child fails at, for any reason, is done again in this process, so results and errors are those of `map`.
    Children start only once there are items enough, never run the caller's script, and end with the iterator.
    """
    unclaimed: SimpleQueue[_Job[T, R] | None] = SimpleQueue()
    children: list[tuple[Worker, Thread]] = []

    def jobs() -> Iterator[_Job[T, R]]:
        pickled = b""
        for number, item in enumerate(items):
            if number == _ITEMS_FOR_CHILD:
                with suppress(Exception):  # a function that cannot travel gets no help
                    pickled = pickle.dumps(function)
            if pickled and len(children) < min(cores - 1, number // _ITEMS_FOR_CHILD):
                worker = Worker()
                thread = Thread(target=_help, args=(worker, pickled, unclaimed), daemon=True)
                children.append((worker, thread))
                thread.start()
            unclaimed.put(job := _Job[T, R](item))
            yield job

    if cores == 1:
        yield from map(function, items)
        return
    try:
        for job in prefetched(jobs(), _AHEAD * cores):
            with suppress(Empty):
                while not job.result.done() and (own := unclaimed.get_nowait()):
                    own.run(function)
            with suppress(CancelledError):
                job.result.exception()
            yield function(job.item) if job.result.cancelled() else job.result.result()
    finally:
        for worker, _ in children:
            worker.cancel()
            unclaimed.put(None)
        for _, thread in children:
            thread.join()


def _help(worker: Worker, function: bytes, unclaimed: SimpleQueue[_Job[T, R] | None]) -> None:
    """Take jobs to one child, until it fails."""
    job = None
    with worker, suppress(Exception):
        worker.call(_load, function, seconds=_SECONDS)
        while job := unclaimed.get():
            job.result.set_result(worker.call(_call, job.item, seconds=_SECONDS))
    if job:
        job.result.cancel()


def _load(function: bytes) -> None:
    global _function
    _function = pickle.loads(function)


def _call(item: object) -> Any:
    return _function(item)
