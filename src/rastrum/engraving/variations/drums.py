"""A drum kit's staff in place of one player's, since the sources have hardly any."""

from random import Random

from rastrum.engraving.variations.passages import is_pitched
from rastrum.notation.durations import EIGHTH, FLAGS, QUARTER
from rastrum.notation.model import Clef, Event, Key, MarkKind, Measure, Note, Score

# Places on the staff, as the treble clef names them.
_BASS_DRUM, _SNARE, _TOMS, _CYMBALS = 31, 35, (37, 36, 33), (39, 39, 38, 40)


def write_drums(score: Score, random: Random) -> None:
    """Cymbals keep time over bass drum and snare, with a fill now and then. Bars of rest stay."""
    alone = [score.staves[staves[0]] for staves in score.instruments() if len(staves) == 1]
    if not (pitched := [staff for staff in alone if is_pitched(staff)]):
        return
    staff = pitched[-1]
    staff.name = staff.name and random.choice(("Drums", "Drum Set", "Batterie", "Schlagzeug", "Perc."))
    staff.short_name = staff.short_name and "Dr."
    cymbal, pulse = random.choice(_CYMBALS), random.choice((EIGHTH, EIGHTH, EIGHTH, QUARTER, EIGHTH // 2))
    one_voice = random.random() < 0.35
    for measure in staff.measures:
        measure.clefs, measure.key = [], None
        dropped = (MarkKind.HARMONY, MarkKind.LINE_START, MarkKind.LINE_STOP)
        measure.marks = [mark for mark in measure.marks if mark.kind not in dropped]
        if any(event.notes for event in measure.events()):
            measure.voices = _bar(measure, cymbal, pulse, one_voice, random)
            for mark in measure.marks:
                mark.onset -= mark.onset % QUARTER
        else:
            measure.voices = [[Event(0, measure.length, 0)]]
    staff.measures[0].clefs, staff.measures[0].key = [(0, Clef("percussion"))], Key()


def _bar(measure: Measure, cymbal: int, pulse: int, one_voice: bool, random: Random) -> list[list[Event]]:
    if measure.length % EIGHTH:
        return [[Event(0, measure.length, 0)]]
    beat = next(beat for beat in (QUARTER, 3 * EIGHTH, EIGHTH) if measure.length % beat == 0)
    onsets = range(0, measure.length, beat)
    fill_from = random.choice(onsets) if random.random() < 0.2 else measure.length
    hands: list[Event] = []
    feet: list[Event] = []
    for count, onset in enumerate(onsets):
        if onset >= fill_from:
            drum = Note(random.choice((_SNARE, *_TOMS)))
            hands += _strokes(onset, beat, random.choice((EIGHTH, EIGHTH // 2)), drum, "up")
            continue
        hands += _strokes(onset, beat, pulse, Note(cymbal, head="x"), "up")
        drum = Note(_SNARE if count % 2 else _BASS_DRUM)
        feet += _strokes(onset, beat, random.choice((QUARTER, QUARTER, EIGHTH)), drum, "down")
    if not one_voice:
        return [hands, feet]
    drums = {event.onset: event.notes for event in feet}
    for event in hands:
        event.notes = drums.get(event.onset, []) + event.notes
    return [hands]


def _strokes(onset: int, beat: int, value: int, note: Note, stem: str) -> list[Event]:
    """A beat of equal notes, under one beam."""
    value = value if beat % value == 0 else EIGHTH
    return [
        Event(
            at,
            value,
            value,
            notes=[Note(note.step, head=note.head)],
            beams=FLAGS[value] if at > onset else 0,
            stem=stem,
        )
        for at in range(onset, onset + beat, value)
    ]
