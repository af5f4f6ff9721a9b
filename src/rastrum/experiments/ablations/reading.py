"""The ablations that train nothing, and read engraved pages: of length, and of damaged boxes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice, product
from pathlib import Path
from typing import Self, TypeVar

from matplotlib.ticker import MaxNLocator
from pydantic import Field, PositiveInt, model_validator
from tqdm import tqdm

from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import LYRICS, Ignorable, Pair
from rastrum.evaluation.rendering import (
    HeldOutWork,
    RenderedPage,
    RenderParams,
    engraved_works,
    held_out_works,
    music_on,
    rendered,
    sampled_pages,
)
from rastrum.evaluation.scoring import Scored, ScoringParams, score_pairs
from rastrum.experiments.ablations.tables import Table, error_columns, plot_bars, plotting, write_table
from rastrum.imaging.crops import Grey
from rastrum.imaging.frames import bounds
from rastrum.imaging.pages import Page
from rastrum.imaging.recipe_files import seeded
from rastrum.layout.detector import BoxKind, Detection, Detector
from rastrum.layout.model import PageLayout, SystemRegion
from rastrum.notation.model import Score
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.transcription.transcriber import Transcriber

T = TypeVar("T")

_DAMAGES = ("merged", "deleted")
_SURE = 0.5  # a detection's score


class ReadingParams(RenderParams, ScoringParams):
    ignore: frozenset[Ignorable] = LYRICS


def _read_document(
    transcriber: Transcriber, work: HeldOutWork, score: Score, pages: Sequence[RenderedPage]
) -> Pair:
    """Consecutive pages read as one score, and what they show."""
    truth = write_musicxml(music_on(score, pages))
    try:
        read = transcriber.read(Page(Path(work.name), page.number, page.image) for page in pages)
    except RastrumError:
        return None, truth
    return write_musicxml(read.score), truth


def _score_settings(pairs: Mapping[T, Sequence[Pair]], params: ScoringParams) -> dict[T, list[Scored]]:
    """The errors of each setting's pairs. Settings often read a document alike, and then it is scored once."""
    unique = list(dict.fromkeys(pair for own in pairs.values() for pair in own))
    scored = dict(zip(unique, score_pairs(unique, len(unique), params), strict=True))
    return {setting: [scored[pair] for pair in own] for setting, own in pairs.items()}


class LengthParams(ReadingParams):
    lengths: tuple[PositiveInt, ...] = Field((1, 4, 12), min_length=1)  # in pages
    documents: PositiveInt = 2  # of the greatest length, from each folder of works

    @model_validator(mode="after")
    def _lengths_fit(self) -> Self:
        if any(max(self.lengths) % length for length in self.lengths):
            raise ValueError("each of the lengths must divide the greatest")
        return self


def length_ablation(
    transcriber: Transcriber, corpus: Path, folders: Sequence[Path], output: Path, params: LengthParams
) -> Table:
    """Plot and table error by document length, with and without context (LEGATO 2, 4.2).

    The test works of `corpus`, whose files are in `folders`, are read. The same pages are cut into documents of
    each length, so that nothing but the length differs.
    """
    table = []
    settings = list(product((True, False), sorted(set(params.lengths))))
    for folder in folders:
        pairs: dict[tuple[bool, int], list[Pair]] = defaultdict(list)
        documents = islice(_long_documents(corpus, folder, params), params.documents)
        for work, score, pages in tqdm(documents, folder.name, params.documents, unit=" documents"):
            segmented = _segmented_once(transcriber, pages)
            for context, length in settings:
                reader = replace(segmented, params=segmented.params.model_copy(update={"context": context}))
                pairs[context, length] += [
                    _read_document(reader, work, score, pages[first : first + length])
                    for first in range(0, len(pages), length)
                ]
        if not pairs:
            raise RastrumError(f"{folder}: none of its test works takes {max(params.lengths)} pages")
        scored = _score_settings(pairs, params)
        table += [
            {"works": folder.name, "context": context, "pages": length, "documents": len(own)}
            | error_columns(scored[context, length])
            for (context, length), own in pairs.items()
        ]
    _plot_lengths(output, table)
    return write_table(output, "length", table)


def _long_documents(
    corpus: Path, folder: Path, params: LengthParams
) -> Iterator[tuple[HeldOutWork, Score, list[RenderedPage]]]:
    """The first pages of works that have enough."""
    wanted = max(params.lengths)
    # Another style gives another number of pages, but seldom twice as many.
    works = [work for work in held_out_works(corpus, folder) if 2 * work.pages >= wanted]
    for work, score, drawn in engraved_works(works, params):
        pages = [rendered(page, number, params) for number, page in enumerate(islice(drawn, wanted), 1)]
        if len(pages) == wanted:
            yield work, score, pages


def _segmented_once(transcriber: Transcriber, pages: Sequence[RenderedPage]) -> Transcriber:
    layouts = {id(page.image): transcriber.segment(page.image, transcriber.detector) for page in pages}
    return replace(transcriber, segment=lambda image, _: layouts[id(image)])


def _plot_lengths(output: Path, table: Table) -> None:
    with plotting(output, "length") as [axes]:
        for (works, context), group in groupby(table, lambda row: (row["works"], row["context"])):
            points = [(row["pages"], row["omr_ned"]) for row in group]
            label = f"{works}, {'with' if context else 'without'} context"
            axes.plot(*zip(*points, strict=True), "o-" if context else "x--", label=label)
        axes.set(xlabel="Pages in a document", ylabel="OMR-NED (%)", ylim=(0, 1.15 * axes.get_ylim()[1]))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend()


class BoxesParams(ReadingParams):
    pages: PositiveInt = 10  # from each folder of works


def boxes_ablation(
    transcriber: Transcriber, corpus: Path, folders: Sequence[Path], output: Path, params: BoxesParams
) -> Table:
    """Plot and table error when two systems of every page are merged, or one is deleted (LEGATO 2, C.2).

    The arguments are those of `length_ablation`. The paper damages the detector's boxes, which there are the layout.
    Here the layout is checked against the ink afterwards, so both are damaged in turn.
    """
    table = []
    for folder in folders:
        pairs: dict[tuple[str, str], list[Pair]] = defaultdict(list)
        pages = sampled_pages(held_out_works(corpus, folder), params.pages, params)
        for work, score, page in tqdm(pages, folder.name, params.pages, unit=" pages"):
            random = seeded(params.seed, work.name, page.number, "boxes")
            readers = _readers(transcriber, page.image, random.random())
            for setting, reader in readers.items():
                pairs[setting].append(_read_document(reader, work, score, [page]))
            pairs["layout", "either"].append(pairs["layout", random.choice(_DAMAGES)][-1])
        scored = _score_settings(pairs, params)
        table += [
            {"works": folder.name, "boxes": boxes, "damage": damage, "pages": len(own)}
            | error_columns(scored[boxes, damage])
            for (boxes, damage), own in pairs.items()
        ]
    plot_bars(output, "boxes", [f"{row['works']}: {row['boxes']} {row['damage']}" for row in table], table)
    return write_table(output, "boxes", table)


def damaged(items: Sequence[T], damage: str, where: float, merge: Callable[[T, T], T]) -> list[T]:
    """`items` with two neighbours merged or one deleted, at the fraction `where` of their length."""
    changed = list(items)
    if damage == "merged" and len(items) > 1:
        first = int(where * (len(items) - 1))
        changed[first : first + 2] = [merge(items[first], items[first + 1])]
    elif damage == "deleted" and items:
        del changed[int(where * len(items))]
    return changed


class _FaultyDetector(Detector):
    def __init__(self, sound: Detector, damage: str, where: float) -> None:
        self._sound, self._damage, self._where = sound, damage, where

    def detect(self, ink: Grey, min_score: float = 0.05) -> list[Detection]:
        found = self._sound.detect(ink, min_score)
        # Its doubtful systems go, or they would stand in for the damaged one.
        systems = sorted(
            (d for d in found if d.kind == BoxKind.SYSTEM and d.score > _SURE), key=lambda d: d.box[1]
        )
        systems = damaged(
            systems, self._damage, self._where, lambda a, b: replace(a, box=bounds([a.box, b.box]))
        )
        return sorted([*systems, *(d for d in found if d.kind != BoxKind.SYSTEM)], key=lambda d: -d.score)


def _readers(transcriber: Transcriber, image: Grey, where: float) -> dict[tuple[str, str], Transcriber]:
    layout = transcriber.segment(image, transcriber.detector)

    def given(systems: list[SystemRegion]) -> Transcriber:
        def segment(*_: object) -> PageLayout:
            return replace(layout, systems=systems)

        return replace(transcriber, segment=segment)

    readers = {("layout", "none"): given(layout.systems)}
    for damage in _DAMAGES:
        detector = _FaultyDetector(transcriber.detector, damage, where)
        readers["detector", damage] = replace(transcriber, detector=detector)
    for damage in _DAMAGES:
        readers["layout", damage] = given(damaged(layout.systems, damage, where, _merged))
    return readers


def _merged(upper: SystemRegion, lower: SystemRegion) -> SystemRegion:
    return replace(upper, box=bounds([upper.box, lower.box]), staves=upper.staves + lower.staves)
