"""What a score holds, by kind. What a step has dropped or replaced is the inventory before it, less the one after."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from rastrum.notation.model import Clef, Event, Mark, MarkKind, Measure, Note, Score, Staff
from rastrum.notation.slicing import values_of

_MARKS = {
    MarkKind.REHEARSAL: "rehearsal marks",
    MarkKind.SIGN: "segno and coda signs",
    MarkKind.HARMONY: "chord symbols",
    MarkKind.WORDS: "words",
    MarkKind.TEMPO: "metronome marks",
    MarkKind.DYNAMIC: "dynamics",
}
_STAFF, _MEASURE, _MARK, _EVENT, _NOTE = map(values_of, (Staff, Measure, Mark, Event, Note))
_ONSET = attrgetter("onset")


def inventory(score: Score) -> Counter[str]:
    """The number of each kind of sign in `score`, named in the plural. A staff that is never drawn counts as one."""
    kinds = Counter(f"{group.symbol}s" for group in score.groups)
    for staff in score.staves:
        if staff.hidden or staff.tablature:
            kinds["hidden staves" if staff.hidden else "tablature staves"] += 1
        else:
            kinds.update(_frame_kinds(staff))
            kinds.update(_event_kinds(staff))
    return kinds


def snapshot(score: Score) -> list[object]:
    """The values in `score`, to tell whether a step has changed it. A copy would take several times as long."""
    measures, events = list(score.measures()), list(score.events())
    return [
        [*score.titles, None, *score.composers, None, *score.lyricists, *score.groups],
        *map(_STAFF, score.staves),
        *map(_MEASURE, measures),
        [clef for measure in measures for clef in measure.clefs],
        *map(_MARK, score.marks()),
        *map(_EVENT, events),
        [_NOTE(note) for event in events for note in event.notes],
    ]


def _frame_kinds(staff: Staff) -> Iterator[str]:
    for measure in staff.measures:
        for _, clef in measure.clefs:
            yield _clef_kind(clef)
        if measure.key:
            yield "key signatures"
        if measure.barline != "regular":
            yield "invisible barlines" if measure.barline == "none" else f"{measure.barline} barlines"
        if measure.rest_bars:
            yield "multi-bar rests"
        for mark in measure.marks:
            if mark.hidden:
                yield "hidden marks"
            elif mark.kind is not MarkKind.LINE_STOP:
                yield _MARKS.get(mark.kind) or f"{mark.text.removesuffix(' line')} lines"
                if 0 < mark.onset < measure.length and mark.onset not in map(_ONSET, measure.events()):
                    yield "marks between notes"


def _clef_kind(clef: Clef) -> str:
    if clef.octave:
        return "octave clefs"
    return "clefs" if len(clef.sign) == 1 else f"clefs of the kind '{clef.sign}'"


def _event_kinds(staff: Staff) -> Counter[str]:
    kinds: list[str] = []
    notes = beamed = 0  # most signs are these, and a build counts each score six times
    for measure in staff.measures:
        for event in measure.events():
            for note in event.notes:
                if note.hidden or measure.hidden:
                    kinds.append("hidden notes")
                    continue
                notes += 1
                if note.head:
                    kinds.append("notes without a head" if note.head == "none" else f"{note.head} noteheads")
                if note.tie:
                    kinds.append("ties")
            if event.beams:
                beamed += 1
            if event.grace:
                kinds.append(f"{event.grace} grace notes")
            if event.staff_shift:
                kinds.append("cross-staff notes")
            if event.slur_starts or event.ornaments or event.hidden_ornaments or event.fingerings:
                kinds += ["slurs"] * len(event.slur_starts) + ["fingerings"] * len(event.fingerings)
                kinds += ["hidden ornaments"] * len(event.hidden_ornaments)
                kinds += [f"'{name}' signs" for name in event.ornaments]
    return Counter(kinds) + Counter({"notes": notes, "beamed notes": beamed})
