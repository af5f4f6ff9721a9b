"""System-level ABC: one system's music on its own, whole or staff by staff."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rastrum.errors import RastrumError
from rastrum.notation.abc.event_writer import Spelling, spell
from rastrum.notation.abc.layout import StaffLayout, read_layout, staff_layouts
from rastrum.notation.abc.lyrics import lyric_lines
from rastrum.notation.abc.reader import Draft, ReviseVoices, finish, read_draft
from rastrum.notation.abc.repairs import Repair
from rastrum.notation.abc.voice_writer import music_lines
from rastrum.notation.abc.writer import heading_fields, staff_properties, voice_count
from rastrum.notation.joining import System, infer_metre, join_systems
from rastrum.notation.model import Place, Reading, Score, Staff
from rastrum.notation.slicing import excerpt, shallow
from rastrum.notation.voices import order_voices

_LAYOUT = "%%score"
_VOICE = re.compile(r"V:\s*\d*")
_ALL_STAVES = "I:all-staves "  # their grouping, in a file where some system leaves some out
_HEADING_FIELDS = ("T:", "C:", "I:lyricist ", "Z:", "S:", _ALL_STAVES)


class SystemLabel(NamedTuple):
    heading: str  # empty in all but the first system
    staves: list[str]

    @property
    def text(self) -> str:
        return join_staves(self.heading, self.staves)


def label_system(system: Score) -> SystemLabel:
    """What the picture of an excerpt shows. It depends on nothing outside the excerpt."""
    system = replace(
        system, staves=[replace(s, measures=list(map(shallow, s.measures))) for s in system.staves]
    )
    for staff in system.staves:
        order_voices(staff)
    spelling = spell(system, exact=False)
    staves = [
        _staff_label(staff, staff_properties(staff, exact=False), layout, 0, spelling)
        for staff, layout in zip(system.staves, staff_layouts(system), strict=True)
    ]
    return SystemLabel(_heading(heading_fields(system, exact=False)) if system.opens_piece else "", staves)


def join_staves(heading: str, staves: Sequence[str]) -> str:
    """A system's label from its heading's and its staves', which may be a model's faulty output."""
    fields = "".join(f"{line}\n" for line in heading.split("\n") if line.startswith(_HEADING_FIELDS))
    lines, layout = [], []
    voices = 0
    for staff in staves:
        first = voices + 1
        staff_layout = StaffLayout()
        for line in filter(None, staff.split("\n")):
            if line.startswith(_LAYOUT):
                staff_layout = StaffLayout.parse(line)
            elif voice := _VOICE.match(line):
                voices += 1
                lines.append(f"V:{voices}{line[voice.end() :]}")
            elif voices < first:
                voices += 1
                lines += [f"V:{voices}", line]
            else:
                lines.append(line)
        if not any("|" in line for line in staff.split("\n") if not line.startswith(_LAYOUT)):
            # A staff with nothing readable keeps its place.
            lines += [f"V:{first}", "X |$"]
            voices = max(voices, first)
        layout.append(staff_layout.text(range(first, voices + 1)))
    return (
        (_heading(fields) if heading else "")
        + "".join(f"{line}\n" for line in lines)
        + f"{_LAYOUT} {' '.join(layout)}\n"
    )


def write_system_abc(score: Score) -> str:
    """Every system in turn. Unlike a label, this keeps what no picture shows, so that nothing is lost."""
    spelling = spell(score, exact=True)
    some_absent = any(measure.hidden for staff in score.staves for measure in staff.measures)
    heading = heading_fields(score, exact=True)
    if some_absent:
        layouts = (
            layout.text(range(place, place + 1)) for place, layout in enumerate(staff_layouts(score), 1)
        )
        heading += f"{_ALL_STAVES}{' '.join(layouts)}\n"
    introduced: set[int] = set()
    systems = []
    for bars in score.systems():
        shown = [index for index, staff in enumerate(score.staves) if not staff.measures[bars.start].hidden]
        system = excerpt(score, bars, shown)
        staves = []
        for index, staff, layout in zip(shown, system.staves, staff_layouts(system), strict=True):
            whole = score.staves[index]
            staff.measures[0].metre = whole.measures[bars.start].metre
            if index in introduced:
                printed = replace(staff, name=whole.short_name, name_hidden=whole.short_name_hidden)
                properties = staff_properties(printed, exact=False)
            else:
                properties = staff_properties(
                    replace(whole, measures=staff.measures), always_short_name=bars.start > 0
                )
            properties = f"staff={index + 1} " * some_absent + properties
            free = "M:none\n" if not bars.start and not staff.measures[0].metre else ""
            staves.append(_staff_label(staff, properties, layout, bars.start, spelling, free))
        introduced.update(shown)
        systems.append(join_staves("" if bars.start else _heading(heading), staves))
    return "".join(systems)


def read_systems(labels: Sequence[str], revise: Callable[[int, Score], None] | None = None) -> Reading:
    """Join systems into a score. A fault costs the bar that it is in, or at worst its system, and is reported.

    `revise` may change each system, which it gets with its index, before they are joined.
    """
    drafts: list[Draft] = []
    repairs = []
    for number, label in enumerate(labels, 1):
        draft = draft_system(label, drafts[0].unit if drafts else None)
        drafts.append(draft)
        if revise:
            revise(number - 1, draft.score)
        unreadable = [] if draft.staves else ["nothing could be read, so one empty bar stands for it"]
        repairs += [f"system {number}, {repair}" for repair in (*draft.repairs, *unreadable)]
    score = join_systems([System(draft.score, draft.staves) for draft in drafts]).score
    if labels and (stated := re.search(rf"(?m)^{_ALL_STAVES}(.*)", labels[0])):
        layout = read_layout(stated[1], [str(place + 1) for place in range(len(score.staves))])
        score.groups = layout.groups
        for place, staff in enumerate(score.staves):
            staff.bars_through = place in layout.bars_through
    score.opens_piece = not labels or re.search(r"(?m)^X:", labels[0]) is not None
    if score.staves and not drafts[0].free_metre:
        infer_metre(score)
    return finish(score, repairs)


def draft_system(
    label: str,
    unit: int | None = None,
    revise: ReviseVoices | None = None,
    places: Sequence[Sequence[Place]] = (),
) -> Draft:
    """One system, ready for `join_systems`. `unit` is the one that the first system's header set."""
    try:
        return read_draft(label, is_system=True, unit=unit, revise=revise, places=places)
    except RastrumError as error:
        return Draft(Score(), [Repair(str(error))], [])


def split_systems(text: str) -> list[str] | None:
    """The systems of a system-level file, or None for standard ABC. Here `%%score` follows its music."""
    pieces = re.split(rf"(?m)^({_LAYOUT}.*(?:\n|\Z))", text)
    labels = [music + layout for music, layout in zip(pieces[::2], [*pieces[1::2], ""], strict=True)]
    if len(labels) < 2 or not re.search(r"(?m)\$[ \t]*$", re.sub(r"(?m)^(?:I:|%).*", "", labels[0])):
        return None
    return labels if re.search(r"(?m)^[^%\s]", labels[-1]) else labels[:-1]


def _heading(fields: str) -> str:
    return f"X:1\n{fields}L:1/8\nI:linebreak $\nK:none\n"


def _staff_label(
    staff: Staff, properties: str, layout: StaffLayout, first_bar: int, spelling: Spelling, fields: str = ""
) -> str:
    voices = voice_count(staff.measures)
    lines = music_lines(staff.measures, voices, first_bar, spelling, opens_staff=True)
    text = ""
    for slot, line in enumerate(lines):
        text += f"V:{slot + 1}\n" if slot else f"V:1 {properties}\n"
        text += f"{fields}{line}$\n{lyric_lines(staff.measures, slot, spelling.lyrics)}"
    return f"{text}{_LAYOUT} {layout.text(range(1, voices + 1))}\n"
