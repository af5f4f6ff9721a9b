"""A transcription engraved again by Verovio, system for system, with the place of every staff's bars."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import cycle, groupby
from typing import NamedTuple

from lxml import etree

from rastrum.engraving.verovio import toolkit
from rastrum.engraving.verovio.options import SPACE
from rastrum.imaging.crops import STAFF_SPACE
from rastrum.notation.model import Measure, Place, Score
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.normalising import normalise
from rastrum.notation.slicing import copied, excerpt
from rastrum.subprocesses import ChildError, Worker, map_in_workers
from rastrum.transcription.results import PlacedSystem

_SVG = "{http://www.w3.org/2000/svg}"
_MOST_SYSTEMS = 24  # engraved together; only there can slurs and ties cross from one to the next
_MOST_PAGES = 4  # in a notebook
_SECONDS = 120
_USUAL_WIDTH = 110  # in staff spaces, for a system with no scan
_ROOM = 1.1  # Verovio cannot set music as tightly as an engraver can
_MARGIN = 4 * SPACE // 10
# Dots that Verovio's style sheet hides, and bar numbers, which would start again with every run of systems.
_UNWANTED = frozenset({"placeholder", "mNum"})
_PAGE: dict[str, object] = {
    "svgViewBox": True,
    "pageWidth": 2600,
    "pageHeight": 3680,
}
_OPTIONS = {
    "inputFrom": "musicxml",
    "breaks": "encoded",
    "header": "none",
    "footer": "none",
    "adjustPageHeight": True,
    "pageHeight": 60_000,
    "pageMarginLeft": _MARGIN,
    "pageMarginRight": _MARGIN,
    "pageMarginTop": 10,
    "pageMarginBottom": 10,
    "minLastJustification": 0,
    "spacingLinear": 0.2,
    "spacingStaff": 10,
    "condense": "none",
    "svgAdditionalAttribute": ["measure@n"],
    "svgFormatRaw": True,
    "svgRemoveXlink": True,
}


class Cell(NamedTuple):
    """One staff's bar, or multi-bar rest, from its top line to its bottom line."""

    bar: int
    staff: int
    box: tuple[float, float, float, float]


class Engraved(NamedTuple):
    drawing: str  # SVG elements
    width: float
    height: float
    cells: list[Cell]
    glyphs: dict[str, str]  # the definitions that the drawing uses, by their id
    font: str  # CSS that embeds the music font, where text needs it


class EngravedPages(NamedTuple):
    drawings: list[str]  # SVG files, of the first pages
    total: int


def engrave_pages(score: Score) -> EngravedPages:
    options = {
        "inputFrom": "musicxml",
        "breaks": "line",
        "footer": "none",
        "adjustPageHeight": True,
        "svgViewBox": True,
    }
    with Worker() as worker:
        total = worker.call(toolkit.lay_out, _musicxml(score), options | _PAGE, seconds=_SECONDS)
        pages = range(1, min(total, _MOST_PAGES) + 1)
        return EngravedPages([worker.call(toolkit.draw, page, seconds=_SECONDS) for page in pages], total)


def _musicxml(score: Score) -> str:
    """Verovio reads a bar only up to the count of its multi-bar rest, so that goes after its signs and marks."""
    count = r"(?s)(<measure-style><multiple-rest>\d+</multiple-rest></measure-style>)(.*?)(?=<note\b)"
    return re.sub(count, r"\2<attributes>\1</attributes>", write_musicxml(score).decode())


def engrave_systems(
    score: Score, systems: Sequence[PlacedSystem], doubted: Collection[tuple[int, Place]], cores: int = 1
) -> Iterator[Engraved | None]:
    """One for each system; None where Verovio fails. Notes in `doubted`, by bar and place, get that class."""
    alike = (list(own) for _, own in groupby(systems, lambda system: system.staves))
    runs = (
        own[start : start + _MOST_SYSTEMS] for own in alike for start in range(0, len(own), _MOST_SYSTEMS)
    )
    for engraved in map_in_workers(
        lambda worker, run: _engrave_run(worker, score, run, doubted), runs, cores
    ):
        yield from engraved


def _engrave_run(
    worker: Worker, score: Score, run: list[PlacedSystem], doubted: Collection[tuple[int, Place]]
) -> list[Engraved | None]:
    first, staves = run[0].bars.start, run[0].staves or list(range(len(score.staves)))
    part = copied(excerpt(score, range(first, run[-1].bars.stop), staves))
    for staff in part.staves:
        staff.name = staff.short_name = ""  # they would push the staves out of line with the scan's
    normalise(part)  # a note may cross to a staff that is left out here
    musicxml = _musicxml(part).replace("<print new-system=", "<print new-page=")
    # The file's own bar numbers skip upbeats.
    bars = cycle(range(part.bar_count))
    musicxml = re.sub(r'(?<=<measure number=")[^"]*', lambda _: str(next(bars)), musicxml)
    scans = filter(None, (system.read.scan for system in run))
    width = max(((s.staves[0][2] - s.staves[0][0]) / STAFF_SPACE for s in scans), default=_USUAL_WIDTH)
    options = _OPTIONS | {"pageWidth": round(_ROOM * width * SPACE / 10) + 2 * _MARGIN}
    try:
        if worker.call(toolkit.lay_out, musicxml, options, seconds=_SECONDS) == len(run):
            pages = (worker.call(toolkit.draw, page + 1, seconds=_SECONDS) for page in range(len(run)))
            return [_parsed(svg, part, first, staves, doubted) for svg in pages]
    except ChildError:
        pass
    # Halving finds the system at fault, and saves the others.
    halves = (run[: len(run) // 2], run[len(run) // 2 :])
    return (
        [own for half in halves for own in _engrave_run(worker, score, half, doubted)] if run[1:] else [None]
    )


def _parsed(
    svg: str, part: Score, first_bar: int, staves: list[int], doubted: Collection[tuple[int, Place]]
) -> Engraved | None:
    """One system of `part`, which holds `staves` of the score from `first_bar` on."""
    root = etree.fromstring(svg.encode())
    sheet = root.find(f"{_SVG}svg")
    margin = None if sheet is None else sheet.find(f"{_SVG}g")
    if sheet is None or margin is None:
        return None
    _, _, width, height = _numbers(sheet.get("viewBox", ""))
    left, top = _numbers(margin.get("transform", ""))
    cells = []
    for measure in margin.iterfind(f".//{_SVG}g[@class='measure']"):
        number = int(measure.get("data-n", "0"))
        bar, drawn_staves = first_bar + number, measure.iterfind(f"{_SVG}g[@class='staff']")
        for staff, own, drawn in zip(staves, part.staves, drawn_staves, strict=False):
            if lines := [_numbers(line.get("d", "")) for line in drawn.iterfind(f"{_SVG}path")]:
                box = left + lines[0][0], top + lines[0][1], left + lines[-1][2], top + lines[-1][3]
                cells.append(Cell(bar, staff, box))
            for place, sign in _signs(own.measures[number], drawn):
                if (bar, place) in doubted:
                    sign.set("class", f"{sign.get('class')} doubted")
    # Every page defines its glyphs again under new ids. Without those, one set serves the whole review.
    glyphs = {}
    for glyph in root.iterfind(f"{_SVG}defs/*"):
        name = glyph.attrib["id"] = glyph.get("id", "").partition("-")[0]
        glyphs[name] = _text(glyph)
    for group in margin.findall(f".//{_SVG}g[@class]"):
        if not _UNWANTED.isdisjoint(group.get("class", "").split()):
            group.clear()
    for element in margin.iter():
        element.attrib.pop("id", "")
        if element.tag == f"{_SVG}use":
            element.set("href", element.get("href", "").partition("-")[0])
    font = "".join(
        style.text or "" for style in root.iter(f"{_SVG}style") if "@font-face" in (style.text or "")
    )
    right = max((cell.box[2] for cell in cells), default=0) + left
    return Engraved(_text(margin), max(width, right), height, cells, glyphs, font) if cells else None


def _signs(measure: Measure, drawn: etree._Element) -> list[tuple[Place | None, etree._Element]]:
    """The place on the scan of each drawn note and rest. They are drawn in the order of the file."""
    signs = [group for group in drawn.iter(f"{_SVG}g") if group.get("class") in ("note", "rest", "mRest")]
    places = [
        place
        for event in measure.events()
        for place in [note.place for note in event.notes] or [event.place] * (not event.hidden)
    ]
    return list(zip(places, signs, strict=True)) if len(places) == len(signs) else []


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def _text(element: etree._Element) -> str:
    return etree.tostring(element, encoding="unicode", with_tail=False)
