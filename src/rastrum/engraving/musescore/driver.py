"""Engraving with MuseScore, and reading its own file formats."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from rastrum.engraving.drawing import DrawnPage, EngravingError, Job
from rastrum.engraving.musescore.adapting import adapt
from rastrum.engraving.musescore.document import write_mscx
from rastrum.engraving.musescore.pages import read_pages
from rastrum.engraving.musescore.program import HOW_TO_GET, Program, Task, find_program, run_tasks
from rastrum.engraving.musescore.sheet import fitted_space
from rastrum.engraving.placing import drawn_bars
from rastrum.engraving.style import POINTS_PER_MM, MusicFont
from rastrum.errors import RastrumError


def version() -> str | None:
    if program := find_program():
        return program.version
    _say_how_to_get_it()
    return None


@cache
def _say_how_to_get_it() -> None:
    logging.getLogger(__name__).warning("%s. Verovio engraves in its place.", HOW_TO_GET)


def substitute_fonts() -> Mapping[MusicFont, MusicFont]:
    major, minor = map(int, _program().version.split(".")[:2])
    newer: dict[MusicFont, MusicFont] = {"Leland": "Bravura", "Petaluma": "MuseJazz"}
    return {"Leipzig": "Emmentaler", **(newer if (major, minor) < (3, 6) else {})}


def engrave(jobs: Sequence[Job], seconds: float) -> Iterator[Iterator[DrawnPage]]:
    program = _program()
    with TemporaryDirectory(prefix="rastrum-") as name:
        folder = Path(name)
        tasks = [
            Task(folder / f"{index}.mscx", (folder / f"{index}.pdf", folder / f"{index}.mpos"))
            for index in range(len(jobs))
        ]
        spaces = [fitted_space(*job) for job in jobs]
        failures = {}
        for job, space, task in zip(jobs, spaces, tasks, strict=True):
            adapt(job.score)
            try:
                task.source.write_text(write_mscx(*job, space), encoding="utf-8")
            except EngravingError as error:
                failures[task] = error
        failures |= run_tasks(program, [task for task in tasks if task not in failures], folder, seconds)
        for job, space, task in zip(jobs, spaces, tasks, strict=True):
            yield _pages(job, space, task, failures.get(task))


def _pages(job: Job, space: float, task: Task, failure: EngravingError | None) -> Iterator[DrawnPage]:
    if failure:
        raise failure
    pdf, positions = task.outputs
    yield from read_pages(
        pdf, positions, drawn_bars(job.score), space * POINTS_PER_MM, job.style.margin * POINTS_PER_MM
    )


def to_musicxml(data: bytes, name: str, seconds: float = 120) -> bytes:
    """The contents of an .mscz or .mscx file called `name`, as MusicXML."""
    program = find_program()
    if program is None:
        raise RastrumError(f"{name}: {HOW_TO_GET}")
    with TemporaryDirectory(prefix="rastrum-") as scratch:
        folder = Path(scratch)
        task = Task(folder / f"score{PurePath(name).suffix.lower()}", (folder / "score.musicxml",))
        task.source.write_bytes(data)
        if failure := run_tasks(program, [task], folder, seconds).get(task):
            raise RastrumError(f"{name}: not a score that MuseScore {program.version} can open ({failure})")
        return task.outputs[0].read_bytes()


def _program() -> Program:
    if program := find_program():
        return program
    raise RastrumError(HOW_TO_GET)
