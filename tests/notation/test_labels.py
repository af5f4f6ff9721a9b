"""System-level ABC: what a label holds, and how labels join."""

import pytest

from rastrum.notation.abc.reader import read_abc
from rastrum.notation.labels import join_staves, label_system, read_systems
from rastrum.notation.model import Metre
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from tests.notation.checks import pitches

SONG = """X:1
T:Evening
C:Trad.
%%score 1 { 2 | ( 3 4 ) }
L:1/4
M:3/4
K:G
V:1 nm="Voice" snm="V."
V:2 nm="Piano"
V:3 bass
V:4
V:1
"^Slow"(G A B- | B c) d | [M:2/4][K:F]B2 |]
w:one two three
V:2
!p!!<(![GB]3 | [Ac]3 !<)!| [M:2/4][K:F]Z |]
V:3
G,2 [K:treble]G | A3 | [M:2/4][K:F]F2 |]
V:4
x3 | F3 | [M:2/4][K:F]x2 |]
"""


@pytest.fixture
def labels():
    score = read_abc(SONG).score
    make_printed(score)
    return [label_system(excerpt(score, range(bar, bar + 1))) for bar in range(3)]


def test_the_first_system_has_the_header_and_no_voice_before_it_appears(labels):
    assert labels[0].text == (
        "X:1\nT:Evening\nC:Trad.\nL:1/8\nI:linebreak $\nK:none\n"
        'V:1 treble nm="Voice"\n[K:G][M:3/4]"^Slow"(G2 A2 B2- |$\n'
        'V:2 treble nm="Piano"\n[K:G][M:3/4]!p!!<(![GB]6 |$\n'
        "V:3 bass\n[K:G][M:3/4]G,4 [K:clef=treble]G2 |$\n"
        "%%score 1 { 2 | 3 }\n"
    )


def test_a_later_system_restates_clef_and_key_but_not_the_metre(labels):
    assert labels[1].heading == ""
    assert labels[1].staves == [
        'V:1 treble nm="V."\n[K:G]B2 c2) d2 |$\n%%score 1\n',
        "V:1 treble\n[K:G][Ac]6 !<)!|$\n%%score { 1 |\n",
        "V:1 treble\n[K:G]A6 |$\nV:2\n[K:G]F6 |$\n%%score ( 1 2 ) }\n",
    ]
    assert labels[1].text.endswith("%%score 1 { 2 | ( 3 4 ) }\n")


def test_joining_links_what_crosses_a_break(labels):
    score, repairs = read_systems([label.text for label in labels])
    first, second, _ = score.staves[0].measures
    assert first.voices[0][0].slur_starts == second.voices[0][1].slur_stops != ()
    assert (second.key, second.clefs, second.metre) == (None, [], None)
    assert (score.staves[0].name, score.staves[0].short_name, score.breaks, repairs) == (
        "Voice",
        "V.",
        {1, 2},
        [],
    )


def test_reading_may_start_at_any_system(labels):
    score = read_systems([labels[1].text]).score
    assert score.staves[0].measures[0].metre == Metre("3", 4, hidden=True)
    assert pitches(score, 2) == "A4 F#4"


def test_an_unreadable_system_costs_only_itself(labels):
    score, repairs = read_systems([labels[0].text, "%\n", labels[2].text])
    assert pitches(score) == "G4 A4 B4 Bb4"
    assert "system 2, nothing could be read, so one empty bar stands for it" in repairs


def test_a_staff_that_says_nothing_keeps_its_place(labels):
    text = join_staves("", ["", *labels[1].staves[1:]])
    score = read_systems([text]).score
    assert [pitches(score, staff) for staff in range(3)] == ["", "A4 C5", "A4 F#4"]


def test_staves_that_come_and_go_find_their_places():
    piano = "V:1 treble\n[K:C]e8 |$\nV:2 bass\n[K:C]C,8 |$\n%%score { 1 | 2 }\n"
    song = "V:1 treble\n[K:C]a8 |$\nV:2 treble\n[K:C]f8 |$\nV:3 bass\n[K:C]D,8 |$\n%%score 1 { 2 | 3 }\n"
    score = read_systems([piano, song, piano]).score
    assert [pitches(score, staff) for staff in range(3)] == ["A5", "E5 F5 E5", "C3 D3 C3"]
    assert [measure.hidden for measure in score.staves[0].measures] == [True, False, True]
    assert score.instruments() == [range(1), range(1, 3)]


def test_a_slur_may_change_voice_over_a_break():
    score, repairs = read_systems(["V:1\ng8 |$\nV:2\n(c8 |$\n%%score ( 1 2 )\n", "V:1\nd8) |$\n%%score 1\n"])
    first, second = score.staves[0].measures
    assert (first.voices[1][0].slur_starts, repairs) == (second.voices[0][0].slur_stops, [])
