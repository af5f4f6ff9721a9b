"""Runs tasks on the chosen runner, and shows how far they are."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Event, Thread
from typing import TYPE_CHECKING

from dask.system import CPU_COUNT
from tqdm import tqdm

from rastrum.corpus.engine.workers import worker_processes
from rastrum.corpus.settings import BuildParams

if TYPE_CHECKING:
    from rastrum.corpus.engine.pipeline import Task

SHARED_FOLDER = "build again, and on a cluster use a folder that all workers reach"


def run_with_progress(
    tasks: Sequence["Task"],
    params: BuildParams,
    label: str,
    sizes: Mapping[str, int],
    finished: Callable[[], Sequence[str]],
) -> None:
    """`sizes` has the scores of each file that marks a task as done, and `finished` lists such files."""
    if not tasks:
        return
    threads = params.workers or CPU_COUNT
    with _progress(label, sizes, finished), worker_processes() as workers:
        with ThreadPoolExecutor(threads) as starters:
            # Beam takes a second to import. The other cores start their workers meanwhile.
            for _ in range(0 if params.runner else min(threads, len(tasks))):
                starters.submit(workers.call, _import, type(tasks[0]).__module__, seconds=600)
            with _quiet():
                from rastrum.corpus.engine.pipeline import run_tasks
        run_tasks(tasks, threads, params.runner)


def _import(module: str) -> None:
    import_module(module)


@contextmanager
def _quiet() -> Iterator[None]:
    """Beam warns on import about cloud libraries that it does not need here."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(level)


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
