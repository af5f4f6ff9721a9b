"""`rastrum.transcribe_collection`."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.tasks import TaskRunner, TaskWorkers
from rastrum.errors import RastrumError
from rastrum.imaging.page_ranges import ALL_PAGES, PageRange
from rastrum.layout.detector import SHIPPED as SHIPPED_DETECTOR
from rastrum.notation.playback.orchestration import instrument_names
from rastrum.outputs import OutputFolder
from rastrum.params import or_shipped
from rastrum.recognition.model.exported import SHIPPED as SHIPPED_RECOGNISER
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.subprocesses import usable_cores
from rastrum.transcription.collection.plan import Input, find_inputs, plan_jobs
from rastrum.transcription.collection.receipts import Receipt, Status, load_receipts, one_run_at_a_time
from rastrum.transcription.collection.table import TABLE, table_bytes
from rastrum.transcription.collection.tasks import Batch, Job, Outcome, Request, run_job
from rastrum.transcription.files import Options, check_request
from rastrum.transcription.transcriber import MOST_WORKERS

PAGE_SECONDS = 120

_MANY = 10  # files, for which the progress bar is shown outside a terminal too
_LARGEST_BATCH, _LEAST_BATCHES = 16, 64


@dataclass(frozen=True)
class Collection:
    """What came of a run."""

    receipts: list[Receipt]  # one for each input, in their order
    skipped: int  # how many of them an earlier run had settled
    table: Path

    def __str__(self) -> str:
        counts = Counter(receipt.status for receipt in self.receipts)
        statuses = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
        return (
            statuses + f" ({self.skipped:,} from an earlier run)" * bool(self.skipped) + f"; see {self.table}"
        )

    __repr__ = __str__


def transcribe_collection(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path,
    to: str = "musicxml",
    *,
    each: bool = True,
    overwrite: bool = False,
    pages: str | int | PageRange = ALL_PAGES,
    review: bool = False,
    split: bool = False,
    chords: str | None = None,
    instruments: str | Sequence[str] = (),
    boxes: str | Path | None = None,
    model: str | Path | None = None,
    detector: str | Path | None = None,
    params: DecodeParams | None = None,
    timeout: float = PAGE_SECONDS,
    workers: int | None = None,
    runner: Mapping[str, object] | None = None,
    on_receipt: Callable[[Receipt], object] = lambda receipt: None,
) -> Collection:
    """Read any number of files into a score each. Run again after any interruption, it does only what is left.

    Args:
        inputs: PDFs, pictures, and folders of them.
        output: The folder for the scores, and for transcribed.csv, which lists every input.
        to: The scores' format.
        each: Whether each file under a folder is a score, in the same subfolders of `output`. Else a folder is one.
        overwrite: Whether to replace scores that were edited or written by others. They are kept as NAME.1.bak.
        pages, review, split, chords, instruments, boxes: As the options of `rastrum transcribe`.
        model, detector, params: As for `load_transcriber`.
        timeout: The seconds after which a page is given up, and its file with it.
        workers: How many cores to use on this machine; by default all.
        runner: Beam pipeline options, as for `build_corpus`. A cluster's workers must reach the same paths.
        on_receipt: Called for each input as soon as it is finished, and for failures of earlier runs.

    An input that fails raises no error: its receipt has the `status` and the `failures`.
    """
    paths, folder = (
        [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)],
        Path(output),
    )
    chosen = pages if isinstance(pages, PageRange) else PageRange.parse(str(pages))
    options = Options(chosen, review, split, chords, tuple(instrument_names(instruments)))
    check_request(folder, to, options)
    if not paths:
        raise RastrumError("there is nothing to read: the list of inputs is empty")
    if not (0 < timeout < 1e6 and (workers is None or workers > 0)):
        raise RastrumError(
            "the timeout and the number of workers must be above 0, and the timeout under a million"
        )
    weights = or_shipped(model, SHIPPED_RECOGNISER), or_shipped(detector, SHIPPED_DETECTOR)
    if missing := [file for file in weights if not file.is_file()]:
        raise RastrumError(f"{missing[0]}: there is no such file")
    request = Request(
        folder.absolute(),
        to,
        options,
        params or DecodeParams(),
        weights[0].absolute(),
        weights[1].absolute(),
        Path(boxes).absolute() if boxes else None,
        overwrite,
        timeout,
    )
    cluster = TaskRunner(workers, runner or {})
    with one_run_at_a_time(folder):
        found = list(find_inputs(paths, each))
        earlier = _without_past_failures(load_receipts(folder), found, folder)
        jobs = plan_jobs(found, request, earlier)
        ledger = _Ledger(folder, jobs, earlier, on_receipt)
        pending = []
        for job in jobs:
            if job.is_done(request):
                ledger.add(Outcome(job.receipt, is_new=False))
            else:
                pending.append(job)
        pending.sort(key=lambda job: job.receipt.status is Status.FAILED)  # what hung before may hang again
        try:
            if cluster.is_local:
                _run_here(request, pending, workers or usable_cores(), ledger)
            else:
                _run_on_cluster(request, pending, cluster, ledger)
        finally:
            ledger.write_table()
    return Collection([ledger.receipts[job.receipt.name] for job in jobs], ledger.skipped, folder / TABLE)


def _without_past_failures(
    receipts: Sequence[Receipt], inputs: Sequence[Input], folder: Path
) -> list[Receipt]:
    """Forget failed inputs that are gone, and folders that were absent, empty or locked but now give `inputs`."""
    parents = map(Path.resolve, {own.path.parent for own in inputs})
    opened = {str(above) for parent in parents for above in (parent, *parent.parents)}
    kept = []
    for receipt in receipts:
        if receipt.scores or (
            os.path.lexists(receipt.source) and os.path.realpath(receipt.source) not in opened
        ):
            kept.append(receipt)
        else:
            receipt.path(folder).unlink()
    return kept


class _Ledger:
    """The latest receipt of every input, this run's first. It keeps the table nearly up to date."""

    def __init__(
        self,
        folder: Path,
        jobs: Sequence[Job],
        earlier: Sequence[Receipt],
        on_receipt: Callable[[Receipt], object],
    ) -> None:
        self._folder, self._on_receipt = OutputFolder(folder), on_receipt
        self.receipts = {job.receipt.name: replace(job.receipt, status=Status.WAITING) for job in jobs}
        for receipt in sorted(earlier, key=lambda receipt: receipt.name):
            self.receipts.setdefault(receipt.name, receipt)
        self.skipped = 0
        self._due = time.monotonic() + 5

    def add(self, outcome: Outcome) -> None:
        receipt = self.receipts[outcome.receipt.name] = outcome.receipt
        self.skipped += not outcome.is_new
        if outcome.is_new or receipt.failures:
            self._on_receipt(receipt)
        if outcome.is_new and time.monotonic() > self._due:
            self.write_table()

    def write_table(self) -> None:
        start = time.monotonic()
        self._folder.write(TABLE, table_bytes(self.receipts.values()))
        self._due = start + max(5, 100 * (time.monotonic() - start))  # a hundredth of the run, however long


def _run_here(request: Request, jobs: Sequence[Job], cores: int, ledger: _Ledger) -> None:
    """A file gets one core, or several if it is that much of what is left. No more than `cores` are ever given out."""
    running: dict[Future[Outcome], Job] = {}
    left = sum(job.size for job in jobs)

    def share(job: Job) -> int:
        return min(max(round(cores * job.size / (left or 1)), 1), MOST_WORKERS)

    def finish_some() -> None:
        nonlocal left
        # A wait without end would miss a Ctrl-C that came just before it, or to another thread.
        for done in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            left -= running.pop(done).size
            ledger.add(done.result())
            bar.update()

    quiet = None if len(jobs) < _MANY else False  # None: only in a terminal
    with (
        tqdm(desc="Reading", total=len(jobs), unit=" scores", leave=False, disable=quiet) as bar,
        ThreadPoolExecutor(cores) as threads,
        TaskWorkers.started() as workers,  # they end first, or Ctrl-C would wait for their files
    ):
        for job in jobs:
            while share(job) + sum(own.cores for own in running.values()) > cores:
                finish_some()
            job = job._replace(cores=share(job))
            running[threads.submit(run_job, request, job, workers)] = job
        while running:
            finish_some()


def _run_on_cluster(request: Request, jobs: Sequence[Job], cluster: TaskRunner, ledger: _Ledger) -> None:
    def written(job: Job) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            return (own := job.receipt.path(request.folder).stat()).st_ino, own.st_mtime_ns
        return None

    waiting = {job.receipt.name: (job, written(job)) for job in jobs}

    def finished() -> list[str]:
        """Beam gives no results, but each job leaves a new receipt."""
        for name, (job, before) in list(waiting.items()):
            if written(job) != before and (receipt := job.receipt.stored(request.folder)).is_whole(
                request.folder
            ):
                del waiting[name]
                ledger.add(Outcome(receipt))
        return [job.receipt.name for job in jobs if job.receipt.name not in waiting]

    size = min(math.ceil((len(jobs) + 1) / _LEAST_BATCHES), _LARGEST_BATCH)
    batches = [Batch(request, jobs[start : start + size]) for start in range(0, len(jobs), size)]
    with cluster:
        cluster.run(batches, "Reading", dict.fromkeys(waiting, 1), finished)
    for job, before in waiting.values():
        if written(job) == before:
            raise RastrumError(
                f"{request.folder}: the cluster left nothing there; use a folder that all workers reach"
            )
    # Also for those seen before: a receipt is stored again if its review page fails.
    for job in jobs:
        if (receipt := job.receipt.stored(request.folder)) != ledger.receipts[receipt.name]:
            ledger.add(Outcome(receipt))
