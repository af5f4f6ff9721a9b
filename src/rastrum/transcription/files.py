"""PDFs and pictures to score files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from rastrum.errors import OnError, RastrumError, handing_errors, naming
from rastrum.imaging.page_ranges import ALL_PAGES, PageRange
from rastrum.imaging.pages import Page, count_pages, is_folder, list_files, read_inputs
from rastrum.layout.detector import Detector
from rastrum.lettering.letterer import Letterer
from rastrum.notation.chords import spell_chords
from rastrum.notation.convert import Converted, OutputNames, output_format, write_book
from rastrum.notation.formats import Format
from rastrum.notation.model import Reading, Score
from rastrum.notation.playback.orchestration import instrument_names
from rastrum.outputs import check_writable
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.transcription.assembly import assemble
from rastrum.transcription.pieces import split_scores
from rastrum.transcription.remarks import TABLATURE, page_remarks
from rastrum.transcription.results import MissingPage, ReadPage, Transcription, systems_of
from rastrum.transcription.review.page import remove_review, review_path, write_review
from rastrum.transcription.transcriber import Transcriber

_LONG_JOB = 10  # pages


@dataclass(frozen=True)
class Options:
    pages: PageRange = ALL_PAGES  # of each file or folder
    review: bool = False  # write a review page beside each score
    split: bool = False  # a score for each movement or piece
    chords: str | None = None  # how chord symbols are spelt
    instruments: str | Sequence[str] = ()  # of the parts without a name, from the top; in a text, with commas


@dataclass(frozen=True)
class Transcribed(Converted):
    transcription: Transcription
    review: Path | None


def load_transcriber(
    model: str | Path | None = None,
    detector: str | Path | None = None,
    params: DecodeParams | None = None,
    workers: int | None = None,
) -> Transcriber:
    """The shipped recogniser and detector, unless `model` or `detector` names a file of your own.

    It reads as many pages at once as there are cores, or as `workers` says.
    """
    recogniser = load_recogniser(model)
    params = recogniser.decoding.overruled_by(params)
    return Transcriber(recogniser, Detector(detector), params, letterer=Letterer(), workers=workers)


def transcribe(
    inputs: Sequence[Path],
    output: Path,
    transcriber: Transcriber | None = None,
    to: str | None = None,
    on_error: OnError = None,
    options: Options | None = None,
) -> list[Transcribed]:
    """Without `to`, all inputs are the pages of one score, and the extension of `output` names its format.

    With `to`, each file or folder is a score of its own, written into the folder `output`. An input that fails
    raises an error, unless `on_error` takes it; the others are then still read.
    """
    return list(
        transcribe_each(inputs, output, transcriber or load_transcriber(), to, on_error, options or Options())
    )


def transcribe_each(
    inputs: Sequence[Path],
    output: Path,
    transcriber: Transcriber,
    to: str | None,
    on_error: OnError,
    options: Options,
) -> Iterator[Transcribed]:
    """As `transcribe`, giving each score as soon as it is written."""
    target = check_request(output, to, options)
    inputs = list(dict.fromkeys(inputs))
    names = OutputNames(list_files(inputs))
    total = count_pages(inputs, options.pages)
    quiet = None if total < _LONG_JOB else False  # None: only in a terminal
    with tqdm(desc="Reading", total=total, unit="page", leave=False, disable=quiet) as progress:
        for sources in [[source] for source in inputs] if to else [inputs]:
            with handing_errors(on_error):
                path = names.claim(output / (score_stem(sources[0]) + target.suffix) if to else output)
                for file in (path, review_path(path))[: 1 + options.review]:
                    check_writable(file)
                results = read_scores(sources, transcriber, options, on_error, progress.update)
                for number, result in enumerate(results, 1):
                    own = names.claim(path.with_stem(f"{path.stem}-{number}")) if len(results) > 1 else path
                    book = [Reading(result.score, result.remarks)]
                    written = write_book(sources[0], book, own, target, options.chords)
                    review = names.claim(review_path(own)) if options.review else None
                    remarks = written.remarks + remove_review(review or review_path(own))
                    if review:
                        write_review(result, review, own.stem, transcriber.cores)
                    yield Transcribed(written.source, own, remarks, result, review)


def check_request(output: Path, to: str | None, options: Options) -> Format:
    """Raise what is wrong with a request before any page is read, or else return its format."""
    target = output_format(output, to)
    spell_chords(Score(), options.chords)
    instrument_names(options.instruments)
    return target


def read_scores(
    sources: Sequence[Path],
    transcriber: Transcriber,
    options: Options,
    on_error: OnError = None,
    page_done: Callable[[], object] = lambda: None,
) -> list[Transcription]:
    """The pages of `sources` as one score, or as several where `options.split` or its size parts it."""
    instruments = instrument_names(options.instruments)
    pages = []
    for page in transcriber.read_pages(_opened(sources, options.pages), scans=options.review):
        if isinstance(page, ReadPage):
            page_done()
        elif on_error:
            on_error(page.error)
        else:
            raise page.error
        pages.append(page)
    files = dict.fromkeys(str(page.file) for page in pages if isinstance(page, ReadPage))
    if not files:
        return []  # the cause has been given
    with naming(", ".join(files)):
        read = [page for page in pages if isinstance(page, ReadPage)]
        if any(TABLATURE in page.notices for page in read) and not any(page.systems for page in read):
            raise RastrumError("it has tablature only, which is not read")
        results = [
            assemble(systems, () if number else page_remarks(pages), transcriber.params.costs, instruments)
            for number, systems in enumerate(split_scores(systems_of(pages), options.split))
        ]
        if not any(result.holds_music for result in results):
            raise RastrumError("no music was found")
    return results


def _opened(sources: Sequence[Path], pages: PageRange) -> Iterator[Page | MissingPage]:
    errors: list[Exception] = []
    for page in read_inputs(sources, errors.append, pages):
        yield from map(MissingPage, errors)
        errors.clear()
        yield page
    yield from map(MissingPage, errors)


def score_stem(source: Path) -> str:
    """What the score of a file or folder is called."""
    return source.resolve().name if is_folder(source) else source.stem
