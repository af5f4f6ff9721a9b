"""One file of a collection, read and written in a worker process, so that a hang or a crash costs only that file."""

import errno
import hashlib
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rastrum.corpus.tasks import START_SECONDS, TaskWorkers
from rastrum.digests import digest, file_checksum
from rastrum.errors import RastrumError, one_line
from rastrum.imaging.pages import is_folder, list_files
from rastrum.layout.corrections import load_corrections
from rastrum.notation.convert import book_bytes
from rastrum.notation.formats import FORMATS
from rastrum.notation.model import Reading
from rastrum.outputs import check_writable, kept_remark, set_aside, write_output
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.subprocesses import ChildError, ChildTimeoutError, restart_clock
from rastrum.transcription.collection.receipts import Receipt, Status
from rastrum.transcription.files import Options, load_transcriber, read_scores
from rastrum.transcription.results import Transcription
from rastrum.transcription.review.page import remove_review, review_path, write_review
from rastrum.transcription.transcriber import Transcriber

_FATAL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # every later file would be read in vain


@dataclass(frozen=True)
class Request:
    """What holds for all files. Its paths are absolute, since a cluster's workers have other directories."""

    folder: Path
    to: str
    options: Options
    params: DecodeParams
    model: Path
    detector: Path
    boxes: Path | None
    overwrite: bool
    seconds: float  # for a page


class Job(NamedTuple):
    receipt: Receipt  # of an earlier run, or a blank one
    stamp: str  # of the input as it is now
    settings: str
    taken: frozenset[str]  # other inputs' names, which its pieces must not get
    size: int  # of its input, in bytes
    cores: int = 1  # for its pages

    def is_done(self, request: Request) -> bool:
        """Whether its receipt still holds, as far as that shows without opening the input."""
        return self.receipt.stamp == self.stamp and self.holds(request)

    def holds(self, request: Request) -> bool:
        """Whether its receipt holds for an unchanged input."""
        return (
            self.receipt.settings == self.settings
            and self.receipt.is_whole(request.folder)
            and not (request.overwrite and self.receipt.edited(request.folder))
        )


class Outcome(NamedTuple):
    receipt: Receipt
    is_new: bool = True  # else the input proved unchanged


@dataclass(frozen=True)
class Batch:
    """A cluster's task: enough files to be worth a worker's start."""

    request: Request
    jobs: Sequence[Job]

    def run(self, workers: TaskWorkers) -> None:
        for job in self.jobs:
            run_job(self.request, job, workers)


def run_job(request: Request, job: Job, workers: TaskWorkers) -> Outcome:
    """Bring one input's scores and receipt up to date. Only a fault that is not the input's own is raised."""
    try:
        return workers.call(_update, request, job, seconds=request.seconds)
    except ChildTimeoutError:
        cause = f"a page took over {request.seconds:g} seconds (--timeout)"
    except ChildError:
        cause = "reading it crashed, or ran out of memory"
    return Outcome(_failed(_current(request, job), f"{job.receipt.file}: {cause}").store(request.folder))


def input_files(source: Path) -> list[Path]:
    return list_files([source]) if is_folder(source) else [source]


def input_checksum(source: Path) -> str:
    """A file that cannot be opened has no say. The reading will tell its cause."""
    checksums = []
    for file in input_files(source):
        with suppress(OSError):
            checksums.append((file.name, file_checksum(file)))
    return digest(checksums)


def folded(name: str) -> str:
    """The same for all names that some file system takes for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _current(request: Request, job: Job) -> Receipt:
    """A cluster may run a job twice, so the receipt of the plan can be out of date."""
    return replace(job.receipt.stored(request.folder), file=job.receipt.file, source=job.receipt.source)


def _update(request: Request, job: Job) -> Outcome:
    folder, receipt = request.folder, _current(request, job)
    job, source = job._replace(receipt=receipt), Path(receipt.source)
    try:
        checksum = input_checksum(source)
        if checksum == receipt.checksum and not receipt.failures and job.holds(request):
            return Outcome(replace(receipt, stamp=job.stamp).store(folder), is_new=False)
        if not request.overwrite and (edited := receipt.edited(folder, [receipt.name])):
            return Outcome(_kept(receipt, edited).store(folder))
        check_writable(folder / receipt.name)
    except OSError as error:
        return Outcome(_failed(receipt, _cause(error, receipt)).store(folder))
    restart_clock(START_SECONDS)
    transcriber = replace(_transcriber(request), workers=job.cores)
    restart_clock(request.seconds)
    try:
        return Outcome(_transcribe(request, job, checksum, transcriber))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _FATAL:
            raise
        return Outcome(_failed(_current(request, job), _cause(error, receipt)).store(folder))


@cache
def _transcriber(request: Request) -> Transcriber:
    transcriber = load_transcriber(request.model, request.detector, request.params)
    return replace(transcriber, corrections=load_corrections(request.boxes) if request.boxes else None)


def _transcribe(request: Request, job: Job, checksum: str, transcriber: Transcriber) -> Receipt:
    earlier, source = job.receipt, Path(job.receipt.source)
    pages, errors = 0, list[Exception]()

    def page_done() -> None:
        nonlocal pages
        pages += 1
        restart_clock(request.seconds * (1 + pages / 100))  # after the last page, all are joined

    try:
        results = read_scores([source], transcriber, request.options, errors.append, page_done)
    except RastrumError as error:
        results = []
        errors.append(error)
    failures = [_cause(error, earlier) for error in errors]
    settings = job.settings if pages else ""  # what fails at once costs nothing to try again
    receipt = replace(
        _failed(earlier, *failures), pages=pages, stamp=job.stamp, checksum=checksum, settings=settings
    )
    return _write(request, job, receipt, results) if results else receipt.store(request.folder)


def _write(request: Request, job: Job, receipt: Receipt, results: Sequence[Transcription]) -> Receipt:
    """Put the new scores in the place of the receipt's."""
    folder, options = request.folder, request.options
    names = [_piece_name(job, n) for n in range(1, len(results) + 1)] if results[1:] else [receipt.name]
    books = [
        book_bytes(
            Path(receipt.source), [Reading(own.score, own.remarks)], FORMATS[request.to], options.chords
        )
        for own in results
    ]
    edited = receipt.edited(folder, names)  # again, since reading takes long
    if edited and not request.overwrite:
        return _kept(job.receipt, edited).store(folder)
    remarks = [
        f"{PurePosixPath(name).name}: {remark}" if results[1:] else remark
        for name, (_, own) in zip(names, books, strict=True)
        for remark in own
    ]
    # The old files go, then the receipt is stored, then the new files come. Stopped between any two of these steps,
    # the next run finds a file missing, and none that it would take for someone else's.
    for name in dict.fromkeys([*receipt.scores, *names]):
        review = review_path(Path(name)).as_posix()
        if options.review or name in edited or review in receipt.reviews:  # else it is another format's
            remarks += remove_review(folder / review)
        if name not in edited:
            (folder / name).unlink(missing_ok=True)
        elif name in names:
            remarks.append(kept_remark(Path(name), set_aside(folder / name).relative_to(folder)))
    receipt = replace(
        receipt,
        status=Status.PARTLY_READ if receipt.failures else Status.DONE,
        scores={name: hashlib.sha256(data).hexdigest() for name, (data, _) in zip(names, books, strict=True)},
        reviews=[review_path(Path(name)).as_posix() for name in names if options.review],
        bars=sum(own.score.bar_count for own in results),
        doubtful_bars=sum(len({doubt.bar for doubt in own.doubts}) for own in results),
        unread_systems=sum(
            bool(s.read.failure) and not s.read.is_missing for own in results for s in own.systems
        ),
        remarks=remarks,
    ).store(folder)
    for name, (data, _) in zip(names, books, strict=True):
        write_output(folder / name, data)
    for name, result in zip(receipt.reviews, results, strict=False):
        write_review(result, folder / name, PurePosixPath(name).name.removesuffix(".review.html"), job.cores)
    return receipt


def _piece_name(job: Job, number: int) -> str:
    path = PurePosixPath(job.receipt.name)
    copies = chain([""], (f"_{copy}" for copy in count(2)))
    names = (str(path.with_stem(f"{path.stem}-{number}{copy}")) for copy in copies)
    return next(name for name in names if folded(name) not in job.taken)


def _failed(receipt: Receipt, *failures: str) -> Receipt:
    """Scores and review pages of an earlier run stay, and stay known."""
    blank = Receipt(
        receipt.file, receipt.source, receipt.name, Status.FAILED, receipt.scores, receipt.reviews
    )
    return replace(blank, failures=list(failures))


def _kept(receipt: Receipt, edited: Sequence[str]) -> Receipt:
    whose = "was edited" if edited[0] in receipt.scores else "was there before"
    remark = f"not read, since {edited[0]} {whose}; --overwrite replaces it, and keeps it as .1.bak"
    return replace(receipt, status=Status.KEPT, failures=[], remarks=[remark])


def _cause(error: Exception, receipt: Receipt) -> str:
    """One line, which names the input as the user did."""
    if isinstance(error, OSError):
        text = f"{error.filename or receipt.source}: {error.strerror}"
    else:
        text = str(error) if isinstance(error, RastrumError) else f"{receipt.source}: {error!r}"
    return one_line(text.replace(receipt.source, receipt.file), 2000)
