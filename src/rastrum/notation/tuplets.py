"""Tuplets of which a file gives only a part, made whole."""

from math import gcd

from rastrum.notation.durations import is_binary
from rastrum.notation.model import Event
from rastrum.notation.rhythm import gap, tuplet_nesting


def complete_tuplets(voice: list[Event], length: int) -> list[Event]:
    """Fill a part of a tuplet out to its beat with hidden rests, joining the other parts on that beat.

    Programs leave the hidden rests of a tuplet out of their files, and then cannot read what is left.
    """
    if not any(event.tuplets for event in voice):
        return voice
    waiting = _runs(voice)[::-1]
    events: list[Event] = []
    while waiting:
        run = waiting.pop()
        if run[0].tuplets and not is_binary(_end(run) - run[0].onset):
            run = _completed(run, waiting, _end(events) if events else 0, length) or run
        events += run
    return events


def _runs(voice: list[Event]) -> list[list[Event]]:
    """Each outermost tuplet's events together, and every other event alone."""
    runs: list[list[Event]] = []
    inside = False
    for event, tuplets, ending in tuplet_nesting(voice):
        if inside:
            runs[-1].append(event)
        else:
            runs.append([event])
        inside = inside if event.grace else len(tuplets) > ending
    return runs


def _end(events: list[Event]) -> int:
    return events[-1].onset + events[-1].duration


def _completed(
    run: list[Event], waiting: list[list[Event]], earliest: int, length: int
) -> list[Event] | None:
    tuplet = run[0].tuplets[0]
    actual, normal = tuplet[:2]
    step = gcd(run[0].onset * actual, _end(run) * actual) // normal
    beat = normal * max(event.value for event in run)
    while beat and step % (beat // normal):
        beat //= 2
    if not beat or not is_binary(beat):
        return None
    start = run[0].onset // beat * beat
    parts = [run]
    for later in reversed(waiting):
        if later[0].onset >= -(-_end(parts[-1]) // beat) * beat:
            break
        if not later[0].grace and (not later[0].tuplets or later[0].tuplets[0][:2] != (actual, normal)):
            return None
        parts.append(later)
    stop = -(-_end(parts[-1]) // beat) * beat
    members = [event for part in parts for event in part]
    edges = [
        start,
        *(time for event in members for time in (event.onset, event.onset + event.duration)),
        stop,
    ]
    gaps = list(zip(edges[::2], edges[1::2], strict=True))
    if start < earliest or stop > length or not all(is_binary((b - a) * actual // normal) for a, b in gaps):
        return None
    del waiting[len(waiting) - len(parts) + 1 :]
    numbered = any(part[0].tuplets[0].numbered for part in parts if part[0].tuplets)
    for part in parts:
        part[0].tuplets = part[0].tuplets[1:]
    events: list[Event] = []
    for (gap_start, gap_stop), member in zip(gaps, [*members, None], strict=True):
        events += tuplet_gap(gap_start, gap_stop, actual, normal) + ([member] if member else [])
    timed = [event for event in events if not event.grace]
    timed[0].tuplets = (tuplet._replace(events=len(timed), numbered=numbered), *timed[0].tuplets)
    return events


def tuplet_gap(start: int, stop: int, actual: int, normal: int) -> list[Event]:
    """Hidden rests from one onset to another, inside a tuplet."""
    rests = gap(0, (stop - start) * actual // normal)
    for rest in rests:
        rest.onset, rest.duration = start + rest.onset * normal // actual, rest.duration * normal // actual
    return rests
