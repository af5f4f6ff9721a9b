"""The outlines of Verovio's music fonts, in thousandths of their size with y upward, and publishers' sets of them."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from random import Random

from lxml import etree

from rastrum.engraving.style import Style
from rastrum.engraving.verovio.punches import OLD_BASS_CLEF, PUNCHES, SQUARE_C_CLEFS, GlyphOutline

_DATA = Path(str(files("verovio") / "data"))

_SPACE = 250
_PRINTED_FONTS = ("Bravura", "Gootville", "Leipzig", "Leland")
_TREBLE, _ALTO, _BASS = (0xE050, 0xE07A), (0xE05C, 0xE07B), (0xE062, 0xE07C)
_CLEFS = range(0xE050, 0xE080)
_ACCIDENTALS = range(0xE260, 0xE266)
_HEADS = range(0xE0A2, 0xE0A5)
_TREMOLOS = range(0xE220, 0xE225)
_FLAGS = range(0xE240, 0xE250)
_QUARTER_REST = 0xE4E5
# Signs that come from one font together.
_KINDS = (
    _TREBLE,
    _ALTO,
    _BASS,
    _ACCIDENTALS,
    _HEADS,
    range(0xE080, 0xE08C),  # metres
    _FLAGS,
    (_QUARTER_REST,),
    range(0xE4E6, 0xE4EB),  # shorter rests
    range(0xE880, 0xE88A),  # tuplets
)


@cache
def _metrics(font: str) -> dict[int, dict[str, str]]:
    root = etree.parse(_DATA / f"{font}.xml").getroot()
    return {int(entry.attrib["c"], 16): dict(entry.attrib) for entry in root.iterchildren("g")}


@cache
def find_glyph(font: str, code: int) -> GlyphOutline | None:
    """The glyph at `code` in `font` or, in Verovio's own order, in the fonts that stand in for it."""
    for name in (font, "Leipzig", "Bravura"):
        if metrics := _metrics(name).get(code):
            paths = etree.parse(_DATA / name / f"{code:04X}.xml").iter("path")
            x, y, width, height = (float(metrics[key]) for key in "xywh")
            outline = " ".join(path.attrib["d"] for path in paths)
            return GlyphOutline(outline, x, y, width, height, float(metrics.get("h-a-x", width)))
    return None


class GlyphSet:
    """One publisher's glyphs: which font each kind of sign comes from, in what form and size."""

    def __init__(self, style: Style, font: str, habit: Random) -> None:
        self._style, self._font, self._habit = style, font, habit
        self._fonts: dict[int, str] = {}
        for codes in _KINDS:
            if habit.random() < style.mixed_glyphs:
                self._fonts |= dict.fromkeys(codes, habit.choice(_PRINTED_FONTS))
        # Old editions mirror the eighth rest, or print a Z.
        rests = [find_glyph("Bravura", code) for code in (0xE4F2, 0xE4F2, 0xE4F6)]
        forms = {_QUARTER_REST: habit.choice(rests), _ALTO[0]: habit.choice(SQUARE_C_CLEFS)}
        forms[_BASS[0]] = OLD_BASS_CLEF
        self._forms = {code: form for code, form in forms.items() if habit.random() < style.old_glyphs}
        self._warps: dict[int, tuple[float, float]] = {}  # a width and a lean
        for codes in (codes for codes in _KINDS if codes != _HEADS):
            # Old treble clefs lean far to the right. A flag that leant would leave its stem.
            leans = (-0.1, 0.35) if codes == _TREBLE else (0, 0) if codes == _FLAGS else (-0.08, 0.14)
            width, lean = (style.warped_glyphs * habit.uniform(*ends) for ends in ((-0.25, 0.12), leans))
            self._warps |= dict.fromkeys(codes, (1 + width, lean))
        for cut in PUNCHES:
            if habit.random() < style.cut_glyphs:
                self._forms |= cut(habit)

    def draw(self, code: int, x: float, y: float, wide: float, tall: float, lean: float) -> str:
        """The SVG of a glyph, in the room that Verovio left for its own."""
        own = find_glyph(self._font, code)
        glyph = self._forms.get(code) or find_glyph(self._fonts.get(code, self._font), code)
        if not own or not glyph:
            return ""
        if code in _HEADS:
            wide *= own.width / glyph.width  # to meet its stem
        if code in _ACCIDENTALS:
            x += (own.width - glyph.width) * wide  # to keep clear of its note
        if code in _HEADS or code in _ACCIDENTALS:
            y += self._habit.uniform(-1, 1) * self._style.stray_glyphs * _SPACE * tall
        if code in _TREMOLOS:  # drawn about their middle
            wide, tall = wide * self._style.tremolo_size, tall * self._style.tremolo_size
        width, slant = self._warps.get(code, (1, 0))
        wide, lean = wide * width, lean + slant
        size = self._style.accidental_size if code in _ACCIDENTALS else 1
        size = self._style.clef_size if code in _CLEFS else size
        x += own.width * wide * (1 - size) / 2
        matrix = f"{wide * size:.4f} 0 {lean * tall:.4f} {-tall * size:.4f} {x:.1f} {y}"
        return f'<path transform="matrix({matrix})" d="{glyph.outline}"/>'
