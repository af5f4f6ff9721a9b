"""Move a score to another key. Every note keeps its degree, so the same notes carry accidentals."""

from collections.abc import Iterator

from rastrum.errors import RastrumError
from rastrum.notation.accidentals import ACCIDENTALS
from rastrum.notation.chords import pitch_alter, pitch_name
from rastrum.notation.model import Key, Measure, Note, Score, Staff

_LETTERS = "CDEFGAB"
_BY_FIFTHS = "FCGDAEB"


def semitones_above_c0(step: int) -> int:
    return 12 * (step // 7) + (0, 2, 4, 5, 7, 9, 11)[step % 7]


def interval_steps(semitones: int) -> int:
    """The steps of the usual interval of this size, up or down."""
    octaves, rest = divmod(abs(semitones), 12)
    return (7 * octaves + (0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6)[rest]) * (-1 if semitones < 0 else 1)


def transpose(score: Score, fifths: int, octaves: int = 0) -> None:
    """Add `fifths` to every key, in place, moving notes by at most a fourth and then by `octaves`.

    Percussion stays. The opposite arguments undo it. A score that would need a triple sharp or flat, or a
    signature of more than seven, is refused and left as it is.
    """
    if fifths not in reachable_fifths(score):
        raise RastrumError(f"moving by {fifths} fifths needs accidentals or keys that cannot be printed")
    steps = (4 * fifths + 3) % 7 - 3 + 7 * octaves
    for staff in _pitched(score):
        for bar, measure in enumerate(staff.measures):
            if key := measure.key or (None if bar else Key()):
                measure.key = key._replace(fifths=key.fifths + fifths)
            for note in _notes(measure):
                note.alter = (_note_place(note) + fifths) // 7
                note.step += steps
                if note.accidental:
                    note.accidental = ACCIDENTALS[note.alter]
            for mark in measure.marks:
                if chord := mark.harmony:
                    mark.harmony = chord._replace(
                        root=moved_name(chord.root, fifths), bass=moved_name(chord.bass, fifths)
                    )


def reachable_fifths(score: Score, most_accidentals: int = 7) -> range:
    """The moves after which all can be printed, with no more than that in any key signature."""
    keys: set[int] = set()
    places: set[int] = set()
    for staff in _pitched(score):
        keys.add((staff.measures[0].key or Key()).fifths)
        for measure in staff.measures:
            if measure.key:
                keys.add(measure.key.fifths)
            places.update(map(_note_place, _notes(measure)))
            chords = (mark.harmony for mark in measure.marks if mark.harmony)
            places.update(_name_place(name) for chord in chords for name in (chord.root, chord.bass) if name)
    # From F double flat to B double sharp.
    lowest = max(-most_accidentals - min(keys, default=0), -14 - min(places, default=0))
    highest = min(most_accidentals - max(keys, default=0), 20 - max(places, default=0))
    return range(lowest, highest + 1)


def _pitched(score: Score) -> Iterator[Staff]:
    for staff in score.staves:
        signs = {clef.sign for measure in staff.measures for _, clef in measure.clefs}
        if staff.measures and staff.lines == 5 and not signs & {"percussion", "TAB"}:
            yield staff


def _notes(measure: Measure) -> Iterator[Note]:
    return (note for event in measure.events() for note in event.notes)


def _note_place(note: Note) -> int:
    """On the line of fifths, from F."""
    return _BY_FIFTHS.index(_LETTERS[note.step % 7]) + 7 * note.alter


def _name_place(name: str) -> int:
    return _BY_FIFTHS.index(name[0]) + 7 * pitch_alter(name)


def moved_name(name: str, fifths: int) -> str:
    """A chord's root or bass, such as "Bb". No name stays none."""
    if not name:
        return name
    alter, letter = divmod(_name_place(name) + fifths, 7)
    return pitch_name(_BY_FIFTHS[letter], alter)
