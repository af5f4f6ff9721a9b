"""The encodings that a system's label can be written in. Each label is read back before it is trusted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, cast

from rastrum.errors import RastrumError, one_line
from rastrum.notation.accidentals import derive_pitches
from rastrum.notation.kern.labels import write_kern_label, write_lead_sheet_label
from rastrum.notation.kern.reader import read_kern
from rastrum.notation.labels import join_staves, label_system, read_systems
from rastrum.notation.lmxe.reader import read_lmxe
from rastrum.notation.lmxe.vocabulary import ORNAMENT_NAMES, ORNAMENT_TOKENS
from rastrum.notation.lmxe.writer import lmxe_lines
from rastrum.notation.model import Reading, Score
from rastrum.notation.normalising import normalise
from rastrum.notation.ornaments import in_order
from rastrum.notation.round_trips import first_difference
from rastrum.notation.slicing import copied, excerpt
from rastrum.plugins import check_name, load_plugin

T = TypeVar("T")

_PLAIN_ORNAMENTS = {name: ORNAMENT_NAMES[token] for name, token in ORNAMENT_TOKENS.items()}


def make_plain(score: Score) -> Score:
    """In place. Notes stay where they are printed, although their octave lines go."""
    score.groups = [
        group for group in score.groups if range(group.first, group.last + 1) in score.instruments()
    ]
    score.groups = [group for group in score.groups if group.symbol == "brace" and group.first < group.last]
    score.opens_piece = False
    for index, staff in enumerate(score.staves):
        staff.name = staff.short_name = ""
        staff.bars_through = any(group.first <= index < group.last for group in score.groups)
        for measure in staff.measures:
            measure.marks, measure.ending, measure.ending_stop, measure.rest_bars = [], "", "", 0
            measure.metre = measure.metre and measure.metre._replace(symbol="")
            for event in measure.events():
                event.cue, event.fingerings = False, ()
                event.ornaments = in_order(filter(None, map(_PLAIN_ORNAMENTS.get, event.ornaments)))
                for note in event.notes:
                    note.cautionary, note.head = False, ""
    return score


class Encoding(NamedTuple):
    """A language for labels. Another package offers one as an entry point of `rastrum.encodings`."""

    write: Callable[[Score], str]  # of one system or one staff; the score is its own to change
    read: Callable[[str], Reading]  # may raise RastrumError
    keeps: tuple[str, ...] = ()  # what a round trip must bring back besides notes, ties and signatures


def _read_abc(label: str) -> Reading:
    return read_systems([label])


def _read_kern(label: str) -> Reading:
    return read_kern(label, forgiving=True)


ENCODINGS = {
    "abc": Encoding(lambda score: label_system(score).text, _read_abc, ("barlines", "chord symbols")),
    "plain-abc": Encoding(lambda score: label_system(make_plain(score)).text, _read_abc, ("barlines",)),
    "kern": Encoding(lambda score: write_kern_label(make_plain(score)), _read_kern, ("barlines",)),
    "jazz-kern": Encoding(write_lead_sheet_label, _read_kern, ("barlines", "chord symbols")),
    "lmxe": Encoding(lmxe_lines, read_lmxe),
    "lmxe-p": Encoding(lambda score: lmxe_lines(score, part_major=True), read_lmxe),
}


def find_encoding(name: str) -> Encoding:
    """One of `ENCODINGS`, or else the one that an installed package offers under this `name`."""
    return ENCODINGS.get(name) or _offered_encoding(name)


@cache
def _offered_encoding(name: str) -> Encoding:
    check_name("encoding", name, ENCODINGS)
    own = cast(Encoding, load_plugin("encoding", name, Encoding))
    return own._replace(write=partial(_guarded, own.write), read=partial(_guarded, own.read))


def _guarded(function: Callable[[Any], T], given: object) -> T:
    """A model writes nonsense at times, and what another package's reader raises on it must cost only that label."""
    try:
        return function(given)
    except (RastrumError, MemoryError):
        raise
    except Exception as error:
        raise RastrumError(one_line(repr(error))) from error


class Encoded(NamedTuple):
    system: str
    staves: list[str]


class RoundTripError(RastrumError):
    """A label that does not give its music back. The message starts with what differs, then a colon."""


def encode_system(system: Score, name: str) -> Encoded:
    """The labels of an excerpt, whole and staff by staff. It is lost as a whole if one of them is."""
    encoding = find_encoding(name)
    whole = _verified(system, encoding, alone=False)
    if len(system.staves) == 1:
        return Encoded(whole, [whole])
    staves = (excerpt(system, range(system.bar_count), [index]) for index in range(len(system.staves)))
    return Encoded(whole, [_verified(staff, encoding, alone=True) for staff in staves])


def write_label(system: Score, name: str) -> str:
    """The label of an excerpt, whether or not it would read back."""
    return find_encoding(name).write(_as_seen(system, alone=False))


def read_label(name: str, label: str) -> Score | None:
    """The music of a label that a model wrote, or None where it has none."""
    encoding = find_encoding(name)
    try:
        score = encoding.read(label).score
    except RastrumError:
        return None
    return score if score.has_music else None


def as_abc(name: str, labels: Sequence[str]) -> str:
    """System-level ABC from one system's label, or from its staves'. What cannot be read is an empty staff."""
    staves = []
    for label in labels:
        score = read_label(name, label)
        found = label_system(score).staves if score else [""]
        staves += found if len(labels) == 1 else found[:1]
    return join_staves("", staves)


def _verified(system: Score, encoding: Encoding, alone: bool) -> str:
    seen = _as_seen(system, alone)
    try:
        label = encoding.write(copied(seen))
        reading = encoding.read(label)
    except RastrumError as error:
        raise RoundTripError(f"unreadable: {error}") from error
    if reading.repairs:
        raise RoundTripError(f"unreadable: {reading.repairs[0]}")
    if difference := first_difference(seen, reading.score, encoding.keeps):
        raise RoundTripError(difference)
    return label


def _as_seen(system: Score, alone: bool) -> Score:
    """A copy that knows nothing but its own picture, and has neither heading nor lyrics."""
    seen = copied(replace(system, titles=[], composers=[], lyricists=[], work="", rights="", source=""))
    seen.opens_piece = False
    for staff in seen.staves:
        for measure in staff.measures:
            if measure.metre and measure.metre.hidden:
                measure.metre = None
            for event in measure.events():
                event.lyrics, event.even_tuplet = (), ""
                event.staff_shift *= not alone
    normalise(seen)
    derive_pitches(seen)
    return seen
