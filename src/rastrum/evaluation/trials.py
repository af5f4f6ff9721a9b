"""Several recognisers or decodings, tried on the same whole pages as `rastrum transcribe` would read them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

from pydantic import PositiveFloat, PositiveInt
from tqdm import tqdm

from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance, Ignorable, compare_in, pooled
from rastrum.evaluation.samples import Sample, ScoreFile
from rastrum.imaging.pages import Page, read_inputs
from rastrum.layout.detector import Detector
from rastrum.layout.model import PageLayout
from rastrum.layout.segmentation import segment_page
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.params import Params
from rastrum.recognition.model.network_params import Device
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser, needs_torch
from rastrum.subprocesses import ChildError, Worker, map_in_workers, usable_cores
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.transcriber import Transcriber

_LOADING_SECONDS = 3600  # a tower may have to be downloaded


class TrialParams(Params):
    ignore: frozenset[Ignorable] = frozenset({"lyrics"})  # which labels leave out
    seconds: PositiveFloat = 600  # for reading one page, and again for scoring it
    workers: PositiveInt | None = None  # by default one a core, or one where PyTorch reads
    device: Device = "auto"


class Candidate(NamedTuple):
    model: Path
    decoding: DecodeParams = DecodeParams()  # the keys that it sets overrule the model's own


class PageOutcome(NamedTuple):
    musicxml: bytes | None  # None where the page could not be read
    distance: Distance
    seconds: float  # of CPU, for reading it


class Trial(NamedTuple):
    """What one candidate made of each page."""

    candidate: Candidate
    pages: Sequence[PageOutcome]

    @property
    def distances(self) -> list[Distance]:
        return [page.distance for page in self.pages]

    @property
    def omr_ned(self) -> float:
        return pooled(self.distances)


def run_trials(
    candidates: Sequence[Candidate],
    pages: Sequence[Sample],
    detector: Path | None = None,
    params: TrialParams | None = None,
) -> list[Trial]:
    """Read and score `pages` with each of `candidates`. A page that fails or hangs counts as wholly wrong."""
    params = params or TrialParams()
    in_torch = any(needs_torch(candidate.model, params.device) for candidate in candidates)
    workers = min(params.workers or (1 if in_torch else usable_cores()), max(1, len(pages)))
    outcomes = map_in_workers(partial(_try_page, candidates, detector, params), pages, workers)
    by_page = list(tqdm(outcomes, "Reading whole pages", len(pages), unit="page", leave=False))
    return [Trial(own, [page[number] for page in by_page]) for number, own in enumerate(candidates)]


def first_of_the_best(trials: Sequence[Trial], tolerance: float) -> Trial:
    """The first of `trials` whose OMR-NED is within `tolerance` of the lowest."""
    least = min(trial.omr_ned for trial in trials)
    return next(trial for trial in trials if trial.omr_ned <= least + tolerance)


def _try_page(
    candidates: Sequence[Candidate], detector: Path | None, params: TrialParams, worker: Worker, page: Sample
) -> list[PageOutcome]:
    @cache  # candidates often agree on a page
    def distance(musicxml: bytes | None) -> Distance:
        return compare_in(worker, (musicxml, page.score), params.seconds, params.ignore)

    outcomes = []
    for candidate in candidates:
        networks = candidate.model, detector, params.device
        worker.call(_load, *networks, seconds=_LOADING_SECONDS)
        try:
            read = worker.call(_read, networks, candidate.decoding, page.picture, seconds=params.seconds)
        except ChildError as error:
            read = None, str(error), params.seconds
        musicxml, cause, seconds = read
        scored = distance(musicxml)
        outcomes.append(PageOutcome(musicxml, replace(scored, cause=cause or scored.cause), seconds))
    return outcomes


# The rest runs in the child.


@cache
def _transcriber(model: Path | None, detector: Path | None, device: str) -> Transcriber:
    """Those of one detector share all but their recognisers."""
    if model is None:
        return load_transcriber(None, detector)
    return replace(_transcriber(None, detector, device), recogniser=load_recogniser(model, device))


def _load(model: Path, detector: Path | None, device: str) -> None:
    _transcriber(model, detector, device)


@lru_cache(1)
def _segmented(picture: Path | ScoreFile, detector: Detector) -> list[tuple[Page, PageLayout]]:
    """The pages of `picture` with their layouts, which all candidates share."""
    with TemporaryDirectory() as folder:
        path = picture if isinstance(picture, Path) else Path(folder, picture.name)
        if isinstance(picture, ScoreFile):
            path.write_bytes(picture.data)
        return [(page, segment_page(page.image, detector)) for page in read_inputs([path])]


def _read(
    networks: tuple[Path, Path | None, str], decoding: DecodeParams, picture: Path | ScoreFile
) -> tuple[bytes | None, str, float]:
    """The MusicXML or else the cause of failure, and the CPU seconds."""
    transcriber = _transcriber(*networks)
    pages = _segmented(picture, transcriber.detector)
    transcriber = replace(
        transcriber,
        params=transcriber.recogniser.decoding.overruled_by(decoding),
        segment=lambda image, _: next(layout for page, layout in pages if page.image is image),
    )
    start = process_time()
    try:
        return write_musicxml(transcriber.read(page for page, _ in pages).score), "", process_time() - start
    except RastrumError as error:
        return None, str(error), process_time() - start
