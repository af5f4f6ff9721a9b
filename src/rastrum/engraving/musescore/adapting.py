"""Changes to a score where MuseScore cannot draw what it says, so that its labels say what is drawn."""

from itertools import pairwise

from rastrum.engraving.musescore.signatures import OCTAVE_CLEFS
from rastrum.engraving.musescore.voices import clusters
from rastrum.engraving.shorthand import show_shorthand
from rastrum.notation.durations import metre_length
from rastrum.notation.model import Clef, Event, MarkKind, Measure, Metre, Score
from rastrum.notation.ornaments import BAR_REPEAT
from rastrum.notation.signatures import DEFAULT_CLEF_LINES

_NEAREST_BARLINES = {"heavy": "light-heavy", "heavy-heavy": "light-heavy", "heavy-light": "light-light"}
_NEAREST_HEADS = {
    "rectangle": "square",
    "arrow up": "triangle",
    "arrow down": "inverted triangle",
    "cluster": "",
}
_ON_RESTS = ("fermata", "invertedfermata", "breath", "caesura", "trill)", BAR_REPEAT)
_NOT_ON_GRACE_NOTES = ("breath", "caesura", "trill(", "trill)")
_MARKS_OVER_LONG_RESTS = (MarkKind.WORDS, MarkKind.TEMPO, MarkKind.REHEARSAL, MarkKind.SIGN, MarkKind.HARMONY)


def adapt(score: Score) -> None:
    show_shorthand(score)
    metre = Metre()
    for bar, measures in enumerate(zip(*(staff.measures for staff in score.staves), strict=True)):
        metre = next((measure.metre for measure in reversed(measures) if measure.metre), metre)
        rest_bars = min(_rest_bars(measure, metre) for measure in measures)
        for measure in measures:
            measure.rest_bars = rest_bars
            if measure.clefs:
                measure.clefs = [(at, _drawable_clef(clef, bar == at == 0)) for at, clef in measure.clefs]
            measure.barline = _NEAREST_BARLINES.get(measure.barline, measure.barline)
            for voice in measure.voices:
                if any(event.grace for event in voice):
                    _settle_slashes(voice)
            for event in measure.events():
                if event.ornaments and (event.grace or not event.notes):
                    event.ornaments = _drawable_ornaments(event)
                for note in event.notes:
                    if note.head:
                        note.head = _NEAREST_HEADS.get(note.head, note.head)


def _settle_slashes(voice: list[Event]) -> None:
    """A beamed group shows only its first note's slash, and grace notes after their note show none."""
    for cluster in clusters(voice):
        for first, second in pairwise(cluster.before):
            if second.beams:
                second.grace = first.grace
        for event in cluster.after:
            event.grace = "plain"


def _drawable_clef(clef: Clef, opens_staff: bool) -> Clef:
    """The treble clef stands in for clefs without a pitch, as they place notes alike."""
    if clef.sign == "percussion" and opens_staff:
        return clef
    if clef.sign not in DEFAULT_CLEF_LINES:
        return Clef()
    return clef if (clef.sign, clef.line) in OCTAVE_CLEFS else clef._replace(octave=0)


def _drawable_ornaments(event: Event) -> tuple[str, ...]:
    if event.grace:
        return tuple(name for name in event.ornaments if name not in _NOT_ON_GRACE_NOTES)
    return tuple(name for name in event.ornaments if name in _ON_RESTS)


def _rest_bars(measure: Measure, metre: Metre) -> int:
    if not measure.rest_bars or measure.length != metre_length(metre):
        return 0
    plain = all(mark.kind in _MARKS_OVER_LONG_RESTS for mark in measure.marks)
    return measure.rest_bars if plain and not any(event.ornaments for event in measure.events()) else 0
