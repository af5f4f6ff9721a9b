"""Triplets that were missed or imagined. Editions number the first few, and leave the rest to the player."""

from dataclasses import replace
from math import prod

from rastrum.notation.durations import EIGHTH
from rastrum.notation.model import Event
from rastrum.notation.rhythm import tuplet_nesting


def unmarked_triplets(voice: list[Event], length: int) -> list[list[Event]]:
    """The groups that make a voice which is too long exactly `length` when all are triplets; else none."""
    if not voice or voice[-1].onset + voice[-1].duration <= length:
        return []
    timed = [(event, bool(tuplets)) for event, tuplets, _ in tuplet_nesting(voice) if not event.grace]
    events = [event for event, _ in timed]
    groups = []
    saved = position = 0
    while position < len(events):
        size = next((size for size in (6, 3) if _is_group(events, position, size, saved)), 0)
        if size and not any(in_tuplet for _, in_tuplet in timed[position : position + size]):
            groups += [events[start : start + 3] for start in range(position, position + size, 3)]
            saved += size // 3 * events[position].value
        position += size or 1
    return groups if events and events[-1].onset + events[-1].duration - saved == length else []


def _is_group(events: list[Event], position: int, size: int, saved: int) -> bool:
    """Equal notes under a beam of their own, perhaps after a rest, that start on a beat of theirs."""
    group, after = events[position : position + size], events[position + size : position + size + 1]
    value = group[0].value
    if len(group) < size or not 0 < value <= EIGHTH or (group[0].onset - saved) % (2 * value):
        return False
    notes = group if group[0].notes else group[1:]
    return (
        all(event.duration == event.value == value for event in group)
        and group[-1].onset - group[0].onset == (size - 1) * value
        and all(event.notes and event.beams for event in notes[1:])
        and not notes[0].beams
        and not any(event.beams and event.value == value for event in after)
    )


def plain(voice: list[Event]) -> list[Event]:
    """The voice with no tuplets. A fingering is easily taken for a triplet's number."""
    events = []
    onset = 0
    for event, tuplets, _ in tuplet_nesting(voice):
        duration = event.duration * prod(t.actual for t in tuplets) // prod(t.normal for t in tuplets)
        events.append(replace(event, onset=onset, duration=duration, tuplets=()))
        onset += duration
    return events
