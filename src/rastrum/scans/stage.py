"""From the scans and scores that a user names to a corpus."""

import dataclasses
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tqdm import tqdm

from rastrum.corpus.build_params import BuildParams, Source
from rastrum.corpus.ingest import catalogue_entry
from rastrum.corpus.records import CatalogueEntry, Origin, Reject
from rastrum.corpus.rights import Terms, folder_terms, join_notices, separate_terms
from rastrum.corpus.rows import RowParams
from rastrum.corpus.sources.ossq import CREDIT, LICENCE
from rastrum.corpus.works import find_works
from rastrum.errors import OnError, RastrumError, handing_errors, without_folders
from rastrum.imaging.page_ranges import ALL_PAGES, PageRange
from rastrum.imaging.pages import list_files, read_inputs, read_pages
from rastrum.layout.barlines import find_barlines
from rastrum.layout.detector import Detector
from rastrum.notation.files import SUFFIXES, read_scores
from rastrum.params import load_params
from rastrum.scans.crops import cropped_system
from rastrum.scans.model_labels import read_sure_systems
from rastrum.scans.ossq import OssqScore, read_release
from rastrum.scans.pairing import difference, pair_pages, read_edition, score_systems
from rastrum.scans.samples import Piece, ScannedSystem
from rastrum.scans.settings import PairParams
from rastrum.scans.writing import write_corpus
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.transcriber import Transcriber

_log = logging.getLogger(__name__)


class ScanSource(NamedTuple):
    name: str  # its folder's name, a slash, and its own
    scores: list[Path]  # they tell which work it is
    terms: Terms
    samples: Callable[[Detector], Iterator[ScannedSystem | Reject]]
    model_labelled: bool = False


def _find_scans(
    inputs: Sequence[Path], pages: PageRange, params: PairParams
) -> Iterator[ScanSource | RastrumError]:
    """The scans in `inputs`: a scan with its scores after or beside it, a folder of such pairs, or a release."""
    labeller = cache(lambda: load_transcriber(params.model_labels))
    groups: list[tuple[Path, list[Path]]] = []
    for path in inputs:
        if not _is_score(path):
            groups.append((path, []))
        elif groups:
            groups[-1][1].append(path)
        else:
            raise RastrumError(f"{path}: a score must come after its scan")
    for path, scores in groups:
        folder = (path if path.is_dir() else path.parent).resolve().name or "scans"
        if not path.exists():
            yield RastrumError(f"{path}: no such file or folder")
        elif scores:
            yield _whole_pages(f"{folder}/{path.name}", path, scores, pages)
        elif quartets := list(read_release(path, params.ossq_pictures)):
            for quartet in quartets:
                own = [quartet.score] if quartet.score else []
                yield ScanSource(
                    f"ossq-omr/{quartet.id}", own, Terms(LICENCE, CREDIT), partial(_quartet, quartet)
                )
        else:
            beside = defaultdict(list)
            for file in filter(
                _is_score, sorted(path.rglob("*") if path.is_dir() else path.parent.iterdir())
            ):
                beside[file.with_suffix("")].append(file)
            for file in list_files([path]):
                name = f"{folder}/{file.relative_to(path if path.is_dir() else path.parent).as_posix()}"
                if file.is_dir():
                    yield RastrumError(f"{file}: there is no PDF or picture in this folder")
                elif found := beside[file.with_suffix("")]:
                    best = min(found, key=lambda score: SUFFIXES.index(score.suffix.lower()))
                    yield _whole_pages(name, file, [best], pages)
                elif params.model_labels:
                    yield _whole_pages(name, file, [], pages, labeller())
                else:
                    yield RastrumError(
                        f"{file}: no score of the same name is beside it, and none is named after it; "
                        "`--model-labels shipped` labels it by its reading"
                    )


def _is_score(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _whole_pages(
    name: str, path: Path, scores: list[Path], pages: PageRange, labeller: Transcriber | None = None
) -> ScanSource:
    def samples(detector: Detector) -> Iterator[ScannedSystem | Reject]:
        if labeller:
            return read_sure_systems(
                read_inputs([path], None, pages), dataclasses.replace(labeller, detector=detector)
            )
        return pair_pages(read_inputs([path], None, pages), read_edition(scores), detector)

    # A name that is not valid UTF-8 could not be stored in Parquet.
    name = name.encode(errors="replace").decode()
    return ScanSource(name, scores, folder_terms(str(path.parent)), samples, labeller is not None)


def _quartet(quartet: OssqScore, detector: Detector) -> Iterator[ScannedSystem | Reject]:
    """The release's own pictures of systems, or else the pages of its PDF."""
    for index, system in enumerate(quartet.systems):
        systems = list(score_systems(system.music(), system.label.name))
        music = systems[0]
        picture = cropped_system(next(read_pages(system.image)).image, len(music.shown), detector)
        if picture is None or len(systems) > 1:
            yield Reject("staff_count", f"{system.image.name} has not the staves of {music}", index)
        elif differs := difference(len(picture.staves), find_barlines(picture), music):
            yield Reject(differs[0], f"{system.image.name} {differs[1]}", index)
        else:
            music.score.opens_piece = not index
            yield ScannedSystem(picture, music.music(music.shown), system.page - 1, index)
    if quartet.systems:
        return
    if quartet.pdf and quartet.score:
        yield from pair_pages(
            read_pages(quartet.pdf, quartet.pages()), read_edition([quartet.score]), detector
        )
    else:
        yield Reject("system_count", quartet.fault)


def pair_scans(
    inputs: Sequence[Path],
    output: str | Path,
    params: PairParams | None = None,
    pages: PageRange = ALL_PAGES,
    detector: Detector | None = None,
    on_error: OnError = None,
    on_misfit: Callable[[str], object] = lambda line: None,
    replace: bool = False,
) -> dict[str, Any]:
    """Write the systems of the pages that fit their scores as a corpus, and return its manifest.

    With `params.model_labels`, a scan without a score gives the systems that are read without any doubt.
    `on_misfit` gets a line for each other page. With `on_error`, an unreadable file does not stop the rest.
    A corpus of other scans in `output` is refused, unless `replace`.
    """
    params, network = params or PairParams(), detector or Detector()
    encodings = load_params(RowParams, None, encodings=params.encodings).encodings
    scans: dict[str, ScanSource] = {}
    entries: list[CatalogueEntry] = []
    notices: dict[str, str] = {}
    for scan in tqdm(list(_find_scans(inputs, pages, params)), "Reading scores", leave=False, delay=2):
        with handing_errors(on_error):
            if isinstance(scan, RastrumError):
                raise scan
            if scan.name in scans:
                raise RastrumError(f"{scan.name}: two scans have this name; name a folder that holds both")
            entries += (own := _entries(scan))
            notices[scan.name] = join_notices(entry.rights for entry in own)
            scans[scan.name] = scan
    works = _assign(entries, params, {name for name, scan in scans.items() if scan.model_labelled})

    def samples(scan: ScanSource) -> Iterator[ScannedSystem | Reject]:
        told = set()
        try:
            for sample in scan.samples(network):
                if isinstance(sample, Reject) and sample.detail not in told:
                    told.add(sample.detail)
                    on_misfit(
                        sample.detail if sample.system_index is not None else f"{scan.name}: {sample.detail}"
                    )
                yield sample
        except RastrumError as error:
            with handing_errors(on_error):
                raise
            yield Reject("unreadable", without_folders(str(error), inputs))
        progress.update()

    def piece(scan: ScanSource) -> Piece:
        # A score's licence is not that of its scan, so only its notice is taken.
        licence, stated = separate_terms(params.licence or scan.terms.licence, "")
        credit = params.credit or scan.terms.credit or scan.name.partition("/")[0]
        notice = join_notices([stated, notices[scan.name]])
        return Piece(scan.name, *works[scan.name], scan.name, licence, credit, samples(scan), notice)

    pieces = list(map(piece, scans.values()))
    with tqdm(desc="Pairing", total=len(pieces), leave=False, unit="scan", delay=2) as progress:
        manifest = write_corpus(pieces, output, encodings, inputs, replace)
    for split in ("train", "test") if len(pieces) > 1 and not params.split else ():
        if not manifest["splits"][split]["systems"]:
            _log.warning(
                "The %s split is empty. Name scans with scores in `test`, and set `split: train`.", split
            )
    return manifest


def _entries(scan: ScanSource) -> list[CatalogueEntry]:
    """What `build` would know of its scores. They are one work, since they are in one scan."""
    entries = []
    for path in scan.scores:
        if not path.is_file():
            raise RastrumError(f"{path}: no such file")
        origin = Origin(scan.name, place="/".join(["files", *path.resolve().parts[-2:]]))
        entries += [catalogue_entry(origin, score) for score in read_scores(path)]
    nameless = CatalogueEntry(scan.name, scan.name, "", "", "", [], [], "", "", 0, 0)
    return [entry._replace(keys=[*entry.keys, f"path:~{scan.name}"]) for entry in entries or [nameless]]


def _assign(
    entries: Sequence[CatalogueEntry], params: PairParams, model_labelled: set[str]
) -> dict[str, tuple[str, str]]:
    """The work and the split of each scan. A model's own labels cannot judge it, so they are only trained on."""
    names = {entry.source for entry in entries}
    named = {
        split: {name for pattern in patterns for name in _matching(pattern, names)}
        for split, patterns in (("test", params.test), ("validation", params.validation))
    }
    for split, wanted in named.items():
        if unscored := model_labelled & wanted:
            raise RastrumError(f"{min(unscored)}: it is named for the {split} split, but has no score")
    shares = params.model_dump(include={"validation_share", "test_share", "split_seed"})
    # Only the names of the sources matter here, and a folder's need not be one that `build` allows.
    sources = {entry.collection: Source(path="") for entry in entries}
    dealing = load_params(BuildParams, None, **shares).model_copy(update={"sources": sources})
    works: dict[str, tuple[str, str]] = {}
    for work in find_works(entries, (), dealing):
        own = {entry.source for entry in work.entries}
        split = next((split for split, wanted in named.items() if own & wanted), params.split or work.split)
        split = "train" if own & model_labelled else split
        works |= dict.fromkeys(own, (work.work_id, split))
    return works


def _matching(pattern: str, names: set[str]) -> list[str]:
    """A pattern that is misspelt must not leave a test piece in training."""
    found = [
        name
        for name in names
        for path in [PurePosixPath(name)]
        if any(part == pattern or fnmatchcase(part, pattern) for part in (name, path.name, path.stem))
    ]
    if not found:
        raise RastrumError(
            f"no scan is called '{pattern}'" + "".join(f"; one is {name}" for name in sorted(names)[:1])
        )
    return found
