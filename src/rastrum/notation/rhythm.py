"""A voice in time: odd lengths, gaps and tuplets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod

from rastrum.notation.durations import NOTE_VALUES, SHORTEST, dotted, is_binary, plain_values, tuplet_ratio
from rastrum.notation.model import Event, Tuplet


def fill(event: Event, ticks: int) -> list[Event]:
    """`event` made to last `ticks`: itself where one value will do, else tied notes, in a tuplet if need be."""
    actual, normal = tuplet_ratio(ticks)
    written = max(SHORTEST, ticks * actual // normal)
    values = (
        [NOTE_VALUES[written]] if written in NOTE_VALUES else [(value, 0) for value in plain_values(written)]
    )
    pieces = [event]
    for _ in values[1:]:
        notes = [replace(note, accidental="", cautionary=False) for note in event.notes]
        pieces.append(
            Event(0, 0, 0, notes=notes, cue=event.cue, hidden=event.hidden, staff_shift=event.staff_shift)
        )
    onset = event.onset
    for piece, (value, dots) in zip(pieces, values, strict=True):
        piece.onset, piece.value, piece.dots = onset, value, dots
        piece.duration = dotted(value, dots) * normal // actual
        onset += piece.duration
        for note in piece.notes if piece is not pieces[-1] else ():
            note.tie = True
    if actual > 1:
        event.tuplets += (Tuplet(actual, normal, len(pieces), numbered=False),)
    return pieces


def gap(start: int, stop: int) -> list[Event]:
    """Hidden rests from one onset to another."""
    return fill(Event(start, 0, 0, hidden=True), stop - start) if stop - start >= SHORTEST else []


def with_gaps(voice: list[Event], length: int) -> list[Event]:
    """The voice with hidden rests wherever it is silent, up to `length`."""
    events: list[Event] = []
    end = 0
    for event in voice:
        if event.onset > end:
            events += gap(end, event.onset)
        events.append(event)
        end = event.onset + event.duration
    return events + gap(end, length) if end < length else events


def tuplet_nesting(voice: list[Event]) -> Iterator[tuple[Event, list[Tuplet], int]]:
    """Each event with the tuplets that it stands in, outermost first, and how many of them end with it."""
    stack: list[Tuplet] = []
    remaining: list[int] = []
    for event in voice:
        if event.grace or not (stack or event.tuplets):
            yield event, [], 0
            continue
        stack = [*stack, *event.tuplets]
        remaining = [count - 1 for count in (*remaining, *(tuplet.events for tuplet in event.tuplets))]
        kept = remaining.index(0) if 0 in remaining else len(stack)
        yield event, stack, len(stack) - kept
        stack, remaining = stack[:kept], remaining[:kept]


def tuplet_members(voice: list[Event]) -> dict[int, Tuplet]:
    """By `id`, for each event in a tuplet, the one that it stands in. Nested ones count as one."""
    return {
        id(event): tuplets[0]._replace(
            actual=prod(t.actual for t in tuplets), normal=prod(t.normal for t in tuplets)
        )
        for event, tuplets, _ in tuplet_nesting(voice)
        if tuplets
    }


def regroup_tuplets(voice: list[Event], members: Mapping[int, Tuplet]) -> None:
    """Open a tuplet wherever a run of `members` begins or the one before is full, in a voice that has no gap events."""
    runs: list[list[Event]] = []
    for event in voice:
        event.tuplets = ()
        if tuplet := members.get(id(event)):
            run = runs[-1] if runs else []
            end = run[-1].onset + run[-1].duration if run else None
            goes_on = end == event.onset and members[id(run[0])][:2] == tuplet[:2]
            is_short = len(run) < tuplet.events and tuplet.actual != 3
            runs.append(
                [*runs.pop(), event] if goes_on and (is_short or not is_binary(event.onset)) else [event]
            )
    for run in runs:
        run[0].tuplets = (members[id(run[0])]._replace(events=len(run)),)
