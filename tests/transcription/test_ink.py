"""What the symbols on the page make of a reading: its timing and its confidence."""

from pathlib import Path
from random import Random

import numpy as np
import pytest

from rastrum.correction.ink import InkSymbol, PlacedStaff
from rastrum.notation.abc.lexer import AnchorKind
from rastrum.notation.durations import EIGHTH
from rastrum.notation.labels import draft_system, label_system
from rastrum.notation.model import Place
from rastrum.tokenization.attributes import ATTRIBUTES, CLASSES, CUE_SIZE, FULL_SIZE, GRACE_SIZE
from rastrum.transcription.assembly import assemble
from rastrum.transcription.evidence import NoteReason
from rastrum.transcription.results import ReadSystem
from tests.transcription.scripted import piano

QUARTER_CLASS = 4
UNSURE = np.full((len(ATTRIBUTES), CLASSES), np.log(1 / CLASSES), np.float32)


def certain(**classes):
    attributes = np.full_like(UNSURE, -9)
    attributes[range(len(ATTRIBUTES)), [classes.get(name, 0) for name in ATTRIBUTES]] = 0
    return attributes


def read(upper, lower, times, metre="2/4", unread=(), attributes=UNSURE):
    """One bar between two of rests. `times` has, for each voice, the eighth above which each symbol stands.

    `unread` has the eighth and probability of further noteheads on the upper staff.
    """
    ink, places = [], []
    for staff, voices in enumerate(times):
        symbols = [InkSymbol(AnchorKind.NONE, 0, 0, 0, UNSURE, True)]
        for voice in voices:
            own = [Place(200 + 40 * time, 100 * staff, len(symbols) + n) for n, time in enumerate(voice)]
            symbols += (InkSymbol(AnchorKind.NOTEHEAD, p.x, p.y, 0.98, attributes, True) for p in own)
            places.append([Place(100, 0), *own, Place(700, 0)])
        for time, probability in () if staff else unread:
            symbols.append(InkSymbol(AnchorKind.NOTEHEAD, 200 + 40 * time, 20, probability, UNSURE, False))
        ink.append(PlacedStaff(symbols, [], []))
    draft = draft_system(piano(*(f"[M:{metre}]Z | {music} | Z |" for music in (upper, lower))), places=places)
    return assemble([ReadSystem(Path("a.pdf"), 1, 1, draft, ink=ink, bar_ends=[170, 600, 800])])


def middle_bars(result, staff=0):
    lines = label_system(result.score).staves[staff].split("\n")
    return [line.split(" | ")[1] for line in lines if line.endswith("$")]


@pytest.mark.parametrize(("times", "timed"), [([0, 3], "c3 d"), ([0, 2], "c2 d2"), ([1, 3], "x c2 d")])
def test_the_other_staff_shows_what_a_short_voice_lacks(times, timed):
    assert middle_bars(read("c2 d", "CDEF", [[times], [[0, 1, 2, 3]]])) == [timed]


def test_a_bar_that_adds_up_is_mended_where_its_notes_do_not_line_up():
    result = read("c3 d e2 f2", "CDEF GABc", [[[0, 2, 4, 6]], [range(8)]], "4/4")
    assert middle_bars(result) == ["c2 d2 e2 f2"]
    assert any(doubt.reasons for doubt in result.doubts if doubt[:2] == (1, 0))


def test_unmarked_triplets_in_one_hand_line_up_with_the_other():
    result = read("cde f2", "C2 D2", [[[0, 2 / 3, 4 / 3, 2]], [[0, 2]]])
    assert middle_bars(result) == ["(3!unnumbered!cde f2"]


@pytest.mark.parametrize("seed", range(20))
def test_a_gap_of_any_misread_length_gets_the_one_that_the_page_shows(seed):
    random = Random(seed)
    entry, misread = random.sample(range(1, 7), 2)
    result = read(f"x{misread} c x", "CDEF GABc", [[[entry + random.uniform(-0.1, 0.1)]], [range(8)]], "4/4")
    assert [event.onset for event in result.score.staves[0].measures[1].events()] == [entry * EIGHTH]


@pytest.mark.parametrize(
    ("attributes", "is_small"),
    [
        (certain(size=FULL_SIZE), False),
        (certain(size=CUE_SIZE), True),
        (certain(size=GRACE_SIZE), True),
        (UNSURE, True),
    ],
)
def test_notes_stay_cues_unless_their_heads_look_full_sized(attributes, is_small):
    result = read("!cue!c2 !cue!d2", "C2 D2", [[[0, 2]], [[0, 2]]], attributes=attributes)
    assert [event.cue for event in result.score.staves[0].measures[1].events()] == [is_small] * 2


def test_a_bar_is_doubted_for_what_was_left_unread_and_not_for_being_full():
    def confidence(unread):
        times = [[[0, 2]], [[0, 2]]]
        return read(
            "c2 d2", "C2 D2", times, unread=unread, attributes=certain(value=QUARTER_CLASS)
        ).confidences

    plain, missing = confidence([]), confidence([(time, 0.95) for time in range(4)] * 2)
    assert missing[0][1] < 0.85 < 0.95 < plain[0][1] == missing[1][1]


def doubted(result):
    return [
        (note.place.x, note.reason) for doubt in result.doubts for note in doubt.notes if doubt[:2] == (1, 0)
    ]


def test_a_doubt_names_the_notes_that_were_changed_and_those_that_were_not_read():
    times, quarters = [[[0, 2]], [[0, 2]]], certain(value=QUARTER_CLASS)
    result = read("c2 d3", "C2 D2", times, unread=[(1, 0.9), (1.05, 0.9), (3, 0.2)], attributes=quarters)
    assert doubted(result) == [(240, NoteReason.UNREAD), (280, NoteReason.RETIMED)]


def test_a_doubt_names_the_note_whose_accidental_or_length_the_ink_contradicts():
    times, quarters = [[[0, 2, 3]], [[0, 2]]], certain(value=QUARTER_CLASS)
    result = read("^c2 d e", "C2 D2", times, attributes=quarters)
    assert doubted(result) == [
        (200, NoteReason.ACCIDENTAL),
        (280, NoteReason.LENGTH),
        (320, NoteReason.LENGTH),
    ]
    (first, *_) = result.score.staves[0].measures[1].events()
    assert result.doubts[0].notes[0].place == first.notes[0].place
