"""Titles, authors and staff names, told apart by place and size."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from rastrum.imaging.crops import STAFF_SPACE, Edges
from rastrum.lettering.phrases import Phrase, is_sign
from rastrum.lettering.text_lines import TextLine
from rastrum.notation.chords import parse_harmony
from rastrum.notation.model import Score
from rastrum.notation.playback.instruments import parse_part_name

_Side = Literal["left", "centre", "right"]

_SMALL = 0.55  # of the title's height
_MOST_WORDS = 8  # of a subtitle in small type; more are a note to the player
_MOST_AUTHORS = 2  # lines at the left; likewise
_LEGIBLE_NAME = 0.7


def write_heading(system: Score, phrases: Sequence[Phrase], staff: Edges, width: int) -> list[Phrase]:
    """`phrases` stand above the first `staff`, in a picture of this `width`. Gives those that it places."""
    blocks: dict[_Side, list[Phrase]] = defaultdict(list)
    for phrase in sorted(phrases, key=lambda phrase: phrase.line.level):
        is_direction = phrase.known > 0.3 or phrase.ends_bar or all(map(parse_harmony, phrase.text.split()))
        if (
            not phrase.has_letters
            or is_sign(phrase.text)
            or (is_direction and staff[1] - phrase.line.y1 < 5 * STAFF_SPACE)
        ):
            continue
        side = _side(phrase.line, staff, width)[0]
        if side and (side != "left" or not is_direction or parse_part_name(phrase.text, True)):
            blocks[side].append(phrase)
    system.titles = _sure(_titles(blocks["centre"]))
    system.composers = _sure(_names(blocks["right"]))
    system.lyricists = _sure(_names(blocks["left"])) if len(blocks["left"]) <= _MOST_AUTHORS else []
    return [phrase for block in blocks.values() for phrase in block]


def is_heading(phrase: Phrase, staff: Edges, width: int) -> bool:
    """Whether its place alone makes it a credit or a subtitle, though the recogniser may have taken it for words."""
    line, top = phrase.line, staff[1]
    side, miss = _side(line, staff, width)
    is_credit = side == "right" and miss < 4 and line.level < top and not phrase.text.islower()
    is_subtitle = side == "centre" and miss < 2 and top - line.y1 > 3.5 * STAFF_SPACE
    return (is_credit or is_subtitle) and phrase.known < 0.3 and not phrase.ends_bar


def _side(line: TextLine, staff: Edges, width: int) -> tuple[_Side | None, float]:
    """How a line is set, and by how many staff spaces it misses that. Lines are centred on the page or the staff."""
    left, _, right, _ = (edge / STAFF_SPACE for edge in staff)
    x0, x1, centre = line.x0 / STAFF_SPACE, line.x1 / STAFF_SPACE, width / STAFF_SPACE / 2
    middle, centres = (x0 + x1) / 2, (centre, (left + right) / 2)
    # A long credit reaches past the middle too.
    is_off_centre = min(abs(middle - own) for own in centres) > 1.5
    is_flush = is_off_centre and x1 - x0 > 0.4 * (right - left) and abs(x1 - right) < 1.5
    if centre - 6 < middle < max(centres) + 4 and not is_flush:
        return "centre", max(0, min(centres) - middle, middle - max(centres))
    if x1 > right - 8 and middle > centre - 6:
        return "right", abs(x1 - right)
    return "left" if x0 < left + 2 else None, abs(x0 - left)


def _titles(centred: list[Phrase]) -> list[Phrase]:
    """Without the small type above the title, which is a dedication or a running head."""
    small = _SMALL * max((phrase.size for phrase in centred), default=0)
    first = next((n for n, phrase in enumerate(centred) if phrase.size > small), 0)
    return [p for p in centred[first:] if p.size > small or len(p.text.split()) <= _MOST_WORDS]


def _names(phrases: list[Phrase]) -> list[Phrase]:
    """A piece's number stands at the side too."""
    return [phrase for phrase in phrases if sum(map(str.isalpha, phrase.text)) > 3]


def _sure(phrases: list[Phrase]) -> list[str]:
    return [phrase.text for phrase in phrases if phrase.is_sure]


def write_names(system: Score, phrases: Sequence[Phrase], staves: Sequence[Edges]) -> None:
    """`phrases` stand in the margin. A name between braced staves is the top one's."""
    spans = [(index, index) for index in range(len(staves))]
    spans += [(group.first, group.last) for group in system.groups if group.symbol == "brace"]
    middles = [((staves[first][1] + staves[last][3]) / 2, first) for first, last in spans]
    names: list[list[str]] = [[] for _ in staves]
    for phrase in sorted(phrases, key=lambda phrase: phrase.line.level):
        away, index = min((abs(middle - phrase.line.level), index) for middle, index in middles)
        if away < 3.5 * STAFF_SPACE and phrase.confidence > _LEGIBLE_NAME and phrase.has_letters:
            names[index].append(phrase.text)
    for staff, lines in zip(system.staves, names, strict=True):
        staff.name = "\n".join(lines)
