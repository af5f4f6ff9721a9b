"""A `Style` as MuseScore's style settings, and the title frame."""

from xml.sax.saxutils import escape

from rastrum.engraving.musescore.colour_tags import Role, colour_xml
from rastrum.engraving.style import POINTS_PER_MM, Style
from rastrum.notation.model import Score

_MM_PER_INCH = 25.4
FRAMES = {"none": 0, "usual": 1, "box": 1, "circle": 2}

_MUSIC_TEXT_FONTS = {
    "Emmentaler": "MScore Text",
    "Bravura": "Bravura Text",
    "Gonville": "Gootville Text",
    "MuseJazz": "MuseJazz Text",
    "Leland": "Leland Text",
    "Petaluma": "Petaluma Text",
}
_TEXT_SIZES = {
    "staff": 11,
    "dynamics": 11,
    "lyricsOdd": 10.5,
    "lyricsEven": 10.5,
    "longInstrument": 11,
    "shortInstrument": 10,
    "chordSymbolA": 12,
    "fingering": 7.5,
    "tuplet": 9,
    "volta": 10,
    "hairpin": 11,
    "measureNumber": 8,
    "header": 9,
}

# In staff spaces.
_FRAME_GAP = 7.5
_SYSTEM_MARGINS = 14
_ROOM_BETWEEN_STAVES = 3.5
_LYRIC_LINE = 2.5


def fitted_space(score: Score, style: Style) -> float:
    """The staff space in millimetres: the style's, or what lets every staff and the heading share a page."""
    height = _heading_height(score, style) + _SYSTEM_MARGINS
    height += len(score.staves) * (4 + max(style.staff_distance, 6) + _ROOM_BETWEEN_STAVES)
    for staff in score.staves:
        events = (event for measure in staff.measures for voice in measure.voices for event in voice)
        height += _LYRIC_LINE * max(
            (event.lyrics[-1].verse + 1 for event in events if event.lyrics), default=0
        )
    return min(style.staff_space, (style.page_height - 2 * style.margin) / height)


def text_drop(style: Style) -> float:
    """Staff spaces from the bottom line to the baseline of a mark, which stays nearest to its own staff."""
    return min(3.5, 0.4 * style.staff_distance + 0.4)


def style_xml(style: Style, space: float, multi_bar_rests: bool, small_heads: bool) -> str:
    margin = style.margin / _MM_PER_INCH
    settings: dict[str, object] = {
        "pageWidth": style.page_width / _MM_PER_INCH,
        "pageHeight": style.page_height / _MM_PER_INCH,
        "pagePrintableWidth": style.page_width / _MM_PER_INCH - 2 * margin,
        **{
            f"page{side}{edge}Margin": margin
            for side in ("Odd", "Even")
            for edge in ("Left", "Top", "Bottom")
        },
        "pageTwosided": 0,
        "musicalSymbolFont": style.music_font,
        "musicalTextFont": _MUSIC_TEXT_FONTS[style.music_font],
        "staffLineWidth": style.staff_line_width,
        "ledgerLineWidth": style.ledger_line_width,
        "stemWidth": style.stem_width,
        "barWidth": style.barline_width,
        "doubleBarWidth": style.barline_width,
        "doubleBarDistance": style.barline_width + 0.4,
        "endBarWidth": style.heavy_barline_width,
        "endBarDistance": 0.4 + style.heavy_barline_width / 2,
        "tremoloWidth": 1.2 * style.tremolo_size,
        "tremoloLineWidth": 0.35 * style.tremolo_size,
        "beamWidth": style.beam_width,
        "beamDistance": style.beam_gap / style.beam_width,
        "slurMidWidth": style.slur_width,
        "hairpinWidth": style.hairpin_width,
        "staffDistance": style.staff_distance,
        "akkoladeDistance": style.staff_distance,
        "minSystemDistance": style.system_distance,
        "maxSystemDistance": style.system_distance + 6,
        "frameSystemDistance": _FRAME_GAP,
        # MuseScore's spacing stops at 1; below that only the gaps between symbols can shrink.
        "measureSpacing": max(1.0, 1.2 * style.spacing),
        "minNoteDistance": 0.25 * style.spacing,
        "barNoteDistance": min(1.0, style.spacing),
        "noteBarDistance": min(1.0, style.spacing),
        "clefLeftMargin": 0.8 * style.opening_gaps,
        "clefKeyDistance": style.opening_gaps,
        "lyricsMinDistance": 0.3,
        "hideEmptyStaves": int(style.hide_empty_staves),
        "hideInstrumentNameIfOneInstrument": 0,
        "createMultiMeasureRests": int(multi_bar_rests),
        "showMeasureNumber": int(style.bar_numbers),
        "measureNumberFrameType": FRAMES[style.bar_number_frame],
        "measureNumberFramePadding": 0.3,
        "measureNumberFrameWidth": style.stem_width,
        "showFooter": 0,
        "showHeader": int(style.page_numbers),
        "evenHeaderL": "$p",
        "oddHeaderR": "$p",
        "automaticCapitalization": 0,
        "minVerticalDistance": style.clearance,
        "beamNoSlope": int(style.flat_beams),
        "graceNoteMag": 0.7 * style.grace_size,
        "smallNoteMag": style.head_size if small_heads else 0.7,
        "dotMag": style.dot_size,
        "shortestStem": 2.25 * style.stem_length / 3.5,
    }
    if style.music_font == "MuseJazz":
        settings |= {"chordStyle": "jazz", "chordDescriptionFile": "chords_jazz.xml"}
    for text, size in _TEXT_SIZES.items():
        settings |= {f"{text}FontFace": style.text_font, f"{text}FontSize": size * style.text_scale}
    settings |= {"headerFontSpatiumDependent": 1, "Spatium": space}
    settings["fingeringFontStyle"] = style.bold_fingerings + 2 * style.italic_fingerings
    if style.bold_fingerings:
        settings["fingeringFontSize"] = 8.5 * style.text_scale
    below = text_drop(style)
    offsets = {
        "dynamicsPosBelow": below,
        "dynamicsPosAbove": -2,
        "staffPosBelow": below,
        "hairpinPosBelow": below - 0.5,
        "hairpinPosAbove": -2.5,
        "hairpinLinePosBelow": below,
        "hairpinLinePosAbove": -2,
        "textLinePosBelow": below - 0.5,
        "textLinePosAbove": -2.5,
        "headerOffset": -min(6, style.margin - 1),  # millimetres: the page number stands in the margin
    }
    xml = [f"<{name}>{escape(str(value))}</{name}>" for name, value in settings.items()]
    xml += [f'<{name} x="0" y="{y:.2f}"/>' for name, y in offsets.items()]
    return f"<Style>{''.join(xml)}</Style>"


def _heading_rows(score: Score, style: Style) -> list[tuple[str, str, float, float]]:
    """Each line's text, alignment, size and distance from the frame's top, in staff spaces."""
    rows = []
    top = 0.0
    for index, title in enumerate(score.titles):
        size = (2.7 if index else 4.2) * style.text_scale
        rows.append((title, "center", size, top))
        top += 1.25 * size
    size = 2.2 * style.text_scale
    for names, side in ((score.lyricists, "left"), (score.composers, "right")):
        rows += [(name, side, size, top + 0.5 + 1.2 * size * line) for line, name in enumerate(names)]
    return rows


def _heading_height(score: Score, style: Style) -> float:
    return max((top + size for _, _, size, top in _heading_rows(score, style)), default=0)


def heading_xml(score: Score, style: Style, space: float) -> str:
    texts: list[str] = []
    for text, side, size, top in _heading_rows(score, style):
        shares_its_line = side != "center" and score.lyricists and score.composers
        room = (style.page_width - 2 * style.margin) / (2.1 if shares_its_line else 1)
        # No line may leave the page or meet another, at about 0.6 em a letter.
        points = min(size * space, room / (0.6 * max(len(text), 1))) * POINTS_PER_MM
        texts.append(
            f"<Text><style>Frame</style><family>{escape(style.text_font)}</family><size>{points:.1f}</size>"
            f'<align>{side},top</align><offset x="0" y="{top * space:.2f}"/>'
            f"{colour_xml(Role.HEADING, number=len(texts) % 16)}<text>{escape(text)}</text></Text>"
        )
    if not texts:
        return ""
    return f"<VBox><height>{_heading_height(score, style):.2f}</height>{''.join(texts)}</VBox>"
