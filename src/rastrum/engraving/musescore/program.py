"""Finding MuseScore, and running it on many files so that one bad file costs only itself."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rastrum.children import child_process
from rastrum.engraving.drawing import EngravingError
from rastrum.errors import RastrumError

HOW_TO_GET = (
    "MuseScore was not found: install it (apt install musescore3, or from https://musescore.org), "
    "or set RASTRUM_MUSESCORE to its program"
)
# At this export resolution a unit of an .mpos file is 0.02 points.
RESOLUTION = 300

_NAMES = (
    "mscore3",
    "musescore3",
    "/Applications/MuseScore 3.app/Contents/MacOS/mscore",
    "mscore4portable",
    "musescore4",
    "mscore",
    "musescore",
    "/Applications/MuseScore 4.app/Contents/MacOS/mscore",
)
_START_SECONDS = 60
_POLL_SECONDS = 0.5


class Program(NamedTuple):
    path: str
    version: str

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])


class Task(NamedTuple):
    source: Path
    outputs: tuple[Path, ...]  # written in order; the last is an XML file

    def is_done(self) -> bool:
        last = self.outputs[-1]
        return last.exists() and re.search(rb"</score[-\w]*>\s*$", last.read_bytes()[-40:]) is not None


def find_program() -> Program | None:
    """The program that RASTRUM_MUSESCORE names, else MuseScore 3, else MuseScore 4."""
    return _find(os.environ.get("RASTRUM_MUSESCORE", ""), os.environ.get("PATH", ""))


@cache
def _find(chosen: str, search_path: str) -> Program | None:
    for name in [chosen] if chosen else _NAMES:
        if (path := shutil.which(name, path=search_path)) and (version := _version(path)):
            return Program(path, version)
    if chosen:
        raise RastrumError(f"{chosen}: RASTRUM_MUSESCORE must name the program of MuseScore 3 or 4")
    return None


def _version(path: str) -> str | None:
    with (
        TemporaryDirectory(prefix="rastrum-") as home,
        child_process(
            [path, "--version"], env=_environment(home), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as child,
        suppress(subprocess.TimeoutExpired),
    ):
        said = child.communicate(timeout=_START_SECONDS)[0].decode(errors="replace")
        if found := re.search(r"(?i)m(?:use)?score\S*(?: \w+)? ([34]\.\d+(?:\.\d+)?)", said):
            return found[1]
    return None


def _environment(home: str) -> dict[str, str]:
    # Its own settings folders: the user's preferences must not change a corpus, nor we theirs.
    folders = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), home)
    return {**os.environ, **folders, "QT_QPA_PLATFORM": "offscreen", "QT_LOGGING_RULES": "*=false"}


def command_line(program: Program, tasks: Sequence[Task], folder: Path) -> list[str]:
    """Write the job file into `folder`, and return the command that runs it."""
    job = folder / "job.json"
    entries: list[dict[str, object]]
    if program.major == 3:
        entries = [{"in": str(task.source), "out": list(map(str, task.outputs))} for task in tasks]
        options = ["--no-synthesizer", "--no-midi", "--config-folder", str(folder)]
    else:
        # Version 4 has dropped those options, and its early releases take one output an entry.
        entries = [{"in": str(task.source), "out": str(out)} for task in tasks for out in task.outputs]
        options = []
    job.write_text(json.dumps(entries), encoding="utf-8")
    return [program.path, *options, "--force", "--image-resolution", str(RESOLUTION), "--job", str(job)]


def run_tasks(
    program: Program, tasks: Sequence[Task], folder: Path, seconds: float
) -> dict[Task, EngravingError]:
    """Run all the tasks, each within `seconds`. Returns those that failed."""
    failures = {}
    pending = list(tasks)
    while pending:
        status = _run(program, pending, folder, seconds)
        first, pending = pending[0], [task for task in pending if not task.is_done()]
        if not pending:
            break
        # MuseScore does not say when the disk is full. This write does, and that is no fault of a score.
        (folder / "room").write_bytes(bytes(1 << 20))
        if status is None:
            failures[pending.pop(0)] = EngravingError(
                "engraver_timeout", f"MuseScore took over {seconds:g} s"
            )
        elif pending[0] == first:  # else it is tried again first: an earlier score may have done the harm
            failures[pending.pop(0)] = EngravingError(
                "engraver_crash", f"MuseScore ended with status {status}"
            )
    return failures


def _run(program: Program, tasks: Sequence[Task], folder: Path, seconds: float) -> int | None:
    """The exit status, or None when a task ran out of time."""
    with child_process(
        command_line(program, tasks, folder),
        env=_environment(str(folder)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as child:
        waiting = list(tasks)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return child.wait(_POLL_SECONDS)
            while waiting and waiting[0].is_done():
                waiting.pop(0)
                deadline = time.monotonic() + seconds
    return None
