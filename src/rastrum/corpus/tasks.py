"""Running the tasks of a build or a collection: their processes, the choice of runner, and the progress bar."""

import errno
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import import_module
from threading import Event, Thread
from typing import Protocol, Self, TypeVar

from tqdm import tqdm

from rastrum.errors import RastrumError
from rastrum.subprocesses import ChildError, ChildTimeoutError, WorkerPool, usable_cores

T = TypeVar("T")

DASK_ADDRESSES = frozenset({"dask_client_address", "dask_scheduler_file"})
SHARED_FOLDER = "build again, and on a cluster use a folder that all workers reach"
START_SECONDS = 600


class TaskWorkers(WorkerPool):
    """The processes that parse, engrave or read. A task hands its work to one, and so survives its crash."""

    def __init__(self, scratch: str) -> None:
        super().__init__()
        self.scratch = scratch

    @classmethod
    @contextmanager
    def started(cls) -> Iterator[Self]:
        """Give workers whose temporary files are deleted after the block, even if they were killed."""
        with (
            tempfile.TemporaryDirectory(prefix="rastrum-", ignore_cleanup_errors=True) as scratch,
            closing(cls(scratch)) as workers,
        ):
            yield workers

    def call(self, function: Callable[..., T], *arguments: object, seconds: float) -> T:
        """As `Worker.call`. A crash is tried once more, since the process may have been killed from outside."""
        retried = False
        while True:
            try:
                with self.borrow() as worker:
                    worker.call(_prepare, self.scratch, seconds=START_SECONDS)
                    return worker.call(function, *arguments, seconds=seconds)
            except ChildError as error:
                if retried or isinstance(error, ChildTimeoutError):
                    raise
                retried = True
            except OSError as error:
                if error.errno and not error.filename:  # as when the disk is full
                    error.filename = tempfile.gettempdir()
                raise


class Task(Protocol):
    def run(self, workers: TaskWorkers) -> None:
        """Write the task's files. Running it again, or twice at once, gives the same ones."""


class TaskRunner(ExitStack):
    """Runs all the steps of one build through Beam, with these pipeline `options`.

    Unless they name a cluster or another runner, the first step with work starts a local cluster of `threads`
    (by default one a core), which lasts until the block ends.
    """

    def __init__(self, threads: int | None, options: Mapping[str, object]) -> None:
        super().__init__()
        self._threads, self._options = threads, dict(options)
        runner = options.get("runner", "dask" if options.keys() & DASK_ADDRESSES else "local")
        self._needs_cluster = self.is_local = runner in ("local", "DirectRunner")
        if self._needs_cluster and (unknown := sorted(options.keys() - {"runner"})):
            raise RastrumError(f"runner options: the local runner does not take {', '.join(unknown)}")

    def run(
        self,
        tasks: Sequence[Task],
        label: str,
        sizes: Mapping[str, int],
        finished: Callable[[], Sequence[str]],
    ) -> None:
        """Run `tasks` to their end, under a progress bar with this `label`.

        `sizes` has the number of scores for each file that marks a task as done, and `finished` lists such files.
        """
        if not tasks:
            return
        with _progress(label, sizes, finished):
            if self._needs_cluster:
                self._start_cluster(tasks)
            with _silenced("root"):
                from rastrum.corpus.beam_pipeline import run_pipeline

            run_pipeline(tasks, self._options)

    def _start_cluster(self, tasks: Sequence[Task]) -> None:
        threads, workers = self._threads or usable_cores(), self.enter_context(TaskWorkers.started())
        with ThreadPoolExecutor(threads) as starters:
            # Beam and Dask take seconds to start. The other cores start their workers meanwhile.
            for task in tasks[:threads]:
                starters.submit(workers.call, _import, type(task).__module__, seconds=START_SECONDS)
            with _silenced("root"):  # Beam warns about cloud libraries that it does not need here
                from rastrum.corpus.beam_pipeline import local_cluster
            self.enter_context(_silenced("distributed"))  # a task's error is raised here as well
            self._options = self.enter_context(local_cluster(threads, workers))
        self._needs_cluster = False


def failure_reason(error: ChildError) -> str:
    """The reason that rejects.jsonl gives for a score that cost its worker."""
    return "timeout" if isinstance(error, ChildTimeoutError) else "crash"


def check_scratch_space() -> None:
    """Raise `OSError` if the temporary folder is full, which an engraver would report as a score's failure."""
    try:
        with tempfile.TemporaryFile() as probe:
            probe.write(bytes(32 * 2**20))
    except OSError as error:
        raise OSError(error.errno or errno.ENOSPC, error.strerror, tempfile.gettempdir()) from error


def _prepare(scratch: str) -> None:
    # There is a process for each core already.
    os.environ.update(
        TMPDIR=scratch, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1"
    )
    tempfile.tempdir = scratch


def _import(module: str) -> None:
    import_module(module)


@contextmanager
def _silenced(name: str) -> Iterator[None]:
    """Keep the logger of this `name` quiet during the block."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _progress(label: str, sizes: Mapping[str, int], finished: Callable[[], Sequence[str]]) -> Iterator[None]:
    # Runners report no progress, but every runner's tasks leave files.
    def count() -> int:
        return sum(sizes.get(name, 0) for name in finished())

    def watch() -> None:
        pause = 0.5
        while not over.wait(pause):
            start = time.monotonic()
            with suppress(OSError):
                if more := count() - bar.n:
                    bar.update(more)
            pause = max(0.5, 50 * (time.monotonic() - start))

    over = Event()
    with tqdm(desc=label, total=sum(sizes.values()), initial=count(), unit=" scores", smoothing=0) as bar:
        watcher = Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
            bar.update(sum(sizes.values()) - bar.n)
        finally:
            over.set()
            watcher.join()
