"""Test pages made by engraving scores, each with the music that it shows."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
from tqdm import tqdm

from rastrum.corpus.schema import Corpus
from rastrum.engraving.drawing import DrawnPage, DrawnSystem, EngravingError, Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.recipes import load_recipes
from rastrum.engraving.style_recipe import StyleRecipe
from rastrum.errors import RastrumError
from rastrum.imaging.crops import Grey
from rastrum.imaging.recipe_files import seeded
from rastrum.notation.files import read_scores
from rastrum.notation.model import Measure, Score
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from rastrum.params import Params

_POINTS_PER_INCH = 72


class RenderParams(Params):
    styles: str = "varied"  # a recipe file, or the name of a shipped one
    seed: int = 1  # a build's default is 0
    dpi: int = 200


class Work(NamedTuple):
    name: str  # fit for a file
    path: Path
    tune: int = 0


class RenderedPage(NamedTuple):
    number: int  # from 1
    image: Grey
    systems: list[DrawnSystem]


def held_out_works(corpus: Path, source: str, folder: Path, split: str = "test") -> list[Work]:
    """The scores of one of a corpus's sources that are in `split`. `folder` holds that source's files."""
    works = []
    for score_id in sorted({row["score_id"] for row in Corpus(corpus).rows(split, ["score_id"])}):
        if found := re.fullmatch(rf"{re.escape(source)}/(.*?)(?:#(\d+))?", score_id):
            name = re.sub(r"\W+", "-", f"{Path(found[1]).with_suffix('')} {found[2] or ''}").strip("-")
            works.append(Work(name, folder / found[1], int(found[2] or 1) - 1))
    if not works:
        raise RastrumError(f"{corpus}: its {split} split has no score from a source named '{source}'")
    return works


def render_pages(works: Sequence[Work], output: Path, pages: int, params: RenderParams) -> list[Path]:
    """Write about `pages` pages, from as many works as can be, as NAME.png beside NAME.musicxml."""
    output.mkdir(parents=True, exist_ok=True)
    written: list[Path] = []
    with tqdm(total=pages, desc="Engraving", unit=" pages", leave=False) as progress:
        for done, (work, score, drawn) in enumerate(engraved_works(works, params)):
            share = -(-(pages - len(written)) // (len(works) - done))
            for page in _sample(drawn, share, work, params):
                written.append(output / f"{work.name}-p{page.number:03}.png")
                written[-1].write_bytes(cv2.imencode(".png", page.image)[1].tobytes())
                written[-1].with_suffix(".musicxml").write_bytes(write_musicxml(music_on(score, [page])))
                progress.update()
            if len(written) >= pages:
                break
    return written


def engraved_works(
    works: Sequence[Work], params: RenderParams
) -> Iterator[tuple[Work, Score, Iterator[DrawnPage]]]:
    """In an order drawn from the seed, with their own music and text, each in a style of its own."""
    styles = load_recipes(params.styles, "plain").styles
    for work in sorted(works, key=lambda work: seeded(params.seed, work.name, "order").random()):
        score = read_scores(work.path)[work.tune]
        make_printed(score)
        yield work, score, _pages(work, score, styles, params.seed)


def rendered(page: DrawnPage, number: int, params: RenderParams) -> RenderedPage:
    return RenderedPage(number, page.rasterise(params.dpi / _POINTS_PER_INCH), page.systems)


def music_on(score: Score, pages: Sequence[RenderedPage]) -> Score:
    """What consecutive pages show: without the staves that their systems leave out."""
    systems = [system for page in pages for system in page.systems]
    staves = [replace(staff, measures=list(staff.measures)) for staff in score.staves]
    shown = replace(score, staves=staves, breaks={system.bars.start for system in systems[1:]})
    bars = range(systems[0].bars.start, systems[-1].bars.stop)
    indices = sorted({staff.index for system in systems for staff in system.staves})
    for system in systems:
        for index in set(indices) - {staff.index for staff in system.staves}:
            for bar in system.bars:
                was = staves[index].measures[bar]
                staves[index].measures[bar] = Measure(
                    was.length, clefs=was.clefs, key=was.key, metre=was.metre, hidden=True
                )
    return excerpt(shown, bars, indices)


def _pages(work: Work, score: Score, styles: StyleRecipe, seed: int) -> Iterator[DrawnPage]:
    try:
        for pages in engrave([Job(score, styles.draw(seeded(seed, work.name, "style")))]):
            yield from (page for page in pages if page.systems)
    except EngravingError as error:
        logging.getLogger(__name__).warning("%s: left out: %s", work.path, error)


def _sample(drawn: Iterator[DrawnPage], size: int, work: Work, params: RenderParams) -> list[RenderedPage]:
    """Each page has the same chance. It can be drawn only while it is the engraver's current one."""
    random = seeded(params.seed, work.name, "pages")
    kept: list[RenderedPage] = []
    for seen, page in enumerate(drawn):
        if (place := seen if seen < size else random.randint(0, seen)) < size:
            kept[place : place + 1] = [rendered(page, seen + 1, params)]
    return kept
