"""What one page of MuseScore's PDF holds: symbols, staff lines and other strokes."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pymupdf

from rastrum.engraving.drawing import Symbol, SymbolKind
from rastrum.engraving.musescore.tints import Role, Tint, read_tint
from rastrum.engraving.smufl import DYNAMIC_GLYPHS, PRIVATE_USE, glyph

_KINDS = {
    Role.WORDS: SymbolKind.TEXT,
    Role.FINGERING: SymbolKind.TEXT,
    Role.HEADING: SymbolKind.TEXT,
    Role.DYNAMIC: SymbolKind.DYNAMIC,
    Role.HARMONY: SymbolKind.HARMONY,
    Role.LYRIC: SymbolKind.LYRIC,
}
_DYNAMIC_LETTERS = {name: letter for letter, name in DYNAMIC_GLYPHS.items()}
# What the glyphs in a chord symbol read as. From U+E180 on they are MuseJazz's own.
_CHORD_SIGNS = {
    **{0x03BF: "o", 0x1D12A: "##", 0x1D12B: "bb"},
    **dict(enumerate("ma mi 11 13 dim sus + ° b # Δ add add11 sus4 o ø 0 1 2 3 4 5 6 7 8 9".split(), 0xE180)),
}
# How far letters go above and below their baseline, in ems.
_ASCENT = 0.72
_DESCENT = 0.22


class Ink(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    tint: Tint
    symbol: Symbol | None


class Rule(NamedTuple):
    """A level line in a staff's tint: one bar's length of a staff line, or a ledger line."""

    staff: int
    x: float
    y: float


@dataclass(slots=True)
class PageInk:
    marks: list[Ink] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)


def read_ink(page: pymupdf.Page) -> PageInk:
    ink = PageInk()
    _read_glyphs(page.get_texttrace(), ink.marks)
    for path in page.get_cdrawings():
        tint = read_tint(path.get("color") or path["fill"])
        if tint.role is Role.STAFF:
            ink.rules += [Rule(tint.number, *item[1]) for item in path["items"] if item[0] == "l"]
        else:
            x0, y0, x1, y1 = path["rect"]
            ink.marks.append(Ink(x0, y0, x1, y1, tint, None))
    return ink


def _read_glyphs(spans: list[dict[str, Any]], marks: list[Ink]) -> None:
    for span in spans:
        tint = read_tint(span["color"])
        size = span["size"]
        if tint.role in _KINDS or span["chars"][0][0] not in PRIVATE_USE:
            _add_text(span, tint, marks)
            continue
        for code, _, (x, y), _ in span["chars"]:
            name, kind, (left, top, right, bottom) = glyph(code)
            symbol = Symbol(SymbolKind.OTHER if tint.role is Role.ORNAMENT else kind, name, x, y)
            marks.append(
                Ink(x + left * size, y + top * size, x + right * size, y + bottom * size, tint, symbol)
            )


def _add_text(span: dict[str, Any], tint: Tint, marks: list[Ink]) -> None:
    text = "".join(_character(char[0], tint.role) for char in span["chars"])
    x, y = span["chars"][0][2]
    # Music glyphs fill less of their em than letters do.
    size = span["size"] * (0.6 if span["chars"][0][0] in PRIVATE_USE else 1)
    x0, top, x1, bottom = span["bbox"][0], y - _ASCENT * size, span["bbox"][2], y + _DESCENT * size
    last = marks[-1] if marks else None
    # One text comes in several spans where its font changes.
    if tint.role in _KINDS and last and last.symbol and last.tint == tint and _follows(last, x0, y, size):
        symbol = last.symbol._replace(name=last.symbol.name + text)
        marks[-1] = Ink(
            min(last.x0, x0), min(last.y0, top), max(last.x1, x1), max(last.y1, bottom), tint, symbol
        )
    elif text.strip():
        kind = _KINDS.get(tint.role, SymbolKind.NUMBER if _is_number(text) else SymbolKind.TEXT)
        marks.append(Ink(x0, top, x1, bottom, tint, Symbol(kind, text, x, y)))


def _is_number(text: str) -> bool:
    return not text.strip("0123456789.,:-– ")


def _follows(last: Ink, x: float, y: float, size: float) -> bool:
    return last.x0 - size < x < last.x1 + 2 * size and last.y0 - size < y < last.y1 + size


def _character(code: int, role: Role) -> str:
    if role is Role.DYNAMIC:
        return _DYNAMIC_LETTERS.get(glyph(code).name, chr(code))
    return _CHORD_SIGNS.get(code, chr(code)) if role is Role.HARMONY else chr(code)
