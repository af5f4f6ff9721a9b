"""A page's shapes, and its text as runs of one face, kept flat so that MuPDF paints them quickly in any typeface."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pymupdf
from lxml import etree
from numpy.typing import NDArray

from rastrum.engraving.typefaces import find_face
from rastrum.engraving.verovio.glyphs import find_glyph

_TIMES = {(False, False): "tiro", (True, False): "tibo", (False, True): "tiit", (True, True): "tibi"}
_SAMPLE = "Allegro ma non troppo, sempre dolce"

# From the style sheet in Verovio's SVG.
_BOLD = {"voltaBracket", "reh", "tempo"}
_ITALIC = {"dir", "dynam", "mNum"}
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}
_SUFFIX = re.compile("[A-G][♭♯]*(?:m(?!a)i?n?)?(.*?)(/[A-G][♭♯]*)?$")
_MUSIC = re.compile("([\ue000-\uf8ff])")
# Verovio sets these letters in the music font.
_LETTERS = str.maketrans(
    "\uea64\uea65\uea66\ue260\ue261\ue262\ue520\ue521\ue522\ue523\ue524\ue525\ue526", "♭♮♯♭♮♯pmfrszn"
)


class Pen:
    """One face of a family. A family without a bold or an italic gets an imitation."""

    def __init__(self, family: str, bold: bool, italic: bool) -> None:
        face = find_face(family, bold, italic)
        self.font: Any = pymupdf.Font(fontfile=face.file) if face else pymupdf.Font(_TIMES[bold, italic])
        self.shear = 0.2 if face and italic and not face.italic else 0.0
        self.overstrike = 0.03 if face and bold and face.weight < 150 else 0.0
        self._advances: dict[str, float] = {}

    def width(self, text: str) -> float:
        """The width of `text` at size 1."""
        for letter in set(text) - self._advances.keys():
            self._advances[letter] = self.font.text_length(letter, 1)
        return sum(self._advances[letter] for letter in text)


@cache
def pen(family: str, bold: bool = False, italic: bool = False) -> Pen:
    """A face of `family`; with no family, of Times."""
    return Pen(family, bold, italic)


def breadth(family: str) -> float:
    """How much wider than Times a family runs."""
    return pen(family).width(_SAMPLE) / pen("").width(_SAMPLE)


class Lettering(NamedTuple):
    pen: Pen
    text: str
    x: float
    y: float  # of the baseline
    size: float
    squeeze: float = 1


@dataclass(slots=True)
class Canvas:
    """Shapes are in Verovio's units, from the corner inside the margins."""

    unit: float  # points
    margin: float  # points, as are width and height
    width: float
    height: float
    shapes: list[str] = field(default_factory=list)  # SVG elements
    letters: list[Lettering] = field(default_factory=list)

    def rasterise(self, pixels_per_point: float) -> NDArray[np.uint8]:
        scale, shift = self.unit * pixels_per_point, self.margin * pixels_per_point
        width, height = round(self.width * pixels_per_point), round(self.height * pixels_per_point)
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
            f'<g transform="matrix({scale} 0 0 {scale} {shift} {shift})">{"".join(self.shapes)}</g></svg>'
        )
        # `pymupdf.open` would first convert the SVG to a PDF, only to check it.
        mupdf = pymupdf.mupdf
        document = mupdf.fz_open_document_with_buffer(
            "svg", mupdf.fz_new_buffer_from_copied_data(svg.encode())
        )
        shapes = pymupdf.DisplayList(mupdf.fz_new_display_list_from_page_number(document, 0))
        pixmap = shapes.get_pixmap(colorspace=pymupdf.csGRAY, alpha=False)
        self._write(pixmap, mupdf.FzMatrix(scale, 0, 0, scale, shift, shift))
        return np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width).copy()

    def _write(self, pixmap: pymupdf.Pixmap, matrix: pymupdf.mupdf.FzMatrix) -> None:
        # MuPDF's SVG reader knows no font files, and a PDF would embed each one again for every page.
        mupdf = pymupdf.mupdf
        text = mupdf.FzText()
        for pen, string, x, y, size, squeeze in self.letters:
            for offset in {0, pen.overstrike * size}:
                place = mupdf.FzMatrix(size * squeeze, 0, size * pen.shear, -size, x + offset, y)
                text.fz_show_string(
                    pen.font.this, place, string, 0, 0, mupdf.FZ_BIDI_LTR, mupdf.FZ_LANG_UNSET
                )
        device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap.this)
        mupdf.fz_fill_text(device, text, matrix, mupdf.fz_device_gray(), (0.0,), 1, mupdf.FzColorParams())
        device.fz_close_device()


class TextRun(NamedTuple):
    text: str  # letters, or one glyph of the music font
    size: float
    bold: bool
    italic: bool
    rise: float = 0  # above its line

    @property
    def musical(self) -> bool:
        return bool(_MUSIC.match(self.text))

    def width(self, music_font: str, family: str, breadth: float = 1) -> float:
        if self.musical:
            glyph = find_glyph(music_font, ord(self.text))
            return glyph.advance * self.size / 1000 / breadth if glyph else 0
        return pen(family, self.bold, self.italic).width(self.text) * self.size / breadth


@dataclass(slots=True)
class RunLine:
    x: float
    y: float
    anchor: float  # the share of its width that lies left of x
    runs: list[TextRun] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs).translate(_LETTERS).replace("\xa0", " ")


def read_lines(text: etree._Element, role: str, heavy: bool) -> list[RunLine]:
    lines = [RunLine(0, 0, 0)]
    inherited = {"font-weight": "bold" * (heavy or role in _BOLD), "font-style": "italic" * (role in _ITALIC)}
    for span, look in _spans(text, inherited):
        if span.get("x") or span.get("y"):  # a zero is left out
            anchor = _ANCHORS[look.get("text-anchor", "start")]
            lines.append(RunLine(float(look.get("x", 0)), float(look.get("y", lines[-1].y)), anchor))
        if span.text and not len(span):
            size = float(look["font-size"].removesuffix("px"))
            bold, italic = look["font-weight"] == "bold", look["font-style"] == "italic"
            lines[-1].runs += (TextRun(part, size, bold, italic) for part in _MUSIC.split(span.text) if part)
    return lines


def _spans(span: etree._Element, look: dict[str, str]) -> Iterator[tuple[etree._Element, dict[str, str]]]:
    look = look | dict(span.attrib)
    yield span, look
    for child in span.iterchildren("{*}tspan"):
        yield from _spans(child, look)


def raise_suffix(runs: list[TextRun]) -> list[TextRun]:
    """Raise a chord symbol's suffix: what follows its root, and any m for minor, up to its bass."""
    letters = [run._replace(text=letter) for run in runs for letter in run.text]
    found = _SUFFIX.match("".join(run.text for run in letters).translate(_LETTERS))
    for index in range(*found.span(1)) if found else ():
        letters[index] = letters[index]._replace(
            size=0.72 * letters[index].size, rise=0.36 * letters[index].size
        )
    return letters
