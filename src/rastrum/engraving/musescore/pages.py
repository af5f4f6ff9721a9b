"""MuseScore's PDF and bar positions, read into pages of systems."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pymupdf
from lxml import etree
from numpy.typing import NDArray

from rastrum.engraving.drawing import Box, DrawnPage, DrawnStaff, DrawnSystem, EngravingError
from rastrum.engraving.musescore.ink import Ink, PageInk, Rule, read_ink
from rastrum.engraving.musescore.program import RESOLUTION
from rastrum.engraving.musescore.tints import Role

_POINTS_PER_UNIT = 72 / (12 * RESOLUTION)
_SIDELESS = (Role.NONE, Role.FINGERING)


class _Bar(NamedTuple):
    page: int
    top: float  # of its system
    bottom: float
    left: float
    right: float
    bars: range  # several for a multi-bar rest


def read_pages(pdf: Path, positions: Path, drawn_bars: Sequence[range], space: float) -> Iterator[DrawnPage]:
    """`drawn_bars` are the score's bars as they should have been drawn; `space` is in points."""
    by_page = {
        page: list(bars) for page, bars in groupby(_read_bars(positions, drawn_bars), lambda bar: bar.page)
    }
    # The document stays open for as long as any page's `rasterise` refers to it.
    document = pymupdf.open(stream=pdf.read_bytes())
    for number, page in enumerate(document):
        ink = read_ink(page)
        rows = groupby(by_page.get(number, []), lambda bar: bar.top)
        systems = [_system(list(bars), ink.rules, space) for _, bars in rows]
        _share_out(ink, systems, space)
        heading = [mark for mark in ink.marks if mark.tint.role is Role.HEADING]
        rasterise = partial(_rasterise, document, number)
        yield DrawnPage(
            page.rect.width,
            page.rect.height,
            systems,
            rasterise,
            [mark.symbol for mark in heading if mark.symbol],
        )


def _read_bars(positions: Path, drawn_bars: Sequence[range]) -> Iterator[_Bar]:
    elements = etree.parse(positions).findall("elements/element")
    if len(elements) != len(drawn_bars):
        raise EngravingError("engraver_output", f"MuseScore drew {len(elements)} bars of {len(drawn_bars)}")
    for element, bars in zip(elements, drawn_bars, strict=True):
        x, y, width, height = (
            float(element.attrib[key]) * _POINTS_PER_UNIT for key in ("x", "y", "sx", "sy")
        )
        yield _Bar(int(element.attrib["page"]), y, y + height, x, x + width, bars)


def _system(bars: Sequence[_Bar], rules: Sequence[Rule], space: float) -> DrawnSystem:
    first, last = bars[0], bars[-1]
    lines = defaultdict(list)
    for rule in rules:
        if abs(rule.x - first.left) < space / 4 and first.top - space < rule.y < first.bottom + space:
            lines[rule.staff].append(rule.y)
    staves = [
        DrawnStaff(index, Box(first.left, min(heights), last.right, max(heights)), space)
        for index, heights in sorted(lines.items())
    ]
    top, bottom = (staves[0].box.y0, staves[-1].box.y1) if staves else (first.top, first.bottom)
    box = Box(first.left, top, last.right, bottom)
    return DrawnSystem(range(first.bars.start, last.bars.stop), box, staves, [], [bar.right for bar in bars])


def _share_out(ink: PageInk, systems: Sequence[DrawnSystem], space: float) -> None:
    """Give each system its symbols, and widen its box from its staves to all of its ink."""
    if not systems:
        return
    owned: list[list[Ink]] = [[] for _ in systems]
    # Even zones are the gaps around the systems; zone 2n + 1 is the staves of system n.
    edges = [edge for system in systems for edge in (system.box.y0 - space, system.box.y1 + space)]
    between = defaultdict(list)
    for mark in ink.marks:
        zone = bisect(edges, (mark.y0 + mark.y1) / 2)
        if mark.tint.role is Role.HEADING or mark.tint.role is Role.PAGE_NUMBER:
            continue
        if zone % 2 or zone in (0, len(edges)):
            owned[min(zone // 2, len(systems) - 1)].append(mark)
        else:
            between[zone // 2].append(mark)
    for lower, marks in between.items():
        for mark, is_lower in zip(
            marks, _nearer_to_lower(marks, systems[lower - 1], systems[lower]), strict=True
        ):
            owned[lower - 1 + is_lower].append(mark)
    for system, marks in zip(systems, owned, strict=True):
        system.symbols = [mark.symbol for mark in marks if mark.symbol]
        x0, y0, x1, y1 = zip(system.box, *(mark[:4] for mark in marks), strict=True)
        system.box = Box(min(x0), min(y0), max(x1), max(y1))


def _nearer_to_lower(marks: Sequence[Ink], upper: DrawnSystem, lower: DrawnSystem) -> list[bool]:
    """For ink between two systems. A tint settles it; the rest goes with the nearest staff or tinted ink."""
    boxes = np.array([mark[:4] for mark in marks])
    tinted = [mark for mark in marks if mark.tint.role not in _SIDELESS]
    anchors = np.array([upper.box, lower.box, *(mark[:4] for mark in tinted)])
    sides = np.array([False, True, *(mark.tint.above for mark in tinted)])
    gaps = np.maximum(boxes[:, None, :2] - anchors[None, :, 2:], anchors[None, :, :2] - boxes[:, None, 2:])
    nearest = sides[np.square(gaps.clip(min=0)).sum(axis=2).argmin(axis=1)].tolist()
    return [
        near if mark.tint.role in _SIDELESS else mark.tint.above
        for mark, near in zip(marks, nearest, strict=True)
    ]


def _rasterise(document: pymupdf.Document, number: int, scale: float) -> NDArray[np.uint8]:
    picture = document[number].get_pixmap(matrix=pymupdf.Matrix(scale, scale), colorspace=pymupdf.csGRAY)
    return np.frombuffer(picture.samples_mv, np.uint8).reshape(picture.height, picture.width).copy()
