"""Noteheads that the network found on the page and no voice has read, written in from their attributes."""

from bisect import bisect
from itertools import groupby

from rastrum.engraving.placing import Clefs, clef_at, clefs_by_bar, drawn_bars, staff_position
from rastrum.notation.durations import FLAGS, WHOLE, dotted
from rastrum.notation.model import Event, Measure, Note, Place
from rastrum.recognition.model.anchor_tokens import Kind
from rastrum.recognition.model.attributes import ACCIDENTALS, FULL_SIZE, class_value, value_class
from rastrum.recognition.reading.placing import InkSymbol
from rastrum.transcription.mending.ink import SPACE
from rastrum.transcription.results import ReadSystem

_SURE = 0.7
_SAME_VALUE = -1.5  # the log-probability that a head must have of its chord's value
_SAME_HEAD, _SAME_CHORD = 0.75 * SPACE, 1.4 * SPACE
_SOME_GAP = WHOLE // 64  # `fit_bars` finds its length


def add_unread(system: ReadSystem) -> None:
    """Each joins a chord that it stands in, or else a new voice of its bar."""
    score = system.draft.score
    bars = drawn_bars(score)
    if len(system.ink) != len(score.staves) or len(system.bar_ends) != len(bars):
        return
    # A head between two staves may be found on both.
    read = [symbol for staff in system.ink for symbol in staff.symbols[1:] if symbol.is_read]
    for staff, ink in zip(score.staves, system.ink, strict=True):
        clefs = clefs_by_bar(staff)
        heads = sorted(
            (symbol for symbol in ink.symbols if _is_unread(symbol, read)), key=lambda head: head.x
        )
        for number, own in groupby(heads, lambda head: bisect(system.bar_ends[:-1], head.x)):
            bar = bars[number].start
            _add_to_bar(staff.measures[bar], clefs[bar], list(own))


def _is_unread(symbol: InkSymbol, read: list[InkSymbol]) -> bool:
    is_head = (
        symbol.kind == Kind.NOTEHEAD and symbol.probability > _SURE and symbol.likeliest("size") == FULL_SIZE
    )
    return is_head and all(max(abs(symbol.x - own.x), abs(symbol.y - own.y)) > _SAME_HEAD for own in read)


def _add_to_bar(measure: Measure, clefs: Clefs, heads: list[InkSymbol]) -> None:
    voice: list[Event] = []
    for head in heads:
        timed = (event for event in (*measure.events(), *voice) if not event.grace)
        near = sorted(
            ((abs(own.x - head.x), e) for e in timed for own in e.places()), key=lambda pair: pair[0]
        )
        step = head.position - staff_position(0, clef_at(clefs, near[0][1].onset if near else 0))
        accidental = dict(enumerate(ACCIDENTALS)).get(head.likeliest("accidental"), "")
        note = Note(step, accidental=accidental, place=Place(head.x, head.y, head.number))
        values = head.log_probabilities("value")
        chords = (
            e
            for apart, e in near
            if apart < _SAME_CHORD and e.notes and values[value_class(e.value)] > _SAME_VALUE
        )
        if chord := max(chords, key=lambda event: values[value_class(event.value)], default=None):
            note.tie = all(other.tie for other in chord.notes)
            chord.notes = sorted(
                {own.step: own for own in (note, *chord.notes)}.values(), key=lambda own: own.step
            )
        else:
            value, dots = class_value(head.likeliest("value")), min(head.likeliest("dots"), 2)
            beams = min(head.likeliest("beams"), FLAGS[value]) if voice else 0
            onset = (voice[-1].onset + voice[-1].duration if voice else 0) + (0 if beams else _SOME_GAP)
            voice.append(Event(onset, dotted(value, dots), value, dots, [note], beams=beams))
    if voice and not measure.rest_bars:
        voice.append(Event(voice[-1].onset + voice[-1].duration, _SOME_GAP, _SOME_GAP, hidden=True))
        silent = (
            slot for slot, own in enumerate(measure.voices) if all(e.hidden or not e.value for e in own)
        )
        slot = next(silent, len(measure.voices))
        measure.voices[slot : slot + 1] = [voice]
