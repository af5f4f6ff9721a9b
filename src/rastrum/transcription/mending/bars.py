"""Barlines that every staff shares, and bars that do not add up."""

from collections import Counter

from rastrum.notation.durations import metre_length
from rastrum.notation.model import Measure, Metre
from rastrum.notation.rhythm import tuplet_nesting
from rastrum.transcription.mending.piece import Piece
from rastrum.transcription.mending.rhythms import fit_voice, voice_length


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


def fit_bars(piece: Piece) -> None:
    """Mend the voices that do not add up, and report them."""
    metre = None
    for bar in piece.bars:
        shown = piece.shown(bar)
        metre = next((measure.metre for measure in shown.values() if measure.metre), metre)
        length = metre_length(metre) if metre else 0
        # An upbeat, and the bar that makes room for it, are short on every staff.
        lengths = {measure.length for measure in shown.values()} - {0}
        edge = bar in (piece.bars[0], piece.bars[-1]) or any(map(piece.after_double_bar, (bar, bar + 1)))
        longest = max(lengths, default=0)
        partial = edge and longest < length and (len(lengths) == 1 or 2 * longest <= length)
        # Three staves are not misread alike: such a bar is printed so.
        unanimous = len(lengths) == 1 and sum(measure.length > 0 for measure in shown.values()) >= 3
        for index, measure in shown.items():
            if metre and not partial and (not unanimous or longest >= length):
                for change in _fit(measure, metre):
                    piece.report(bar, index, change)
            if not any(not event.hidden for event in measure.events()):
                if not any(e.staff_shift for other in shown.values() for e in other.events()):
                    piece.report(bar, index, "nothing was read in this bar")
            elif measure.length > length > 0:
                piece.report(bar, index, "the bar is too long for its metre")
            elif 0 < measure.length < (longest if partial else length):
                piece.report(bar, index, "the bar is too short for its metre")


def _fit(measure: Measure, metre: Metre) -> list[str]:
    length = metre_length(metre)
    changes = []
    for slot, voice in enumerate(measure.voices):
        # A gap that runs over says nothing.
        for event, tuplets, _ in reversed(list(tuplet_nesting(voice))):
            if tuplets or event.notes or not event.hidden or voice_length(voice) <= length:
                break
            voice.pop()
        if voice_length(voice) not in (0, length):
            fitted = fit_voice(voice, metre)
            measure.voices[slot] = fitted.events
            changes += [fitted.change] if fitted.change else []
            if not slot:  # which is where marks are written
                moves = dict(zip(fitted.origins, (event.onset for event in fitted.events), strict=True))
                moves[voice_length(voice)] = voice_length(fitted.events)
                for mark in measure.marks:
                    mark.onset = moves.get(mark.onset, mark.onset)
                measure.clefs = [(onset and moves.get(onset, onset), clef) for onset, clef in measure.clefs]
    measure.length = max(map(voice_length, measure.voices), default=0)
    return changes
