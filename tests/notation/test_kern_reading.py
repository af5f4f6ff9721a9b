"""Kern as other programs, encoders and models write it."""

import random
from fractions import Fraction
from pathlib import Path

import pytest
from music21 import converter, corpus

from rastrum.errors import RastrumError
from rastrum.notation.durations import QUARTER
from rastrum.notation.encodings import encode_system
from rastrum.notation.files import read_scores
from rastrum.notation.kern.reader import read_kern
from rastrum.notation.kern.writer import write_kern
from rastrum.notation.labels import label_system
from rastrum.notation.model import Group
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.slicing import excerpt
from rastrum.notation.transposition import semitones_above_c0
from tests.notation.checks import body, content, tune


def kern(lines):
    """Lines are given with spaces between them, and `,,` for a tab."""
    return lines.replace(" ", "\n").replace(",,", "\t").replace("␣", " ") + "\n"


def music(tokens, header="*M4/4"):
    reading = read_kern(kern(f"**kern {header} =1 {tokens} *-"))
    assert reading.repairs == []
    return body(reading.score)


@pytest.mark.parametrize(
    ("tokens", "abc"),
    [
        ("4C 4c# 4cc- 4ccn", "C,2 ^C2 _c2 =c2 |"),
        ("16cL 16d 16e 16fJ 16cLL 16dJ 16eL 16fJJ 2r", "C/D/E/F/ C/D/!beambr1!E/F/ z4 |"),
        ("12cL 12d 12eJ 6c 12d 2r", "(3CDE (3:2:2C2 D z4 |"),
        ("24cLL 24d 24e 24c 24d 24eJJ 2.r", "(6:4:6C/D/E/C/D/E/ z6 |"),
        ("12c 4d 6e 2r", "(3C D3 E2 z4 |"),
        ("16%3cL 16%3dJ 8r 2r", "(2:3:2CD z z4 |"),
        ("8qd (4c'␣4e 4d)T [2c =2 1c];", "{/D}(.[CE]2 !trill!D2) C4- | !fermata!C8 |"),
        ("*tremolo 8cL 8c 8c 8cJ 8cL 8e 8c 8eJ", "!/!C4 C2 !trem1!E2 |"),
        ("*8va 1ccc *X8va =:|! 1r ==", "!8va(!!8va)!c8 :| Z |]"),
        ("*>A 1c *>A1 =2 1d =3:|! *>A2 1e ==", "C8 |[1 D8 :|[2 E8 !rbstop!|]"),
        ("!LO:TX:b:t=a&colon;b !LO:TX:t=P:problem 1c", '"_a:b"C8 |'),
    ],
)
def test_tokens(tokens, abc):
    assert music(tokens) == body(tune(abc))


def test_a_rest_that_fills_its_metre_is_a_whole_bar_rest():
    assert music("4r =2 2.r", "*M3/4") == "z2 | Z |"


def test_a_note_over_the_barline_is_tied():
    text = kern("**kern,,**kern *M2/4,,*M2/4 4C,,4c 4D,,2d =2,,=2 4E,,. 4F,,4e *-,,*-")
    score, repairs = read_kern(text)
    assert (body(excerpt(score, range(2), [0])), repairs) == ("C2 D2- | D2 E2 |", [])


def test_a_piano_score_has_a_brace_its_name_and_cross_staff_notes():
    text = kern('**kern,,**kern,,**dynam *I"Piano,,*,,* 2C,,4c,,p< .,,4G<,,[ *-,,*-,,*-')
    score = read_kern(text + "!!!RDF**kern: < = below\n").score
    assert (score.groups, [staff.name for staff in score.staves]) == ([Group("brace", 0, 1)], ["Piano", ""])
    top = score.staves[0].measures[0]
    assert [event.staff_shift for event in top.events()] == [0, 1]
    assert [mark.text for mark in top.marks] == ["p", "crescendo", "crescendo"]


def test_a_hairpin_with_no_end_is_a_word():
    assert body(read_kern(kern("**kern,,**dynam 2c,,> 2d,,p *-,,*-")).score) == '"_dim."C4 !p!D4 |'


@pytest.mark.parametrize(
    ("spine", "token", "chord"),
    [
        ("**mxhm", "Bb:min7/F", '"Bbm7/F"'),
        ("**mxhm", "B-␣dominant/D", '"Bb7/D"'),
        ("**mxhm", "C:maj␣G:7", '"C""G7"'),
        ("**harte", "C:(1,3,5,7)/3", '"Cmaj7/E"'),
        ("**mxhm", "tacet", '"^tacet"'),
    ],
)
def test_chord_spines(spine, token, chord):
    assert body(read_kern(kern(f"**kern,,{spine} 1c,,{token} *-,,*-")).score) == f"{chord}C8 |"


def test_a_chord_inside_a_note_keeps_its_beat_with_two_spines():
    score = tune('"C"[I:delay 4]"A7"[I:delay 4]"Eb7"c6 "D7"d2|')
    text = write_kern(score).decode()
    assert kern("2.cc,,C:maj .,,. .,,A:7␣Eb:7 4dd,,D:7") in text
    assert content(read_kern(text).score) == content(score)


def test_a_lead_sheets_label_has_the_papers_form():
    score = tune('"Em6"B2 "F#7"^c^c (3_ded =f2-|f8:|', "X:1\nL:1/8\nM:4/4\nK:G\n")
    assert encode_system(excerpt(score, range(1)), "jazz-kern").system == kern(
        "**kern,,**mxhm *clefG2,,* *k[f#],,* *M4/4,,* =,,= 4b,,E:min6 8cc#L,,F#:7 8cc#XJ,,. "
        "12dd-L,,. 12ee,,. 12dd-J,,. [4ffn,,. *-,,*-"
    )


def test_staves_that_were_read_one_by_one_join():
    score = read_kern(kern("**kern *k[b-] 1b- *- **kern 1a *-")).score
    assert (score.bar_count, score.breaks) == (2, {1})


@pytest.mark.parametrize("work", ["chopin/mazurka06-2.krn", "bach/bwv366.krn", "palestrina/Agnus_01.krn"])
def test_real_files_have_the_notes_that_music21_finds(work):
    path = Path(corpus.__file__).parent / work
    (score,) = read_scores(path)
    ours = sum(
        Fraction(event.duration, QUARTER) * (semitones_above_c0(note.step) + note.alter + 12)
        for staff in score.staves
        for measure in staff.measures
        for event in measure.events()
        for note in event.notes
    )
    octave_clefs = sum(
        12 * staff.measures[0].clefs[0][1].octave * Fraction(event.duration, QUARTER) * len(event.notes)
        for staff in score.staves
        for measure in staff.measures
        for event in measure.events()
    )
    theirs = converter.subConverters.ConverterHumdrum()  # by name, as other tests register converter21
    theirs.parseFile(path)
    notes = theirs.stream.recurse().notes
    assert ours + octave_clefs == sum(Fraction(n.quarterLength) * p.midi for n in notes for p in n.pitches)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("4c", "not kern"), ("**kern 4c,,4d *-", "line 2 has 2 fields for 1 spines"), ("**kern *-", "no notes")],
)
def test_a_file_that_is_not_kern_says_why(text, cause):
    with pytest.raises(RastrumError, match=cause):
        read_kern(kern(text))


def test_a_models_faulty_output_still_gives_a_score():
    good = write_kern(tune('|:"C"(cd) (3efg {a}!p!b4- & x2 E6|"G7"!<(!b4 !<)!z4:|\nV:2\nC8|Z|')).decode()
    pieces = [
        "\t",
        "\n",
        "*^",
        "*v",
        "*x",
        "*+",
        "*-",
        "**kern",
        "=",
        ".",
        " ",
        "0",
        "7",
        "%3",
        "q",
        "r",
        "LL",
        ")",
    ]
    generator = random.Random(0)
    for _ in range(300):
        text = good
        for _ in range(generator.randint(1, 12)):
            place = generator.randrange(len(text))
            text = text[:place] + generator.choice(pieces) + text[place + generator.choice((0, 1, 9)) :]
        score = read_kern(text, forgiving=True).score
        label_system(score)
        assert read_musicxml(write_musicxml(score)).score.bar_count == score.bar_count
