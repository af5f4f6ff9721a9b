"""Barlines that every staff shares, and bars that do not add up."""

from collections import Counter

from rastrum.notation.durations import metre_length
from rastrum.notation.model import Event, Measure
from rastrum.notation.rhythm import tuplet_nesting
from rastrum.transcription.mending.piece import Piece
from rastrum.transcription.mending.triplets import make_triplets, unmarked_triplets


def voice_length(voice: list[Event]) -> int:
    """0 for a whole-bar rest or an empty bar."""
    return voice[-1].onset + voice[-1].duration if voice else 0


def agree_on_barlines(piece: Piece) -> None:
    """A sign is more often missed than imagined, so half of the staves are enough."""
    for bar in piece.bars:
        shown = list(piece.shown(bar).values())
        styles = Counter(measure.barline for measure in shown if measure.barline != "regular")
        style = max(styles, key=lambda style: (styles[style], style == "repeat"), default="regular")
        repeat_start = 2 * sum(measure.repeat_start for measure in shown) >= len(shown)
        for measure in shown:
            measure.barline = style if 2 * styles.total() >= len(shown) else "regular"
            measure.repeat_start = repeat_start


def check_lengths(piece: Piece) -> None:
    """Fit the voices that run over their metre where that is safe, and report the bars that still do not add up."""
    length = 0
    for bar in piece.bars:
        shown = piece.shown(bar)
        length = next((metre_length(m.metre) for m in shown.values() if m.metre), length)
        for measure in shown.values() if length else ():
            _fit(measure, length)
        # An upbeat, and the bar that makes room for it, are short on every staff.
        lengths = {measure.length for measure in shown.values()} - {0}
        edge = bar in (piece.bars[0], piece.bars[-1]) or any(map(piece.after_double_bar, (bar, bar + 1)))
        partial = edge and len(lengths) == 1
        for index, measure in shown.items():
            if not any(not event.hidden for event in measure.events()):
                if not any(e.staff_shift for other in shown.values() for e in other.events()):
                    piece.report(bar, index, "nothing was read in this bar")
            elif measure.length > length > 0:
                piece.report(bar, index, "the bar is too long for its metre")
            elif 0 < measure.length < length and not partial:
                piece.report(bar, index, "the bar is too short for its metre")


def _fit(measure: Measure, length: int) -> None:
    if measure.length <= length:
        return
    moves_marks = True
    for voice in measure.voices:
        if groups := unmarked_triplets(voice, length):
            make_triplets(measure, voice, groups, moves_marks)
            moves_marks = False
        # A gap that runs over says nothing.
        for event, tuplets, _ in reversed(list(tuplet_nesting(voice))):
            if tuplets or event.notes or not event.hidden or voice_length(voice) <= length:
                break
            voice.pop()
    measure.length = max(length, *map(voice_length, measure.voices))
