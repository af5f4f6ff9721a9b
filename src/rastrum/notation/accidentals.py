"""The rule that links printed accidentals and pitches.

An accidental holds to the end of the bar, at its own octave, for every voice printed on the staff. A tie
carries a pitch on without renewing the accidental.
"""

from collections.abc import Iterator

from rastrum.notation.model import Measure, Note, Score
from rastrum.notation.ties import find_ties

ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
ALTERS = {name: alter for alter, name in ACCIDENTALS.items()}

# For each key, the alteration of C, D, E... The numbers are those notes' places on the circle of fifths.
KEY_ALTERS = {
    fifths: [(fifths + 6 - place) // 7 for place in (1, 3, 5, 0, 2, 4, 6)] for fifths in range(-7, 8)
}


def add_needed_accidentals(score: Score) -> None:
    """Print an accidental on each note whose pitch could not be read without one."""
    for note, expected in _expectations(score):
        if note.accidental or note.alter != expected:
            note.accidental = ACCIDENTALS[note.alter]


def derive_pitches(score: Score) -> None:
    """Set every note's alteration from what is printed."""
    for note, expected in _expectations(score):
        note.alter = ALTERS[note.accidental] if note.accidental else expected


def _expectations(score: Score) -> Iterator[tuple[Note, int]]:
    """Each note in reading order, with the alteration that it has if no accidental stands before it."""
    tied_from = {id(tie.stop): tie.start for tie in find_ties(score) if tie.stop}
    keys = [KEY_ALTERS[0]] * len(score.staves)
    for instrument in score.instruments():
        for measures in zip(*(score.staves[index].measures for index in instrument), strict=True):
            for index, measure in zip(instrument, measures, strict=True):
                if measure.key:
                    keys[index] = KEY_ALTERS[measure.key.fifths]
            in_force: dict[tuple[int, int], int] = {}
            for *_, staff, note in _reading_order(instrument, measures):
                source = tied_from.get(id(note))
                yield (
                    note,
                    source.alter if source else in_force.get((staff, note.step), keys[staff][note.step % 7]),
                )
                if note.accidental:
                    in_force[staff, note.step] = note.alter


def _reading_order(
    instrument: range, measures: tuple[Measure, ...]
) -> list[tuple[int, int, bool, int, int, Note]]:
    """By onset, grace notes first; notes that sound together share an accidental printed on any of them."""
    notes: list[tuple[int, int, bool, int, int, Note]] = []
    for index, measure in zip(instrument, measures, strict=True):
        for voice in measure.voices:
            for position, event in enumerate(voice):
                turn = position - len(voice) if event.grace else 0
                for note in event.notes:
                    notes.append(
                        (event.onset, turn, not note.accidental, len(notes), index + event.staff_shift, note)
                    )
    notes.sort()
    return notes
