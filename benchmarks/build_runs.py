"""What the benchmarks of `rastrum build` share: sampling scores, and measuring a process tree. Linux only."""

import ctypes
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

_SET_CHILD_SUBREAPER = 36


class Usage(NamedTuple):
    wall: float
    cpu: float
    driver_bytes: int  # peaks of resident memory
    worker_bytes: int  # of one worker together with its engraver


def sample_scores(folder: Path, count: int, seed: int) -> list[Path]:
    """A smaller sample is the start of a larger one."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".mxl", ".musicxml"))
    if len(paths) < count:
        sys.exit(f"{folder}: has {len(paths)} MusicXML files, and {count} are needed")
    Random(seed).shuffle(paths)
    return paths[:count]


def link_scores(paths: Sequence[Path], folder: Path) -> Path:
    folder.mkdir()
    for number, path in enumerate(paths):
        (folder / f"{number}-{path.name}").symlink_to(path.resolve())
    return folder


def build_command(source: Path, output: Path, workers: int, recipes: str = "plain") -> list[object]:
    options = ["--workers", workers, "--styles", recipes, "--variations", recipes]
    return [Path(sys.executable).with_name("rastrum"), "build", source, "-o", output, *options]


def measure(
    commands: Sequence[Sequence[object]], cores: int, watch_memory: bool = False, may_fail: bool = False
) -> Usage:
    """Run the commands in turn on that many cores. CPU time covers every descendant."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if len(allowed) < cores:
        sys.exit(f"{cores} cores are needed")
    # Orphans become our children, so their time is counted too.
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    start, cpu, peaks = time.perf_counter(), _children_cpu(), (0, 0)
    for command in commands:
        with subprocess.Popen(
            list(map(str, command)),
            env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        ) as process:
            while True:
                try:
                    output = process.communicate(timeout=0.2 if watch_memory else None)[0]
                    break
                except subprocess.TimeoutExpired:
                    with suppress(psutil.Error):
                        peaks = tuple(map(max, peaks, _memory(psutil.Process(process.pid))))
        if process.returncode and not may_fail:
            sys.exit(f"{command[0]} failed: {output.decode(errors='replace')[-1000:]}")
    wall = time.perf_counter() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return Usage(wall, _children_cpu() - cpu, *peaks)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory(driver: psutil.Process) -> tuple[int, int]:
    trees = ([worker, *worker.children(recursive=True)] for worker in driver.children())
    largest = max((sum(process.memory_info().rss for process in tree) for tree in trees), default=0)
    return driver.memory_info().rss, largest
