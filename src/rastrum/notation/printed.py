"""The one step from a score as it was encoded to a score as it is seen. Engraving and labelling both follow it."""

import re
import unicodedata

from rastrum.errors import RastrumError
from rastrum.notation.accidentals import add_needed_accidentals
from rastrum.notation.durations import EIGHTH
from rastrum.notation.model import Event, Mark, MarkKind, Measure, Score, Staff
from rastrum.notation.normalising import normalise
from rastrum.notation.signatures import Signatures
from rastrum.notation.slicing import regroup
from rastrum.notation.spanners import find_ties
from rastrum.notation.voices import order_voices

# SMuFL's dynamics, from U+E520 on. Programs put them into running text.
_DYNAMIC_GLYPHS = (
    "p m f r s z n pppppp ppppp pppp ppp pp mp mf pf ff fff ffff fffff ffffff"
    " fp fz sf sfp sfpp sfz sfzp sffz rf rfz"
)
_GLYPHS = {0xE520 + offset: letters for offset, letters in enumerate(_DYNAMIC_GLYPHS.split())}
_GLYPHS |= {0xE260: "♭", 0xE261: "♮", 0xE262: "♯"}
# Some programs write a glyph's name in its place.
_NAMED_GLYPH = re.compile(r"<sym>(\w*)</sym>")
_DYNAMIC_NAMES = {
    "Piano": "p",
    "Mezzo": "m",
    "Forte": "f",
    "Rinforzando": "r",
    "Sforzando": "s",
    "Niente": "n",
}
_DYNAMIC_NAMES |= {"FortePiano": "fp", "Forzando": "fz", "Sforzato": "sfz", "Sforzando1": "sf"}
_SIXTEENTH = EIGHTH // 2
_DYNAMIC = re.compile(r"m?[pf]{1,6}|[sr]f{1,3}z?p{0,3}|f{1,3}zp?|[sr]z|n")


def make_printed(score: Score) -> None:
    """Remove, in place, all that is hidden, all that only sounds, tablature, and the source's own layout."""
    shown = [index for index, staff in enumerate(score.staves) if not staff.hidden]
    if not shown:
        raise RastrumError("every staff is hidden")
    # Its fret numbers are not kept, and it has no stems or beams of the kind that notes have.
    shown = [index for index in shown if not score.staves[index].tablature]
    if not shown:
        raise RastrumError("it has only tablature, which is not engraved")
    score.groups = regroup(score.groups, shown)
    score.staves = [score.staves[index] for index in shown]
    score.breaks, score.page_format = set(), None
    for lines in (score.titles, score.composers, score.lyricists):
        lines[:] = filter(None, map(printable, lines))
    for staff in score.staves:
        _reveal_staff(staff)
    _show_once(score)
    normalise(score)
    _drop_loose_ends(score)
    for staff in score.staves:
        order_voices(staff)
    add_needed_accidentals(score)


def printable(text: str) -> str:
    """Text as it can be read off a page: single spaces, and no character that only one font can show."""
    text = _NAMED_GLYPH.sub(_glyph_letters, text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_GLYPHS))
        text = "".join(
            c for c in text if c.isspace() or unicodedata.category(c) not in ("Co", "Cf", "Cc", "Cn")
        )
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _glyph_letters(match: re.Match[str]) -> str:
    if not match[1].startswith("dynamic"):
        return {"accidentalFlat": "♭", "accidentalNatural": "♮", "accidentalSharp": "♯"}.get(match[1], "")
    name = match[1].removeprefix("dynamic")
    return _DYNAMIC_NAMES.get(name, name.lower() if name.isupper() else "")


def _reveal_staff(staff: Staff) -> None:
    staff.name = "" if staff.name_hidden else printable(staff.name)
    staff.short_name = "" if staff.short_name_hidden else printable(staff.short_name)
    staff.name_hidden = staff.short_name_hidden = False
    staff.transposition, staff.program, staff.sound = 0, 0, ""
    signatures = Signatures()
    for bar, measure in enumerate(staff.measures):
        if measure.hidden:
            measure.hidden = False
            measure.voices = [[Event(0, measure.length, 0)]]
        _drop_idle_signatures(measure, signatures, first=bar == 0)
        signatures = signatures.after(measure)
        if measure.marks:
            _snap_marks(measure)
            measure.marks = _printed_marks(measure.marks)
        for event in measure.events():
            _reveal_event(event)
        measure.voices = [
            [event for event in voice if event.notes or not event.grace] for voice in measure.voices
        ]


def _drop_idle_signatures(measure: Measure, before: Signatures, first: bool) -> None:
    """A clef or key that is hidden, or changes nothing, goes. The first ones stay, as every system prints them."""
    clef = before.clef
    clefs = []
    for onset, stated in measure.clefs:
        if (first and not onset) or (not stated.hidden and stated != clef):
            clef = stated._replace(hidden=False)
            clefs.append((onset, clef))
    measure.clefs = clefs
    if measure.key and first:
        measure.key = measure.key._replace(hidden=False)
    elif measure.key and (measure.key.hidden or measure.key == before.key):
        measure.key = None


def _reveal_event(event: Event) -> None:
    event.hidden_ornaments = ()
    for note in event.notes:
        # A head is left off where another voice's stands in the same place, so there is one to see.
        if note.head == "none":
            note.head = ""
        if note.hidden:
            event.notes = [other for other in event.notes if other is not note]
    if event.fingerings:
        event.fingerings = tuple(filter(None, map(printable, event.fingerings)))
    if event.hidden:
        event.slur_starts = event.slur_stops = event.lyrics = ()


def _snap_marks(measure: Measure) -> None:
    """Programs nudge a mark sideways by giving it an offset in time. No picture shows one finer than a 16th."""
    onsets = {0, measure.length, *(event.onset for event in measure.events())}
    for mark in measure.marks:
        if mark.onset not in onsets:
            nearest = min(onsets, key=lambda onset: (abs(onset - mark.onset), onset))
            on_grid = mark.onset % _SIXTEENTH == 0 or abs(nearest - mark.onset) >= _SIXTEENTH
            mark.onset = (mark.onset + _SIXTEENTH // 2) // _SIXTEENTH * _SIXTEENTH if on_grid else nearest


def _printed_marks(marks: list[Mark]) -> list[Mark]:
    printed: list[Mark] = []
    for mark in marks:
        if mark.hidden:
            continue
        if mark.kind is MarkKind.WORDS or mark.kind is MarkKind.DYNAMIC or mark.kind is MarkKind.REHEARSAL:
            printed += _as_seen(mark)
        else:
            printed.append(mark)
    # Two equal marks in one place look like one. Lines may share a start and still differ.
    seen = {
        (mark.onset, mark.kind, mark.text, mark.harmony, id(mark) if "line" in mark.kind else 0): mark
        for mark in printed
    }
    return list(seen.values())


def _as_seen(mark: Mark) -> list[Mark]:
    """Dynamic letters make a dynamic, and anything else words, whichever the file called them."""
    from_glyphs = "<sym>dynamic" in mark.text or any(ord(character) in _GLYPHS for character in mark.text)
    text = printable(mark.text)
    if mark.kind is MarkKind.REHEARSAL or (
        mark.kind is MarkKind.WORDS and not from_glyphs and not _DYNAMIC.fullmatch(text)
    ):
        return [Mark(mark.onset, mark.kind, text, mark.above, font=mark.font)] if text else []
    pieces = text.split(" ")
    words = " ".join(piece for piece in pieces if not _DYNAMIC.fullmatch(piece))
    marks = [
        Mark(mark.onset, MarkKind.DYNAMIC, piece, mark.above) for piece in pieces if _DYNAMIC.fullmatch(piece)
    ]
    if any(character.isalnum() for character in words):
        marks.append(Mark(mark.onset, MarkKind.WORDS, words, mark.above, font=mark.font or "italic"))
    return marks


def _show_once(score: Score) -> None:
    """Barlines are the same on every staff, and endings stand above the top one."""
    for measures in zip(*(staff.measures for staff in score.staves), strict=True):
        barline = next((measure.barline for measure in measures if measure.barline != "regular"), "regular")
        repeat_start = any(measure.repeat_start for measure in measures)
        ending = next((measure.ending for measure in measures if measure.ending), "")
        ending_stop = next((measure.ending_stop for measure in measures if measure.ending_stop), "")
        rest_bars = min(measure.rest_bars for measure in measures)
        for measure in measures:
            measure.barline, measure.repeat_start, measure.rest_bars = barline, repeat_start, rest_bars
            measure.ending, measure.ending_stop = (
                (ending, ending_stop) if measure is measures[0] else ("", "")
            )
    # A plain or double barline gives way to the repeat sign after it.
    for staff in score.staves:
        for measure, following in zip(staff.measures, staff.measures[1:], strict=False):
            if following.repeat_start and measure.barline != "repeat":
                measure.barline = "regular"


def _drop_loose_ends(score: Score) -> None:
    """Ties and slurs whose other note was hidden, or was never there."""
    for tie in list(find_ties(score)):
        if not tie.stop:
            tie.start.tie = False
    events = [
        e
        for staff in score.staves
        for m in staff.measures
        for e in m.events()
        if e.slur_starts or e.slur_stops
    ]
    notes = [event for event in events if event.notes]
    whole = {slur for event in notes for slur in event.slur_starts} & {
        slur for event in notes for slur in event.slur_stops
    }
    for event in events:
        event.slur_starts = tuple(slur for slur in event.slur_starts if slur in whole)
        event.slur_stops = tuple(slur for slur in event.slur_stops if slur in whole)
