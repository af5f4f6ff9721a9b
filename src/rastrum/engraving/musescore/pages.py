"""MuseScore's PDF and bar positions, read into pages of systems, each with the symbols and other ink that it holds."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pymupdf
from lxml import etree
from numpy.typing import NDArray

from rastrum.engraving.drawing import (
    UNNAMED_GLYPH,
    Box,
    DrawnPage,
    DrawnStaff,
    DrawnSystem,
    EngravingError,
    Symbol,
    SymbolKind,
)
from rastrum.engraving.musescore.colour_tags import ColourTag, Role, read_colour_tag
from rastrum.engraving.musescore.program import RESOLUTION
from rastrum.engraving.smufl import PRIVATE_USE, glyph
from rastrum.notation.printed import printable

_KINDS = {
    Role.WORDS: SymbolKind.TEXT,
    Role.FINGERING: SymbolKind.TEXT,
    Role.HEADING: SymbolKind.TEXT,
    Role.DYNAMIC: SymbolKind.DYNAMIC,
    Role.HARMONY: SymbolKind.HARMONY,
    Role.LYRIC: SymbolKind.LYRIC,
}
# What the glyphs in a chord symbol read as. From U+E180 on they are MuseJazz's own.
_CHORD_SIGNS = {
    0x03BF: "o",
    0x1D12A: "##",
    0x1D12B: "bb",
    **dict(enumerate(("ma", "mi", "11", "13", "dim", "sus", *"+°b#Δ", "add", "add11", "sus4"), 0xE180)),
    **dict(enumerate("oø0123456789", 0xE18E)),
}
# How far letters go above and below their baseline, in ems.
_ASCENT = 0.72
_DESCENT = 0.22
_PAPER = 0.9  # what is lighter is no ink: MuseScore 4 paints each page white first
_BAR_REPEAT = "llll" + "cccc" * 2  # the path of its stroke and two dots
_CURVE_WEIGHTS = [
    ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3) for t in (0, 0.3, 0.5, 0.7, 1)
]

_POINTS_PER_UNIT = 72 / (12 * RESOLUTION)
_MOST_WIDENING = 1.5

_SIDELESS = (Role.NONE, Role.FINGERING, Role.TREMOLO)
_LEADING = (Role.NONE, Role.NOTE, Role.LINE)
# In staff spaces: from a note to its stem, to the beam, to an accent, to a tuplet's number.
_REACHES = (0.2, 0.2, 0.9, 0.9)


class Ink(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    tag: ColourTag
    symbol: Symbol | None


class Rule(NamedTuple):
    """A level line in a staff's colour: one bar's length of a staff line, or a ledger line."""

    staff: int
    x: float
    y: float


@dataclass(slots=True)
class PageInk:
    marks: list[Ink] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)


def read_ink(page: pymupdf.Page, drawing: pymupdf.DisplayList) -> PageInk:
    """The ink of `page`, whose display list is `drawing`."""
    ink = PageInk()
    _read_glyphs(_text_spans(drawing), ink.marks)
    hairpin_strokes = 0
    for path in page.get_cdrawings():
        colour = path.get("color") or path["fill"]
        if min(colour) > _PAPER:
            continue
        tag, items = read_colour_tag(colour), path["items"]
        if tag.role is Role.STAFF:
            ink.rules += [Rule(tag.number, *item[1]) for item in items if item[0] == "l"]
            continue
        box, symbol = path["rect"], None
        if len(items) == 2 and items[0][0] == items[1][0] == "c":
            box, symbol = _curve_box(items[0][1:]), Symbol(SymbolKind.CURVE, "curve", *items[0][1])
            start, first, second, stop = (y for _, y in items[0][1:])
            tag = ColourTag(Role.NONE, first + second < start + stop, 0)  # it arches over its notes
        elif path["type"] == "f" and tag.role is Role.NONE and len(items) <= 4:
            symbol = Symbol(SymbolKind.BEAM, "beam", *box[:2])
        elif path["type"] == "f" and "".join(item[0] for item in items) == _BAR_REPEAT:
            y = (box[1] + box[3]) / 2
            symbol = Symbol(SymbolKind.OTHER, "repeat1Bar", box[0], y)
            rest = Symbol(SymbolKind.REST, "restWhole", box[0] + (box[2] - box[0]) / 4, y)
            ink.marks.append(Ink(box[0], box[1], box[2], box[3], tag, rest))  # which a label has beneath it
        elif tag.role is Role.CRESCENDO or tag.role is Role.DIMINUENDO:
            hairpin_strokes += len(items)
            if hairpin_strokes % 2 == 0:
                symbol = Symbol(SymbolKind.HAIRPIN, tag.role.name.lower(), *box[:2])
        ink.marks.append(Ink(box[0], box[1], box[2], box[3], tag, symbol))
    return ink


def _text_spans(drawing: pymupdf.DisplayList) -> list[dict[str, Any]]:
    """As `Page.get_texttrace`, which would interpret the page once more."""
    mupdf, spans = pymupdf.mupdf, list[dict[str, Any]]()
    device = pymupdf.extra.JM_new_texttrace_device(spans)
    everywhere = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
    mupdf.fz_run_display_list(drawing.this, device, mupdf.FzMatrix(), everywhere, mupdf.FzCookie())
    mupdf.fz_close_device(device)
    return spans


def _curve_box(points: Sequence[tuple[float, float]]) -> tuple[float, float, float, float]:
    """A curve stays well inside its control points."""
    (x0, a), (_, b), (_, c), (x1, d) = points
    heights = [a * wa + b * wb + c * wc + d * wd for wa, wb, wc, wd in _CURVE_WEIGHTS]
    return min(x0, x1), min(heights), max(x0, x1), max(heights)


def _read_glyphs(spans: list[dict[str, Any]], marks: list[Ink]) -> None:
    for before, span in zip([None, *spans], spans, strict=False):
        tag = read_colour_tag(span["color"])
        size = span["size"]
        if tag.role in _KINDS or span["chars"][0][0] not in PRIVATE_USE or not _is_music_font(span["font"]):
            if not (before and _overprints(span, before)):
                _add_text(span, tag, marks)
            continue
        for code, _, (x, y), _ in span["chars"]:
            name, kind, (left, top, right, bottom) = glyph(code)
            symbol = Symbol(SymbolKind.OTHER if tag.role is Role.ORNAMENT else kind, name, x, y)
            marks.append(
                Ink(x + left * size, y + top * size, x + right * size, y + bottom * size, tag, symbol)
            )


def _overprints(span: dict[str, Any], before: dict[str, Any]) -> bool:
    """Qt makes a missing bold face by printing twice."""
    (code, _, (x, y), _), (other, _, (left, top), _) = span["chars"][0], before["chars"][0]
    return bool(code == other and y == top and 0 < abs(x - left) < span["size"] / 16)


def _add_text(span: dict[str, Any], tag: ColourTag, marks: list[Ink]) -> None:
    text = _text(span, tag.role)
    x, y = span["chars"][0][2]
    # Music glyphs fill less of their em than letters do.
    size = span["size"] * (0.6 if span["chars"][0][0] in PRIVATE_USE else 1)
    x0, top, x1, bottom = span["bbox"][0], y - _ASCENT * size, span["bbox"][2], y + _DESCENT * size
    last = marks[-1] if marks else None
    # One text comes in several spans where its font changes.
    if tag.role in _KINDS and last and last.symbol and last.tag == tag and _follows(last, x0, y, size):
        symbol = last.symbol._replace(name=last.symbol.name + text)
        marks[-1] = Ink(
            min(last.x0, x0), min(last.y0, top), max(last.x1, x1), max(last.y1, bottom), tag, symbol
        )
    elif text.strip():
        kind = _KINDS.get(tag.role, SymbolKind.NUMBER if _is_number(text) else SymbolKind.TEXT)
        marks.append(Ink(x0, top, x1, bottom, tag, Symbol(kind, text, x, y)))


def _is_number(text: str) -> bool:
    return not text.strip("0123456789.,:-– ")


def _follows(last: Ink, x: float, y: float, size: float) -> bool:
    return last.x0 - size < x < last.x1 + 2 * size and last.y0 - size < y < last.y1 + size


def _text(span: dict[str, Any], role: Role) -> str:
    # Glyph 0 is the box for a character that no font has.
    text = "".join(chr(code) for code, index, *_ in span["chars"] if index)
    if text.isascii():
        return text
    if not _is_music_font(span["font"]):
        text = "".join(UNNAMED_GLYPH if ord(character) in PRIVATE_USE else character for character in text)
    if role is Role.HARMONY:
        return text.translate(_CHORD_SIGNS)
    text = normalize("NFKC", text)  # ligatures to letters
    return printable(text) if role is Role.DYNAMIC else text


@cache
def _is_music_font(name: str) -> bool:
    return name.startswith(("MScore", "Bravura", "Gootville", "MuseJazz", "Leland", "Petaluma"))


class _Bar(NamedTuple):
    page: int
    top: float  # of its system
    bottom: float
    left: float
    right: float
    bars: range  # several for a multi-bar rest


def read_pages(
    pdf: Path, positions: Path, drawn_bars: Sequence[range], space: float, margin: float
) -> Iterator[DrawnPage]:
    """Yield the pages of MuseScore's `pdf` and bar `positions`, which must show `drawn_bars`. Lengths are in points."""
    all_bars = _read_bars(positions, drawn_bars)
    by_page = {page: list(bars) for page, bars in groupby(all_bars, lambda bar: bar.page)}
    # The document stays open for as long as any page's `rasterise` refers to it.
    document = pymupdf.open(stream=pdf.read_bytes())
    for number, page in enumerate(document):
        drawing = page.get_displaylist()
        ink = read_ink(page, drawing)
        rows = groupby(by_page.get(number, []), lambda bar: bar.top)
        systems = [_system(list(bars), ink.rules, space) for _, bars in rows]
        heading = [mark.symbol for mark in ink.marks if mark.symbol and mark.tag.role is Role.HEADING]
        marks = [m for m in ink.marks if m.tag.role is not Role.HEADING and not _is_page_number(m, margin)]
        _assign_ink(marks, systems, space)
        # MuseScore lets words run off the right edge, but they are in the PDF: the paper grows to hold them.
        width = max([page.rect.width, *(system.box.x1 + 2 * space for system in systems)])
        width = min(width, _MOST_WIDENING * page.rect.width)
        yield DrawnPage(
            width, page.rect.height, systems, partial(_rasterise, document, number, drawing, width), heading
        )


def _is_page_number(mark: Ink, margin: float) -> bool:
    return mark.y0 < margin and mark.symbol is not None and mark.symbol.kind is SymbolKind.NUMBER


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


def _rasterise(
    document: pymupdf.Document, number: int, drawing: pymupdf.DisplayList, width: float, scale: float
) -> NDArray[np.uint8]:
    page = document[number]
    if width > page.rect.width:
        page.set_mediabox(pymupdf.Rect(0, 0, width, page.rect.height))
        drawing = page.get_displaylist()
    picture = drawing.get_pixmap(matrix=pymupdf.Matrix(scale, scale), colorspace=pymupdf.csGRAY, alpha=False)
    return np.frombuffer(picture.samples_mv, np.uint8).reshape(picture.height, picture.width).copy()


def _assign_ink(marks: Sequence[Ink], systems: Sequence[DrawnSystem], space: float) -> None:
    """Give each system its symbols, and widen its box from its staves to all of its ink."""
    if not systems:
        return
    owned: list[list[Ink]] = [[] for _ in systems]
    # Even zones are the gaps around the systems; zone 2n + 1 is the staves of system n.
    edges = [edge for system in systems for edge in (system.box.y0 - space / 4, system.box.y1 + space / 4)]
    between = defaultdict(list)
    for mark in marks:
        zone = bisect(edges, (mark.y0 + mark.y1) / 2)
        if zone % 2 or zone in (0, len(edges)):
            owned[min(zone // 2, len(systems) - 1)].append(mark)
        else:
            between[zone // 2].append(mark)
    for lower, disputed in between.items():
        sides = _are_lower(disputed, systems[lower - 1].box, systems[lower].box, space)
        for mark, is_lower in zip(disputed, sides, strict=True):
            owned[lower - 1 + is_lower].append(mark)
    for system, own in zip(systems, owned, strict=True):
        system.symbols = list(_told_apart([mark.symbol for mark in own if mark.symbol], system, space))
        x0, y0, x1, y1 = zip(system.box, *(mark[:4] for mark in own), strict=True)
        system.box = Box(min(x0), min(y0), max(x1), max(y1))


def _are_lower(marks: Sequence[Ink], upper: Box, lower: Box, space: float) -> list[bool]:
    """Whether ink between two systems is the lower one's: by its colour tag, or else by the nearest tagged ink."""
    boxes = np.array([upper, lower, *map(_foothold, marks)])
    sides = np.array([False, True, *(mark.tag.above for mark in marks)])
    settled = np.array([True, True, *(mark.tag.role not in _SIDELESS for mark in marks)])
    gaps = np.maximum(boxes[:, None, :2] - boxes[None, :, 2:], boxes[None, :, :2] - boxes[:, None, 2:])
    distances = np.hypot(*gaps.clip(min=0).transpose(2, 0, 1))

    # Words keep no set distance from other ink, so their nearness proves nothing.
    leading = np.array([True, True, *(mark.tag.role in _LEADING for mark in marks)])

    def spread(reach: float) -> None:
        to_settled = np.where(settled & (leading | (reach == np.inf)), distances, np.inf)
        joining = ~settled & (to_settled.min(axis=1) <= reach * space)
        sides[joining] = sides[to_settled.argmin(axis=1)[joining]]
        settled[joining] = True

    for reach in _REACHES:
        spread(reach)
    for index, mark in enumerate(marks, 2):
        if not settled[index] and (side := _usual_side(mark)) is not None:
            sides[index], settled[index] = side, True
    spread(np.inf)
    return list(sides[2:].tolist())


def _foothold(mark: Ink) -> Sequence[float]:
    """A slur's box is mostly empty and may touch anything, so only its start counts."""
    if mark.symbol and mark.symbol.kind is SymbolKind.CURVE:
        return mark.symbol[2:] * 2
    return mark[:4]


def _usual_side(mark: Ink) -> bool | None:
    """Whether a sign that is far from any note stands above its own."""
    if mark.symbol and mark.symbol.kind is SymbolKind.CURVE:
        return mark.tag.above
    if not mark.symbol or mark.symbol.kind is not SymbolKind.OTHER:
        return None
    return not mark.symbol.name.endswith("Below")


def _told_apart(symbols: Sequence[Symbol], system: DrawnSystem, space: float) -> Iterator[Symbol]:
    """Digits mean what their place says: a staff's name, or the length of a multi-bar rest."""
    has_long_rest = len(system.bar_ends) < len(system.bars)
    lengths: list[Symbol] = []
    for symbol in symbols:
        if symbol.kind is SymbolKind.NUMBER and symbol.x < system.box.x0 and symbol.y > system.box.y0:
            yield symbol._replace(kind=SymbolKind.TEXT)
        elif (
            has_long_rest
            and symbol.kind is SymbolKind.METRE
            and not any(s.box.y0 - 1.2 * space < symbol.y < s.box.y1 + 1.2 * space for s in system.staves)
        ):
            digit = symbol.name.removeprefix("timeSig")
            if (
                lengths
                and lengths[-1].y == symbol.y
                and 0 < symbol.x - lengths[-1].x < 2.5 * space * len(lengths[-1].name)
            ):
                lengths[-1] = lengths[-1]._replace(name=lengths[-1].name + digit)
            else:
                lengths.append(symbol._replace(kind=SymbolKind.NUMBER, name=digit))
        else:
            yield symbol
    yield from lengths
