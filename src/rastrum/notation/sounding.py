"""The last step of the readers whose formats state sounding pitches."""

from rastrum.notation.accidentals import add_needed_accidentals
from rastrum.notation.model import Score
from rastrum.notation.octaves import octave_shifts
from rastrum.notation.settling import settle
from rastrum.notation.voices import order_voices


def settle_from_sounding(score: Score) -> None:
    """Settle the score, move its notes to their printed places, and add the accidentals that they need."""
    settle(score)
    for event, octaves in list(octave_shifts(score)):
        for note in event.notes:
            note.step -= 7 * octaves
    for staff in score.staves:
        order_voices(staff)
    add_needed_accidentals(score)
