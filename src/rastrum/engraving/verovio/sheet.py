"""One walk over a page of Verovio's SVG: its systems, their symbols, and the shapes to paint."""

import re
from dataclasses import dataclass, field
from math import dist, inf

from lxml import etree

from rastrum.engraving.drawing import Box, DrawnStaff, Symbol, SymbolKind
from rastrum.engraving.smufl import glyph_kind, glyph_name
from rastrum.engraving.style import POINTS_PER_MM, Style
from rastrum.engraving.verovio.canvas import Canvas
from rastrum.engraving.verovio.glyphs import find_glyph
from rastrum.engraving.verovio.lettering import Lettering, breadth, pen
from rastrum.engraving.verovio.options import SPACE, font_name, habits, text_size
from rastrum.engraving.verovio.paths import along_curves, dashed, rotated, thickened
from rastrum.engraving.verovio.runs import Line, read_lines

Element = etree._Element

_TAG = len("{http://www.w3.org/2000/svg}")
_NUMBERS = re.compile(r"-?[\d.]+").findall
_DYNAMIC_LETTERS = dict(enumerate("pmfrszn", 0xE520))
_DIGITS = {first + digit: str(digit) for first in (0xE080, 0xE880) for digit in range(10)}
_QUARTER_REST = 0xE4E5
_QUARTER_RESTS = (*[_QUARTER_REST] * 18, 0xE4F2, 0xE4F6)  # old editions mirror the eighth rest, or print a Z
_AMONG_CHORDS = ("harm dir", "harm tempo")  # words, which are set as a line of chord symbols
_NUMBERED = {"tupletNum", "multiRestNum"}
_TEXT_KINDS = {
    "syl": SymbolKind.LYRIC,
    "harm": SymbolKind.HARMONY,
    "dynam": SymbolKind.DYNAMIC,
    "mNum": SymbolKind.NUMBER,
    "voltaBracket": SymbolKind.NUMBER,
}


@dataclass(slots=True)
class SheetSystem:
    bars: list[int] = field(default_factory=list)  # the first bar of each drawn one
    bar_ends: list[float] = field(default_factory=list)
    staves: dict[int, DrawnStaff] = field(default_factory=dict)
    symbols: list[Symbol] = field(default_factory=list)
    xs: list[float] = field(default_factory=list)  # of its ink, in Verovio's units
    ys: list[float] = field(default_factory=list)


class Sheet:
    def __init__(self, svg: str, style: Style) -> None:
        self._style, self._font = style, font_name(style)
        self._breadth = breadth(style.text_font)
        self.canvas = Canvas(
            unit=style.staff_space * POINTS_PER_MM / SPACE,
            margin=style.margin * POINTS_PER_MM,
            width=style.page_width * POINTS_PER_MM,
            height=style.page_height * POINTS_PER_MM,
        )
        self._dot_size = habits(style, "dots").uniform(0.85, 1.3)
        self._quarter_rest = habits(style, "rest").choice(_QUARTER_RESTS)
        self._heavy = {"syl", "label", "labelAbbr"} if habits(style, "lyrics").random() < 0.3 else set()
        self._heavy |= {"fing"} if style.bold_fingerings else set()
        self._beam_end = [inf, inf]
        self.systems: list[SheetSystem] = []
        self.heading = self._system = SheetSystem()
        self._walk(etree.fromstring(svg.encode()).findall("{*}svg/{*}g")[0], "")

    def box(self, system: SheetSystem) -> Box:
        return Box(*(self._points(end(values)) for end in (min, max) for values in (system.xs, system.ys)))

    def _points(self, units: float) -> float:
        return units * self.canvas.unit + self.canvas.margin

    def _note(self, kind: SymbolKind, name: str, x: float, y: float) -> None:
        self._system.symbols.append(Symbol(kind, name, self._points(x), self._points(y)))

    def _walk(self, group: Element, role: str) -> None:
        if role == "system":
            self._system = SheetSystem()
            self.systems.append(self._system)
        elif role == "pgHead":
            self._system = self.heading
        elif role == "measure":
            self._system.bars.append(int(group.attrib["id"].removeprefix("bar")))
            self._system.bar_ends.append(-inf)
        elif role == "staff":
            self._staff(group)
        elif role == "hairpin":
            self._hairpin(group)
        elif role == "dynam" or role in _NUMBERED:
            self._spelt(group, role)
        for child in group:
            tag = str(child.tag)[_TAG:]
            if tag == "g":
                classes = child.get("class", "")
                if len(child) and "placeholder" not in classes and child.get("visibility") != "hidden":
                    walk = self._turned if child.get("transform") else self._walk
                    walk(child, classes.split(" ")[classes in _AMONG_CHORDS])
            elif tag == "use":
                self._use(child, role)
            elif tag == "text":
                for line in read_lines(child, role, role in self._heavy):
                    self._line(line, role)
            elif tag != "title":
                self._shape(child, tag, role)

    def _turned(self, group: Element, role: str) -> None:
        """Arpeggios and glissandos are drawn level, and rotated."""
        xs, ys, first = self._system.xs, self._system.ys, len(self._system.xs)
        self.canvas.shapes.append(f'<g transform="{group.attrib["transform"]}">')
        self._walk(group, role)
        self.canvas.shapes.append("</g>")
        xs[first:], ys[first:] = rotated(
            xs[first:], ys[first:], *map(float, _NUMBERS(group.attrib["transform"]))
        )

    def _staff(self, group: Element) -> None:
        lines = [list(map(float, _NUMBERS(line.attrib["d"]))) for line in group.iterchildren("{*}path")]
        if lines:
            index = int(group.attrib["data-n"]) - 1
            box = Box(*map(self._points, (*lines[0][:2], *lines[-1][2:])))
            staff = self._system.staves.setdefault(index, DrawnStaff(index, box, SPACE * self.canvas.unit))
            staff.box = staff.box._replace(x1=box.x1)
            self._system.bar_ends[-1] = box.x1

    def _hairpin(self, group: Element) -> None:
        numbers = [float(number) for line in group for number in _NUMBERS(line.get("points", ""))]
        if points := sorted(zip(numbers[::2], numbers[1::2], strict=True)):
            left, right = ([y for x, y in points if x == end] for end, _ in (points[0], points[-1]))
            opens = right[-1] - right[0] > left[-1] - left[0]
            self._note(SymbolKind.HAIRPIN, "crescendo" if opens else "diminuendo", *points[0])

    def _spelt(self, group: Element, role: str) -> None:
        """A dynamic or a number, whose glyphs make one symbol."""
        letters = _DYNAMIC_LETTERS if role == "dynam" else _DIGITS
        uses = [use for use in map(_placing, group.iterchildren("{*}use")) if use[0] in letters]
        if not uses:
            return
        text, (_, x, y, scale) = "".join(letters[use[0]] for use in uses), uses[0]
        self._note(SymbolKind.DYNAMIC if role == "dynam" else SymbolKind.NUMBER, text, x, y)
        if role == "dynam" and self._style.dynamics_font:
            room = uses[-1][1] - x + 1.4 * SPACE
            face, size = pen(self._style.dynamics_font, True, True), scale * 660
            y += 0.2 * SPACE  # letters stand taller than the glyphs that Verovio made room for
            self._write(Lettering(face, text, x, y, size, min(1.15 * room / face.width(text) / size, 1)))

    def _use(self, use: Element, role: str) -> None:
        code, x, y, scale = _placing(use)
        if role == "dynam" and self._style.dynamics_font:
            return
        drawn = self._quarter_rest if code == _QUARTER_REST else code
        self._glyph(drawn, x, y, scale, _NUMBERS(use.attrib["transform"])[-1])
        if role != "dynam" and not (role in _NUMBERED and code in _DIGITS):
            name = glyph_name(code).replace("Wedge", "")  # Verovio's only staccatissimo
            # Accidentals also stand over ornaments.
            aside = role in ("trill", "mordent", "turn", "ornam")
            self._note(SymbolKind.OTHER if aside else glyph_kind(name), name, x, y)

    def _glyph(self, code: int, x: float, y: float, scale: float, upright: str = "") -> None:
        if glyph := find_glyph(self._font, code):
            tall = float(upright or scale)
            self.canvas.shapes.append(
                f'<path transform="matrix({scale} 0 0 {-tall} {x} {y})" d="{glyph.outline}"/>'
            )
            self._system.xs += x + glyph.x * scale, x + (glyph.x + glyph.width) * scale
            self._system.ys += y - glyph.y * tall, y - (glyph.y + glyph.height) * tall

    def _write(self, lettering: Lettering) -> None:
        face, text, x, y, size, squeeze = lettering
        self.canvas.letters.append(lettering)
        self._system.xs += x, x + face.width(text) * size * squeeze
        self._system.ys += y - 0.78 * size, y + 0.25 * size

    def _line(self, line: Line, role: str) -> None:
        room = sum(run.width(self._font, "") for run in line.runs)
        widths = [run.width(self._font, self._style.text_font, self._breadth) for run in line.runs]
        # On a new system Verovio repeats an ending's number, which would read as another ending.
        if not sum(widths) or (role == "voltaBracket" and line.text.startswith("(")):
            return
        squeeze = min(1.03 * room / sum(widths), 1)
        x = line.x - sum(widths) * squeeze * line.anchor
        self._note(_TEXT_KINDS.get(role, SymbolKind.TEXT), line.text, x, line.y)
        for run, width in zip(line.runs, widths, strict=True):
            if run.musical:
                size = run.size * self._style.text_scale * 4.5 / text_size(self._style)
                self._glyph(ord(run.text), x, line.y, size / 1000)
            else:
                face = pen(self._style.text_font, run.bold, run.italic)
                self._write(Lettering(face, run.text, x, line.y, run.size / self._breadth, squeeze))
            x += width * squeeze

    def _shape(self, shape: Element, tag: str, role: str) -> None:
        get = shape.attrib.get
        stroke = float(get("stroke-width", 1))
        paint = 'fill="none"' if get("fill") == "none" or get("fill-opacity") == "0" else ""
        if tag == "ellipse":
            x, y, radius = (float(shape.attrib[name]) for name in ("cx", "cy", "rx"))
            radius *= self._dot_size
            self.canvas.shapes.append(f'<circle cx="{x}" cy="{y}" r="{radius}" {paint}/>')
            self._system.xs.append(x + radius)
            self._system.ys.append(y)
            if role == "dots":
                self._note(SymbolKind.DOT, "augmentationDot", x - radius, y)
            return
        if tag == "rect":
            x, y, width, height = (float(shape.attrib[name]) for name in ("x", "y", "width", "height"))
            path = f"M{x} {y} {x + width} {y} {x + width} {y + height} {x} {y + height}Z"
        else:
            path = get("d") or f"M{get('points')}{'Z' * (tag == 'polygon')}"
        numbers = list(map(float, _NUMBERS(path)))
        if role == "staff":
            stroke = self._style.staff_line_width * SPACE
        elif role == "beam" and len(numbers) == 8:
            # Inner beams come in pieces, from each stem to the next.
            if dist(numbers[:2], self._beam_end) > SPACE / 3:
                self._note(SymbolKind.BEAM, "beam", numbers[0], numbers[1])
            self._beam_end = numbers[2:4]
            path = thickened(numbers, self._style.beam_width * 2)
        elif "C" in path:
            numbers = along_curves(numbers)
            if role in ("slur", "tie", "lv"):
                self._note(SymbolKind.CURVE, "curve", numbers[0], numbers[1])
        self._system.xs += numbers[::2]
        self._system.ys += numbers[1::2]
        if (dashes := get("stroke-dasharray")) and len(numbers) == 4:
            path = dashed(numbers, *map(float, _NUMBERS(dashes)[:2]))
        for name in ("stroke-linecap", "stroke-linejoin"):
            if value := get(name):
                paint += f' {name}="{value}"'
        self.canvas.shapes.append(f'<path d="{path}" stroke="#000" stroke-width="{stroke}" {paint}/>')


def _placing(use: Element) -> tuple[int, float, float, float]:
    """A glyph's code, origin and scale."""
    x, y, scale, _ = map(float, _NUMBERS(use.attrib["transform"])[-4:])
    return int(use.attrib["href"][1:5], 16), x, y, scale
