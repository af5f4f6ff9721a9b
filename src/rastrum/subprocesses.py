"""Child processes for whatever can hang or crash. None outlives its parent, however the parent ends."""

import math
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from rastrum.errors import RastrumError
from rastrum.garbage import collect_seldom

T = TypeVar("T")
R = TypeVar("R")

# Its input is a pipe from the parent, which the kernel closes even after kill -9. It then ends its whole
# process group: the child, and whatever the child has started.
_GUARD = ["/bin/sh", "-c", "read _; kill -9 0"]

_parent: Connection | None = None  # in a worker


class ChildError(RastrumError):
    """The child crashed."""


class ChildTimeoutError(ChildError):
    """The child ran past its time limit, and was ended."""


def usable_cores() -> int:
    """The cores that this process may keep busy: fewer than the machine has under `taskset` or in a container."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # without a quota it says "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


@contextmanager
def child_process(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """Start `command` with `subprocess.Popen`'s options. Leaving the block ends it and its own children."""
    with subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0) as guard:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=guard.pid, **options)
        try:
            yield child
        finally:
            child.kill()
            child.wait()
            guard.communicate(b"\n")


class Worker(AbstractContextManager["Worker"]):
    """Calls functions in one Python child, which starts on the first call and again after a failure."""

    def __init__(self) -> None:
        self._resources = ExitStack()
        self._link: Connection | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._cancelled = False

    def call(self, function: Callable[..., T], *arguments: object, seconds: float) -> T:
        """Return or raise what `function` does. It must be importable; its values travel by pickle."""
        try:
            link = self._link or self._start()
            if self._cancelled:
                raise CancelledError
            link.send((function, arguments))
            link.recv()  # the child has imported the function: starting up is not on the clock
            reply: Any = seconds
            while not isinstance(reply, tuple):  # else a new limit, from `restart_clock`
                if not link.poll(reply):
                    raise ChildTimeoutError(f"no result after {reply:g} seconds")
                reply = link.recv()
            result: T
            result, error = reply
        except BaseException as failure:
            self.close()
            if isinstance(failure, EOFError | ConnectionError):
                raise (
                    CancelledError() if self._cancelled else ChildError("its process crashed")
                ) from failure
            raise
        if error is not None:
            raise error
        return result

    def cancel(self) -> None:
        """End the call in progress from another thread. It and all later calls raise `CancelledError`."""
        self._cancelled = True
        if self._child:
            self._child.kill()

    def close(self) -> None:
        """End the child."""
        self._link = None
        self._resources.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> Connection:
        ours, theirs = socket.socketpair()
        self._link = self._resources.enter_context(Connection(ours.detach()))
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self._child = self._resources.enter_context(child_process(command, pass_fds=[theirs.fileno()]))
        self._link.send(sys.path)
        return self._link


class WorkerPool:
    """Workers that threads share. There are as many as were ever borrowed at once."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False
        self._lock = Lock()

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        """Give a worker that no other thread uses during the block."""
        with self._lock:
            if self._closed:
                raise CancelledError
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)
            if self._closed:
                self.close()

    def close(self) -> None:
        """End all children. Calls in progress, and later ones, raise `CancelledError`."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.cancel()
            while self._idle:
                self._idle.pop().close()


def map_in_workers(function: Callable[[Worker, T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Yield `function(worker, item)` for each of `items`, in order, with up to `workers` calls at once."""

    def call(item: T) -> R:
        with pool.borrow() as worker:
            return function(worker, item)

    with ThreadPoolExecutor(workers) as threads, closing(WorkerPool()) as pool:
        for pending in prefetched((threads.submit(call, item) for item in items), 16 * workers):
            yield pending.result()


def prefetched(jobs: Iterable[T], count: int) -> Iterator[T]:
    """Yield `jobs` in order, with `count` of them drawn ahead and no more, so that memory stays flat."""
    waiting: deque[T] = deque()
    for job in jobs:
        waiting.append(job)
        if len(waiting) == count:
            yield waiting.popleft()
    yield from waiting


def restart_clock(seconds: float) -> None:
    """In a function that a `Worker` calls: give it `seconds` from now, so that each of its steps has a limit."""
    if _parent:
        _parent.send(seconds)


def _serve(descriptor: int) -> None:
    global _parent
    collect_seldom()
    link = _parent = Connection(descriptor)
    sys.path[:] = link.recv()
    while True:
        try:
            function, arguments = link.recv()
        except EOFError:
            return
        link.send(None)
        try:
            link.send((function(*arguments), None))
        except Exception as error:
            link.send((None, error))


if __name__ == "__main__":
    import_module("rastrum.subprocesses")._serve(
        int(sys.argv[1])
    )  # the copy that `restart_clock` is imported from
