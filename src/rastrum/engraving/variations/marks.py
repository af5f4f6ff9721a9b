"""Marks that sources have too few of, put where an editor might have put them."""

from collections.abc import Iterator
from itertools import count
from random import Random

from rastrum.engraving.style_recipe import choose
from rastrum.engraving.variations.recipe import Scattered, ScatteredChoice
from rastrum.notation.model import Event, Mark, MarkKind, Measure, Score, Staff

_HAIRPINS = ("crescendo", "diminuendo")


def _struck(voice: list[Event]) -> list[Event]:
    return [
        event for event in voice if event.notes and not (event.grace or event.hidden or event.staff_shift)
    ]


def some_bars(staff: Staff, rate: float, random: Random) -> Iterator[tuple[Measure, list[Event]]]:
    """That share of the bars with notes, each with the notes of one of its voices."""
    for measure in staff.measures:
        if measure.voices and random.random() < rate and (events := _struck(random.choice(measure.voices))):
            yield measure, events


def leading_staves(score: Score) -> list[Staff]:
    """Those that carry dynamics: between a keyboard's staves, they belong to the upper one."""
    return [score.staves[staves[0]] for staves in score.instruments()]


def is_sung(staff: Staff) -> bool:
    return any(event.lyrics for measure in staff.measures for event in measure.events())


def _stretch(events: list[Event], least: int, random: Random) -> list[Event]:
    first = random.randrange(len(events) - least + 1)
    return events[first : random.randint(first + least, len(events))]


def _under_lines(staff: Staff) -> set[int]:
    """The ids of the bars that a hairpin or another line touches."""
    touched, running = set(), 0
    for measure in staff.measures:
        kinds = [mark.kind for mark in measure.marks]
        if running > 0 or MarkKind.LINE_START in kinds:
            touched.add(id(measure))
        running += kinds.count(MarkKind.LINE_START) - kinds.count(MarkKind.LINE_STOP)
    return touched


def add_dynamics(score: Score, recipe: ScatteredChoice, random: Random) -> None:
    rate = random.uniform(*recipe.rate)
    for staff in leading_staves(score):
        above, taken = is_sung(staff), _under_lines(staff)
        for measure, events in some_bars(staff, rate, random):
            if not measure.marks and id(measure) not in taken:
                onset = random.choice([events[0], *events]).onset
                measure.marks.append(Mark(onset, MarkKind.DYNAMIC, choose(recipe.choices, random), above))


def add_hairpins(score: Score, recipe: Scattered, random: Random) -> None:
    rate = random.uniform(*recipe.rate)
    for staff in leading_staves(score):
        above, taken = is_sung(staff), _under_lines(staff)
        for measure, events in some_bars(staff, rate, random):
            if len(events) >= 3 and not measure.marks and id(measure) not in taken:
                first, *_, last = _stretch(events, 3, random)
                # A shorter one would look like an accent.
                if 2 * (last.onset - first.onset) >= measure.length:
                    _add_line(measure, random.choice(_HAIRPINS), first.onset, last.onset, above)


def add_pedal(score: Score, recipe: Scattered, random: Random) -> None:
    rate = random.uniform(*recipe.rate)
    for staves in score.instruments():
        if len(staves) > 1:
            staff = score.staves[staves[-1]]
            taken = _under_lines(staff)
            for measure, events in some_bars(staff, rate, random):
                if len(events) >= 3 and id(measure) not in taken:
                    _add_line(measure, "pedal", events[0].onset, random.choice(events[2:]).onset, False)


def _add_line(measure: Measure, name: str, start: int, stop: int, above: bool) -> None:
    measure.marks += (
        Mark(start, MarkKind.LINE_START, name, above),
        Mark(stop, MarkKind.LINE_STOP, name, above),
    )


def add_articulations(score: Score, recipe: ScatteredChoice, random: Random) -> None:
    """The same one on a run of notes."""
    rate = random.uniform(*recipe.rate)
    for staff in score.staves:
        for _, events in some_bars(staff, rate, random):
            name = choose(recipe.choices, random)
            for event in _stretch(events, 1, random):
                if not event.ornaments and not any(note.tie for note in event.notes):
                    event.ornaments = (name,)


def add_ornaments(score: Score, recipe: ScatteredChoice, random: Random) -> None:
    rate = random.uniform(*recipe.rate)
    for staff in leading_staves(score):
        for _, events in some_bars(staff, rate, random):
            event, name = random.choice(events), choose(recipe.choices, random)
            if not event.ornaments and (len(event.notes) > 1) == ("arpeggio" in name):
                event.ornaments = (name,)


def add_fingerings(score: Score, recipe: Scattered, random: Random) -> None:
    rate = random.uniform(*recipe.rate)
    for staff in score.staves:
        for _, events in some_bars(staff, 0 if is_sung(staff) else rate, random):
            for event in events:
                if not event.fingerings and len(event.notes) <= 3 and random.random() < 0.45:
                    event.fingerings = tuple(sorted(random.sample("12345", len(event.notes))))


def add_slurs(score: Score, recipe: Scattered, random: Random) -> None:
    rate = random.uniform(*recipe.rate)
    measures = (measure for staff in score.staves for measure in staff.measures)
    used = (n for measure in measures for e in measure.events() for n in e.slur_starts + e.slur_stops)
    numbers = count(max(used, default=0) + 1)
    for staff in score.staves:
        for _, events in some_bars(staff, rate, random):
            if len(events) >= 2 and not any(event.slur_starts or event.slur_stops for event in events):
                first, *between, last = _stretch(events, 2, random)
                # Between two equal notes it would look like a tie.
                if between or not {note.step for note in first.notes} & {note.step for note in last.notes}:
                    first.slur_starts = last.slur_stops = (next(numbers),)
