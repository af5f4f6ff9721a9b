"""The rule that links printed accidentals and pitches.

An accidental holds to the end of the bar, at its own octave, for every voice printed on the staff. A tie
carries a pitch on without renewing the accidental.
"""

from collections.abc import Iterator

from rastrum.notation.model import Measure, Note, Score
from rastrum.notation.spanners import find_ties

ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
ALTERS = {name: alter for alter, name in ACCIDENTALS.items()}


def key_alters(fifths: int) -> list[int]:
    """The alteration of C, D, E... The numbers are those notes' places on the circle of fifths."""
    return [(fifths + 6 - place) // 7 for place in (1, 3, 5, 0, 2, 4, 6)]


KEY_ALTERS = {fifths: key_alters(fifths) for fifths in range(-7, 8)}


def add_needed_accidentals(score: Score) -> None:
    """Print an accidental on each note whose pitch could not be read without one."""
    for moment in _moments(score):
        for note in moment.notes:
            if note.accidental:
                note.accidental = ACCIDENTALS[note.alter]
        # One added here changes what a note that sounds with it, in the same place, would be read as.
        while needy := [note for note, readings in moment.readings() if readings != {note.alter}]:
            needy[0].accidental = ACCIDENTALS[needy[0].alter]


def derive_pitches(score: Score) -> None:
    """Set every note's alteration from what is printed."""
    for moment in _moments(score):
        for note in moment.notes:
            if note.accidental:
                note.alter = ALTERS[note.accidental]
        for note, readings in moment.readings():
            note.alter = max(readings)


class _Moment:
    """Notes that start together on one staff."""

    def __init__(self, tied_from: dict[int, list[Note]]) -> None:
        self.notes: list[Note] = []
        self.key = KEY_ALTERS[0]
        self.in_force: dict[int, set[int]] = {}  # by step; several where voices have disagreed
        self._tied_from = tied_from

    def printed(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {}
        for note in self.notes:
            if note.accidental:
                found.setdefault(note.step, set()).add(note.alter)
        return found

    def readings(self) -> Iterator[tuple[Note, set[int]]]:
        """Each note without an accidental, with the alterations that a reader could give it."""
        printed = self.printed() if len(self.notes) > 1 else {}
        for note in self.notes:
            if note.accidental:
                continue
            if id(note) in self._tied_from:
                yield note, {source.alter for source in self._tied_from[id(note)]}
            else:
                yield (
                    note,
                    printed.get(note.step) or self.in_force.get(note.step) or {self.key[note.step % 7]},
                )


def _moments(score: Score) -> Iterator[_Moment]:
    """In reading order, but for the many that only follow the key.

    What the caller leaves printed at one moment is in force at the next.
    """
    tied_from: dict[int, list[Note]] = {}
    for tie in find_ties(score):
        if tie.stop:
            tied_from.setdefault(id(tie.stop), []).append(tie.start)
    moments = [_Moment(tied_from) for _ in score.staves]
    for instrument in score.instruments():
        for measures in zip(*(score.staves[index].measures for index in instrument), strict=True):
            for index, measure in zip(instrument, measures, strict=True):
                moments[index].in_force = {}
                if measure.key:
                    moments[index].key = KEY_ALTERS[measure.key.fifths]
            for (_, _, staff), notes in sorted(_notes_by_moment(instrument, measures).items()):
                moment = moments[staff]
                for note in notes:
                    is_marked = note.accidental or note.step in moment.in_force or id(note) in tied_from
                    if is_marked or note.alter != moment.key[note.step % 7]:
                        moment.notes = notes
                        yield moment
                        moment.in_force |= moment.printed()
                        break


def _notes_by_moment(
    instrument: range, measures: tuple[Measure, ...]
) -> dict[tuple[int, int, int], list[Note]]:
    """By onset, place among the grace notes before it, and the staff that prints them."""
    notes: dict[tuple[int, int, int], list[Note]] = {}
    for index, measure in zip(instrument, measures, strict=True):
        for voice in measure.voices:
            turn, onset = 0, -1
            for event in reversed(voice):
                turn = (turn if event.onset == onset else 0) - 1 if event.grace else 0
                onset = event.onset
                if event.notes:
                    notes.setdefault((onset, turn, index + event.staff_shift), []).extend(event.notes)
    return notes
