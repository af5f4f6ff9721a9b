"""What the benchmarks of commands share: sampling scores, and measuring a process tree. Linux only."""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from threading import Event, Thread
from typing import NamedTuple

import psutil

_SET_CHILD_SUBREAPER = 36
RASTRUM = Path(sys.executable).with_name("rastrum")


class Usage(NamedTuple):
    wall: float
    cpu: float
    driver_bytes: int  # peaks of resident memory
    worker_bytes: int  # of one worker together with its engraver
    total_bytes: int  # of all the processes at once; shared libraries count in each


def sample_scores(folder: Path, count: int, seed: int) -> list[Path]:
    """A smaller sample is the start of a larger one."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".mxl", ".musicxml", ".krn", ".abc"))
    if len(paths) < count:
        sys.exit(f"{folder}: has {len(paths)} scores, and {count} are needed")
    Random(seed).shuffle(paths)
    return paths[:count]


def link_scores(paths: Sequence[Path], folder: Path) -> Path:
    folder.mkdir()
    for number, path in enumerate(paths):
        (folder / f"{number}-{path.name}").symlink_to(path.resolve())
    return folder


def build_command(source: Path, output: Path, workers: int, recipes: str = "plain") -> list[object]:
    options = ["--workers", workers, "--styles", recipes, "--variations", recipes]
    return [RASTRUM, "build", source, "-o", output, *options]


def measure(
    commands: Sequence[Sequence[object]], cores: int, watch_memory: bool = False, status: int | None = 0
) -> Usage:
    """Run the commands in turn on that many cores. CPU time covers every descendant.

    Each must exit with `status`, unless that is None.
    """
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if len(allowed) < cores:
        sys.exit(f"{cores} cores are needed")
    # Orphans become our children, so their time is counted too.
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    earlier = set(psutil.Process().children())
    start, cpu, samples = time.perf_counter(), _children_cpu(), []
    for command in commands:
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
                stdout=output,
                stderr=subprocess.STDOUT,
                preexec_fn=lambda: os.sched_setaffinity(0, allowed),
            )
            ended = Event()
            if watch_memory:
                Thread(target=_watch, args=(process.pid, ended, samples), daemon=True).start()
            _, process.returncode, usage = os.wait4(process.pid, 0)
            ended.set()
            samples.append((0, 0, usage.ru_maxrss << 10))  # of the largest process, however brief
            if status is not None and os.waitstatus_to_exitcode(process.returncode) != status:
                output.seek(0)
                sys.exit(f"{command[0]} failed: {output.read()[-1000:]}")
    wall = time.perf_counter() - start
    for orphan in set(psutil.Process().children()) - earlier:
        orphan.wait()
    return Usage(wall, _children_cpu() - cpu, *map(max, zip(*samples, strict=True)))


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _watch(pid: int, ended: Event, samples: list[tuple[int, int, int]]) -> None:
    while not ended.wait(0.2):
        with suppress(psutil.Error):
            driver = psutil.Process(pid)
            trees = ([worker, *worker.children(recursive=True)] for worker in driver.children())
            workers = [sum(process.memory_info().rss for process in tree) for tree in trees]
            own = driver.memory_info().rss
            samples.append((own, max(workers, default=0), own + sum(workers)))
