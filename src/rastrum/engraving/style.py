"""How a score is to look. No field changes what the music says."""

from typing import Literal

from pydantic import Field

from rastrum.params import Params

EngraverName = Literal["musescore", "verovio"]
MusicFont = Literal["Emmentaler", "Bravura", "Gonville", "MuseJazz", "Leland", "Leipzig", "Petaluma"]
Frame = Literal["none", "box", "circle"]

POINTS_PER_MM = 72 / 25.4


class Style(Params):
    """An engraver that lacks a music font takes its nearest one; `engraver.resolve` says which."""

    engraver: EngraverName = "musescore"
    music_font: MusicFont = "Emmentaler"  # Gonville is Verovio's Gootville
    text_font: str = "FreeSerif"  # an installed family
    dynamics_font: str = ""  # a family whose bold italic letters spell dynamics; empty for the music font's
    text_scale: float = Field(1.0, ge=0.6, le=1.6)
    bold_fingerings: bool = False
    italic_fingerings: bool = False
    close_fingerings: bool = False  # beside their heads, also inside the staff
    left_fingerings: bool = False  # with those, before a single head too, as guitarists have them
    centred_signs: bool = False  # a segno or coda stands over its barline, not over the first note

    # In millimetres.
    page_width: float = Field(210, ge=80, le=1000)
    page_height: float = Field(297, ge=80, le=1000)
    margin: float = Field(12, ge=4, le=50)
    staff_space: float = Field(1.75, ge=0.5, le=4)  # made smaller where a system would not fit the page

    # In staff spaces.
    staff_line_width: float = Field(0.1, ge=0.04, le=0.3)
    ledger_line_width: float = Field(0.16, ge=0.04, le=0.4)
    stem_width: float = Field(0.12, ge=0.04, le=0.3)
    barline_width: float = Field(0.16, ge=0.04, le=0.5)
    heavy_barline_width: float = Field(0.5, ge=0.3, le=1)  # in repeat signs and final barlines
    beam_width: float = Field(0.5, ge=0.3, le=0.75)
    beam_gap: float = Field(0.25, ge=0.05, le=0.5)
    slur_width: float = Field(0.18, ge=0.08, le=0.5)  # at its middle
    hairpin_width: float = Field(0.12, ge=0.04, le=0.3)
    staff_distance: float = Field(6.5, ge=3, le=16)  # at least, from a bottom line to the next top line
    system_distance: float = Field(8.5, ge=5, le=24)

    stem_length: float = Field(3.5, ge=2.3, le=4.2)
    clearance: float = Field(1.0, ge=-2, le=2)  # between the ink of two staves; below 0 they may interlock

    # As multiples of the font's own size.
    head_size: float = Field(1.0, ge=0.45, le=1.2)
    dot_size: float = Field(1.0, ge=0.5, le=1.4)
    accidental_size: float = Field(1.0, ge=0.7, le=1.2)
    grace_size: float = Field(1.0, ge=0.75, le=1.15)
    slur_height: float = Field(1.0, ge=0.4, le=1.5)
    clef_size: float = Field(1.0, ge=0.75, le=1.15)
    tremolo_size: float = Field(1.0, ge=0.8, le=1.6)  # of the strokes through a stem
    opening_gaps: float = Field(1.0, ge=0, le=2)  # around a clef and key; at 0 the clef touches the barline

    beam_slant: float = Field(0.0, ge=0, le=1)  # 0 is the engraver's own; at 1 beams run with their notes
    flat_beams: bool = False
    shared_heads: bool = False  # two voices in unison have one head, even if only one has a dot
    late_clefs: bool = False  # a bar's new clef follows its barline; on a new system, the old clef and key
    tuplet_arcs: bool = False  # a small slur over each tuplet's number that has no bracket
    centred_wholes: bool = False  # a whole note that fills its bar stands in the middle
    mixed_glyphs: float = Field(0.0, ge=0, le=1)  # share of the kinds of sign that come from another font
    old_glyphs: float = Field(0.0, ge=0, le=1)  # chance of each old form of a clef or rest
    warped_glyphs: float = Field(0.0, ge=0, le=1)  # how far each kind of sign may lean, widen or narrow
    cut_glyphs: float = Field(0.0, ge=0, le=1)  # chance that each accidental, and the heads, get a new shape
    stray_glyphs: float = Field(
        0.0, ge=0, le=0.2
    )  # staff spaces that each of those may stand too high or low
    handwritten: bool = False  # all but the staff lines and words is drawn with a pen as wide as a stem

    spacing: float = Field(1.0, ge=0.5, le=2)  # between notes: below 1 is tight
    hide_empty_staves: bool = False
    bar_numbers: bool = True  # at the start of each system; drawn, never labelled
    page_numbers: bool = True  # the same
    bar_number_frame: Frame = "none"
    rehearsal_frame: Literal["usual"] | Frame = "usual"  # the engraver's own; a number always has one
    long_rests: Literal["block", "thin", "rests"] = (
        "block"  # a multi-bar rest: a bar, or longa and breve rests
    )
    raised_suffixes: bool = False  # of chord symbols

    # A copyist's habits, on systems of one staff. They are drawn on a corpus's rows, not on whole pages.
    chord_shift: float = Field(0.0, ge=0, le=6)  # staff spaces that a chord symbol may stand off its beat
    strike_throughs: float = Field(0.0, ge=0, le=1)  # share of lines with a wrong note or chord crossed out
    bare_lines: bool = False  # after the first line, clef and key stand only where they change
