"""ABC from other programs and models, which states less than ours does."""

import pytest

from rastrum.notation.abc.reader import read_abc
from rastrum.notation.convert import convert
from rastrum.notation.files import read_scores
from rastrum.notation.labels import read_systems
from tests.notation.checks import pitches, quarters, tune

FIRST = (
    "X:1\nL:1/4\nM:2/4\nK:D\nV:1 treble\nf2 |$\nV:2 treble\nc2 |$\nV:3 bass\nF,2 |$\n%%score 1 { 2 | 3 }\n"
)
PIANO_ALONE = "V:2\nf c |$\nV:3\nC,2 |$\nV:4\nF,,2 |$\n%%score { 2 | ( 3 4 ) }\n"


def test_key_clef_and_unit_stated_once_go_on():
    score, repairs = read_systems([FIRST, PIANO_ALONE])
    assert [pitches(score, staff) for staff in range(3)] == ["F#5", "C#5 F#5 C#5", "F#3 C#3 F#2"]
    assert (quarters(score, 1), repairs) == ([2, 1, 1], [])
    assert [(staff.measures[1].clefs, staff.measures[1].key) for staff in score.staves] == [([], None)] * 3


def test_voice_numbers_that_persist_tell_the_staves_apart():
    first = "X:1\nM:1/4\nL:1/4\nK:C\nV:1\nc|$\nV:2\nd|$\nV:3\ne|$\n%%score 1 2 3\n"
    score, _ = read_systems([first, "V:2\nf|$\nV:3\ng|$\n%%score 2 3\n"])
    assert [pitches(score, staff) for staff in range(3)] == ["C5", "D5 F5", "E5 G5"]


def test_a_staff_that_comes_in_takes_the_key():
    first = "X:1\nM:1/4\nL:1/4\nK:G\nV:2\nf|$\n%%score 2\n"
    score, _ = read_systems([first, "V:1\nF|$\nV:2\nf|$\n%%score 1 2\n"])
    assert [pitches(score, staff) for staff in range(2)] == ["F#4", "F#5 F#5"]


def test_music_on_the_line_of_its_voice():
    score = tune('V:1 treble nm="A | B" "^Lento"c4 =d4 |\nV:2 !p!C8 |\nV:3 nm="C | D"\nE8|')
    assert [pitches(score, staff) for staff in range(3)] == ["C5 D5", "C4", "E4"]
    assert [staff.name for staff in score.staves] == ["A | B", "", "C | D"]


@pytest.mark.parametrize(
    ("key", "notes"),
    [
        ("Amix=f", "F5 C#5"),
        ("D=c", "F#5 C5"),
        ("C bass middle=d", "F3 C3"),
        ("G clef=bass m=D", "F#4 C4"),
        ("G m=B", "F#5 C5"),
    ],
)
def test_keys_with_more_to_them(key, notes):
    assert pitches(read_abc(f"X:1\nK:{key}\nfc|").score) == notes


@pytest.mark.parametrize("loop", ["c d | e f | " * 60, "Z999 |"])
def test_a_voice_in_a_loop_adds_no_bars(loop):
    score, repairs = read_systems([FIRST.replace("f2 |", f"f2 | {loop}"), PIANO_ALONE])
    assert (score.bar_count, pitches(score), "loop" in repairs[0]) == (2, "F#5", True)


@pytest.mark.parametrize("music", ["k{(de}z8 | c8) |", "k(c8 | Z | c8) |", "k(" + "c8 |" * 14 + "c8) |"])
def test_damaged_text_keeps_no_slur_without_notes(music):
    assert not any(e.slur_starts or e.slur_stops for m in tune(music).staves[0].measures for e in m.events())


@pytest.mark.parametrize("to", ["abc", "system-abc", "musicxml", "kern"])
def test_the_source_is_kept(tmp_path, to):
    (tmp_path / "a.abc").write_text("X:1\nS:An old book\nM:4/4\nK:C\nc8|")
    (done,) = convert([tmp_path / "a.abc"], tmp_path / "out", to)
    assert read_scores(done.output)[0].source == "An old book"


@pytest.mark.parametrize("lower", ["C2 D2 | E2 |", "C2 Z | E2 |", "Z C2 | E2 |", "Z Z | E2 |"])
@pytest.mark.parametrize("upper", ["Z | Z | c2 |", "c2 | Z | c2 |"])
def test_a_barline_lost_beside_whole_bar_rests_moves_no_later_bar(upper, lower):
    score, repairs = read_systems([f"X:1\nM:1/4\nL:1/8\nK:C\nV:1\n{upper}$\nV:2\n{lower}$\n"])
    assert [(e.onset, e.notes[0].step) for e in score.staves[1].measures[2].events()] == [(0, 30)]
    assert (score.bar_count, len(repairs), "missing barline" in repairs[0]) == (3, 1, True)


def test_a_first_tune_without_its_number_is_kept(tmp_path):
    (tmp_path / "book.abc").write_text("T:One\nL:1/4\nK:G\nf|\n\nX:2\nK:C\nf|\n")
    scores = read_scores(tmp_path / "book.abc")
    assert [(pitches(score), quarters(score)) for score in scores] == [("F#5", [1]), ("F5", [0.5])]
