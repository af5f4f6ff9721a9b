"""Kern that Rastrum writes, read back."""

from collections import Counter
from pathlib import Path

import pytest
from music21 import corpus

from rastrum.notation.files import read_scores
from rastrum.notation.formats import FORMATS
from rastrum.notation.kern.reader import read_kern
from rastrum.notation.kern.writer import write_kern
from tests.notation.checks import body, tune


def notes(score):
    return Counter(
        (bar, event.onset, event.duration, note.step, note.alter)
        for staff in score.staves
        for bar, measure in enumerate(staff.measures)
        for event in measure.events()
        for note in event.notes
    )


def again(score):
    return read_kern(write_kern(score).decode()).score


@pytest.mark.parametrize("work", ["schumann_robert/dichterliebe_no2.xml", "bach/bwv66.6.mxl"])
def test_real_scores_keep_their_notes(work):
    (score,) = read_scores(Path(corpus.__file__).parent / work)
    assert notes(again(score)) == notes(score)


@pytest.mark.parametrize(
    "music",
    [
        "V:1\nc8|c4 d4 & x3 E x4 & x6 G2|c8|\nV:2\nC8 & x2 (3DEF x4|C8|C8 & E8|",
        "V:1 transpose=-2\n[K:D]!8va(!c2 ^d2 !8va)!=f2 _B2|",
        "V:1 treble-8\n{/d}c2 {ef}g2 [I:delay 1]!p![ce]4|",
    ],
)
def test_voices_transpositions_and_graces_keep_their_notes(music):
    assert notes(again(tune(music))) == notes(tune(music))


@pytest.mark.parametrize(
    "music",
    [
        '|: "Cmaj7/E"!p!(.cd) !accent!e2- "F#m7b5"!fermata!e4 :|',
        '"^Slow"!<(!c4 !<)!!arpeggio![ce]4 |]',
    ],
)
def test_marks_come_back(music):
    assert body(again(tune(music))) == body(tune(music))


def test_a_metronome_mark_is_no_words():
    kern = "**kern\n*M4/4\n*MM90\n=1\n!LO:TX:a:t=Lento ([quarter-dot]=60)\n1c\n==\n*-\n"
    assert body(read_kern(kern).score) == '"^Lento"[Q:3/8=60]C8 |]'


def test_endings_are_sections_and_trills_know_their_interval():
    lines = write_kern(tune("|:Tc8|1 Te8:|2 c8|]")).decode().split("\n")
    assert {"*>[A,A1,A,A2]", "1ccT", "1eet"} <= set(lines)


def test_what_is_lost_is_named():
    score = tune("!///!c2 !head-x!d2 !1!!heel!e2 !trill!f2|")
    assert FORMATS["kern"].losses(score) == ["fingerings", "tremolos", "rare ornaments", "special noteheads"]


def test_a_slur_between_staves_is_left_out_and_named():
    score = tune("%%score {1 | 2}\nV:1\n!slur1(!c8|c8|\nV:2\nC8|!slur1)!C8|")
    assert (b"&" in write_kern(score), FORMATS["kern"].losses(score)) == (False, ["slurs between staves"])
