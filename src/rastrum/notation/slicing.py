"""A stretch of a score as a score of its own: a system, or a part."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from rastrum.notation.model import Group, Measure, Score, Staff
from rastrum.notation.normalising import nested_groups
from rastrum.notation.signatures import Signatures

T = TypeVar("T")


def excerpt(score: Score, bars: range, staves: Sequence[int] | None = None) -> Score:
    """The given bars and staves as a reader would find them on their own.

    Clef and key are restated and the metre is carried as a hidden one. The heading and the full names belong to
    the first bar alone. Measures are copies, but share their events and marks with `score`.
    """
    indices = list(range(len(score.staves)) if staves is None else staves)
    part = Score(
        [_staff_excerpt(score.staves[index], bars) for index in indices],
        regroup(score.groups, indices),
        breaks={bar - bars.start for bar in score.breaks if bars.start < bar < bars.stop},
    )
    for instrument in score.instruments():
        kept = [position for position, index in enumerate(indices) if index in instrument]
        if kept:
            named, top = score.staves[instrument[0]], part.staves[kept[0]]
            top.short_name, top.short_name_hidden = named.short_name, named.short_name_hidden
            top.name, top.name_hidden = (
                (top.short_name, top.short_name_hidden) if bars.start else (named.name, named.name_hidden)
            )
    for staff, index, below in zip(part.staves, indices, [*indices[1:], None], strict=True):
        staff.bars_through = below is not None and all(s.bars_through for s in score.staves[index:below])
    part.opens_piece = score.opens_piece and bars.start == 0
    if part.opens_piece:
        part.titles, part.composers, part.lyricists = (
            list(score.titles),
            list(score.composers),
            list(score.lyricists),
        )
        part.work, part.rights, part.source = score.work, score.rights, score.source
    return part


def copied(score: Score) -> Score:
    """A score that shares nothing with this one. `copy.deepcopy` would take longer than engraving does."""
    staves = [replace(staff, measures=list(map(shallow, staff.measures))) for staff in score.staves]
    for staff in staves:
        for measure in staff.measures:
            measure.clefs, measure.marks = list(measure.clefs), list(map(shallow, measure.marks))
            measure.voices = [list(map(shallow, voice)) for voice in measure.voices]
            for event in measure.events():
                event.notes = list(map(shallow, event.notes))
    return replace(deepcopy(replace(score, staves=[])), staves=staves)


def shallow(thing: T) -> T:
    """A copy of a measure, event, note or mark that shares its lists. `dataclasses.replace` is far slower."""
    kind: type = type(thing)
    return type(thing)(*values_of(kind)(thing))


@cache
def values_of(kind: type) -> Callable[[Any], Any]:
    """Gives the values of all fields of one of the model's classes, in their order."""
    return attrgetter(*(field.name for field in fields(kind)))


def regroup(groups: list[Group], staves: Sequence[int]) -> list[Group]:
    """The groups of a score that keeps only these staves. One that shrinks to a single staff goes."""
    kept = []
    for group in groups:
        members = [position for position, index in enumerate(staves) if group.first <= index <= group.last]
        if len(members) > 1 or (members and group.first == group.last):
            kept.append(Group(group.symbol, members[0], members[-1]))
    return nested_groups(kept)


def _staff_excerpt(staff: Staff, bars: range) -> Staff:
    measures = list(map(shallow, staff.measures[bars.start : bars.stop]))
    first = measures[0]
    opening = _signatures_before(staff.measures, bars.start).opening(first)
    first.clefs = [(0, opening.clef), *(entry for entry in first.clefs if entry[0])]
    first.key = opening.key
    if opening.metre and not first.metre:
        first.metre = opening.metre._replace(hidden=True)
    return replace(staff, measures=measures)


def _signatures_before(measures: list[Measure], bar: int) -> Signatures:
    def latest(name: str) -> Any:
        return next(filter(None, map(attrgetter(name), reversed(earlier))), None)

    earlier, default = measures[:bar], Signatures()
    clefs = latest("clefs")
    return Signatures(clefs[-1][1] if clefs else default.clef, latest("key") or default.key, latest("metre"))
