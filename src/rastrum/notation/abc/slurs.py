"""Slurs in ABC: parentheses where they nest within a voice, numbered decorations where they do not.

Until `pair_slurs` has run, the slur ends of a score read from ABC hold 0 for a parenthesis or the decoration's number.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from rastrum.notation.model import Event, Score

Voice = tuple[int, int]  # staff, slot
_LONGEST_SLUR = 12  # bars; in damaged text, a longer one is two stray ends


def number_slurs(score: Score) -> dict[int, int]:
    """The number to write for each slur that parentheses cannot show."""
    numbers: dict[int, int] = {}
    for instrument in score.instruments():
        ends = list(_slur_ends(score, instrument))
        stops = {
            slur: (turn, voice) for turn, (_, voice, event) in enumerate(ends) for slur in event.slur_stops
        }
        numbered: set[int] = set()
        stacks: dict[Voice, list[int]] = defaultdict(list)
        for _, voice, event in ends:
            stack = stacks[voice]
            for slur in sorted(event.slur_stops, key=lambda slur: -stack.index(slur) if slur in stack else 1):
                # A parenthesis closes the latest open one, so those still in the way need numbers.
                while stack and slur not in numbered and (inner := stack.pop()) != slur:
                    numbered.add(inner)
            for slur in sorted(
                event.slur_starts, key=lambda slur: stops.get(slur, (len(ends),))[0], reverse=True
            ):
                if slur in stops and stops[slur][1] != voice:
                    numbered.add(slur)
                else:
                    stack.append(slur)
        in_use: set[int] = set()
        for _, _, event in ends if numbered else ():
            in_use -= {numbers[slur] for slur in event.slur_stops if slur in numbers}
            for slur in sorted(
                numbered.intersection(event.slur_starts), key=lambda slur: stops.get(slur, (len(ends),))[0]
            ):
                numbers[slur] = next(number for number in count(1) if number not in in_use)
                in_use.add(numbers[slur])
    return numbers


def pair_slurs(score: Score) -> list[str]:
    """Give the two ends of each slur their shared number, and report the ends that stay alone."""
    slurs = count(1)
    breaks = sorted(score.breaks)
    repairs = []
    for instrument in score.instruments():
        open_slurs: dict[int, tuple[int, Voice | int]] = {}  # with its bar, and its voice or its number
        stacks: dict[Voice | int, list[int]] = defaultdict(list)
        for bar, voice, event in list(_slur_ends(score, instrument)):
            stops = []
            for number in sorted(event.slur_stops, reverse=True):
                stack = stacks[number or voice]
                if not stack:
                    # Each system orders its voices for itself, so a slur over a break may change voice.
                    oldest = next(iter(open_slurs.values()), None)
                    if oldest and bisect_right(breaks, oldest[0]) < bisect_right(breaks, bar):
                        earlier = (
                            place
                            for start, place in reversed(open_slurs.values())
                            if bisect_right(breaks, start) < bisect_right(breaks, bar)
                        )
                        stack = stacks[next(earlier)]
                stops.append(stack.pop() if stack else next(slurs))
                if not open_slurs.pop(stops[-1], None) and bisect_right(breaks, bar):
                    repairs.append(f"bar {bar + 1}: left out a slur that has no start")
            starts = [(next(slurs), number or voice) for number in event.slur_starts]
            for slur, place in starts:
                open_slurs[slur] = (bar, place)
                stacks[place].append(slur)
            event.slur_stops, event.slur_starts = tuple(stops), tuple(slur for slur, _ in starts)
        last_system = breaks[-1] if breaks else 0
        repairs += [
            f"bar {bar + 1}: left out a slur that has no end"
            for bar, _ in open_slurs.values()
            if bar < last_system
        ]
    return repairs


def _slur_ends(score: Score, instrument: range) -> Iterator[tuple[int, Voice, Event]]:
    """The instrument's events at which a slur starts or stops, in order of time."""
    for bar in range(score.bar_count):
        ends = [
            ((index, slot), event)
            for index in instrument
            for slot, voice in enumerate(score.staves[index].measures[bar].voices)
            for event in voice
            if event.slur_starts or event.slur_stops
        ]
        ends.sort(key=lambda end: (end[1].onset, not end[1].grace))
        for voice, event in ends:
            yield bar, voice, event


def drop_stranded_slurs(score: Score) -> list[str]:
    """Slurs that run away, pass a silent bar, or end on grace notes that have no note. Editors crash on them."""
    repairs = []
    for instrument in score.instruments():
        stranded: dict[int, int] = {}  # with their bars
        open_slurs: dict[int, int] = {}
        for bar in range(score.bar_count):
            voices = [voice for index in instrument for voice in score.staves[index].measures[bar].voices]
            events = [event for voice in voices for event in voice]
            reach = _LONGEST_SLUR if any(event.notes for event in events) else 0
            stranded |= {slur: start for slur, start in open_slurs.items() if bar - start > reach}
            stops = {slur for event in events for slur in event.slur_stops}
            open_slurs |= {slur: bar for event in events for slur in event.slur_starts}
            open_slurs = {s: start for s, start in open_slurs.items() if s not in stops and s not in stranded}
            for voice in voices:
                notes = [event for event in voice if event.notes and not event.grace]
                edges = {time for event in notes for time in (event.onset, event.onset + event.duration)}
                lone = (event for event in voice if event.grace and event.onset not in edges)
                stranded |= {slur: bar for event in lone for slur in (*event.slur_starts, *event.slur_stops)}
        for _, _, event in _slur_ends(score, instrument) if stranded else ():
            event.slur_starts = tuple(slur for slur in event.slur_starts if slur not in stranded)
            event.slur_stops = tuple(slur for slur in event.slur_stops if slur not in stranded)
        repairs += [f"bar {bar + 1}: left out a slur whose ends are astray" for bar in stranded.values()]
    return repairs
