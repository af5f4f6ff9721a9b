"""A style as Verovio's options."""

from random import Random

from rastrum.engraving.style import Style
from rastrum.engraving.verovio.canvas import breadth
from rastrum.imaging.recipe_files import seeded

SPACE = 180  # a staff space in the SVG's units, of which page sizes count tens


def font_name(style: Style) -> str:
    return "Gootville" if style.music_font == "Gonville" else style.music_font


def text_size(style: Style) -> float:
    """The size of text to give Verovio. It measures in Times, so a broader typeface needs a larger one."""
    return _within(4.5 * style.text_scale * breadth(style.text_font), 2, 8)


def habits(style: Style, topic: str) -> Random:
    """A generator for the small things that a style does not set, so that they differ between styles."""
    return seeded(topic, style.stem_width, style.beam_width, style.spacing)


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def options(style: Style) -> dict[str, object]:
    def page(millimetres: float) -> int:
        return round(millimetres / style.staff_space * SPACE / 10)

    width, height = (page(side - 2 * style.margin) for side in (style.page_width, style.page_height))
    distance = round(2 * style.staff_distance)
    habit = habits(style, "options")
    return {
        "font": font_name(style),
        # The canvas adds the margins.
        "pageWidth": max(width, 100),
        "pageHeight": max(height, 100),
        **{f"pageMargin{side}": 0 for side in ("Top", "Bottom", "Left", "Right")},
        # Verovio counts in half spaces, and ignores a value beyond its limits.
        "ledgerLineThickness": _within(2 * style.ledger_line_width, 0.1, 0.5),
        "stemWidth": _within(2 * style.stem_width, 0.1, 0.5),
        "barLineWidth": _within(2 * style.barline_width, 0.1, 0.8),
        "thickBarlineThickness": 2 * style.heavy_barline_width,
        "slurMidpointThickness": _within(2.6 * style.slur_width, 0.2, 1.2),
        "tieMidpointThickness": _within(2.4 * style.slur_width, 0.2, 1),
        "hairpinThickness": _within(2 * style.hairpin_width, 0.1, 0.8),
        "hairpinSize": habit.uniform(1.6, 3.2),
        "slurCurveFactor": habit.uniform(0.7, 1.5) * style.slur_height,
        "ledgerLineExtension": habit.uniform(0.4, 0.8),
        "graceFactor": _within(habit.uniform(0.6, 0.75) * style.grace_size, 0.5, 1),
        "fingeringScale": habit.uniform(0.65, 0.9),
        "tupletNumHead": habit.random() < 0.3,
        "staccatoCenter": habit.random() < 0.5,
        "octaveAlternativeSymbols": habit.random() < 0.5,
        "useBraceGlyph": habit.random() < 0.5,
        **dict.fromkeys(("leftMarginClef", "rightMarginClef", "leftMarginKeySig"), style.opening_gaps),
        "beamMaxSlope": 0 if style.flat_beams else 10,
        "defaultBottomMargin": _within(style.clearance / 2, 0, 5),
        "defaultTopMargin": _within(style.clearance / 2, 0, 6),
        "lyricSize": text_size(style),
        "lyricWordSpace": 1.6,
        "spacingStaff": distance,
        "spacingBraceGroup": distance,
        "spacingBracketGroup": distance,
        "spacingSystem": max(round(2 * style.system_distance) - distance, 2),  # on top of spacingStaff
        "spacingLinear": 0.25 * style.spacing,
        "spacingNonLinear": _within(0.5 + 0.08 * style.spacing, 0, 0.6),
        "justifyVertically": True,
        "justificationMaxVertical": habit.uniform(0, 0.1),
        **{f"justification{part}": 0.3 for part in ("Staff", "BraceGroup", "BracketGroup")},
        "minLastJustification": 0.4,
        "condense": "encoded" if style.hide_empty_staves else "none",
        "systemDivider": "none",
        "header": "encoded",
        "footer": "none",
        "bottomMarginHeader": 8,
        "multiRestStyle": "symbols" if style.long_rests == "rests" else "block",
        "multiRestThickness": 0.9 if style.long_rests == "thin" else 2,
        "octaveNoSpanningParentheses": True,
        "dynamSingleGlyphs": True,
        "inputFrom": "mei",
        "smuflTextFont": "none",
        "svgAdditionalAttribute": [
            "staff@n",
            "fing@startid",
            "gliss@lform",
            *(f"{tag}@{end}id" for tag in ("tie", "slur", "gliss") for end in ("start", "end")),
        ],
        "svgFormatRaw": True,
        "svgRemoveXlink": True,
        "xmlIdSeed": 1,
    }
