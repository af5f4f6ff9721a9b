import pytest

from rastrum.notation.encodings import ENCODINGS, Encoding, RoundTripError, as_abc, encode_system
from rastrum.notation.labels import label_system
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from tests.notation.checks import tune
from tests.notation.random_scores import random_score

DUO = """X:1
T:Duo
L:1/8
M:3/4
K:G
V:1 nm="Violin"
^c6- | !p!c2 (3(def) g2- | g6 |]
w: la la
V:2 bass
G,6 | Z | [D,A,]6 |]
"""
PLAIN = ["lmxe", "lmxe-p", "kern", "plain-abc"]


def system(bars=range(1, 2), text=DUO):
    score = tune("", text)
    make_printed(score)
    return excerpt(score, bars)


@pytest.mark.parametrize("name", PLAIN)
def test_the_plain_encodings_say_the_same(name):
    """A later system, with no metre, and with ties that come in and go out."""
    encoded = encode_system(system(), name)
    expected = "V:1 treble\n[K:G]c2 (3(def) g2- |$\nV:2 bass\n[K:G]Z |$\n"
    assert as_abc(name, [encoded.system]).partition("%%score")[0] == expected
    assert as_abc(name, encoded.staves) == expected + "%%score 1 2\n"


@pytest.mark.parametrize("name", PLAIN)
def test_a_label_depends_on_its_picture_alone(name):
    other = DUO.replace("^c6", "c6").replace("la la", "fa fa fa").replace("T:Duo", "T:Air")
    assert encode_system(system(), name) == encode_system(system(text=other), name)


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_system_is_left_as_it_was(name):
    music = excerpt(system(range(3)), range(3), [0])
    before = label_system(music)
    encode_system(music, name)
    assert label_system(music) == before


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("D5", "D4", "notes: staff 1, bar 1"),
        ("C5 voice:1 quarter", "C5 voice:1 quarter flat", "accidentals: staff 1"),
        (" tied:start", "", "ties: staff 1"),
        ("clef:F4", "clef:C3", "clefs: staff 2"),
        ("fifths:1", "fifths:2", "keys"),
        ("\n", "\nmeasure", "bars: 2 for 1"),
        ("\n", " wobble", "unreadable: "),
        ("single key:fifths:1 clef:F4", "single key:fifths:1 clef:F3", "clefs: staff 1"),
    ],
)
def test_a_faulty_writer_is_caught(monkeypatch, old, new, cause):
    sound = ENCODINGS["lmxe"]
    monkeypatch.setitem(ENCODINGS, "bad", Encoding(lambda s: sound.write(s).replace(old, new), sound.read))
    with pytest.raises(RoundTripError, match=cause):
        encode_system(system(), "bad")


@pytest.mark.parametrize("name", PLAIN)
def test_an_unreadable_staff_keeps_its_place(name):
    staves = encode_system(system(), name).staves
    assert as_abc(name, ["", staves[1]]) == "V:1\nX |$\nV:2 bass\n[K:G]Z |$\n%%score 1 2\n"


@pytest.mark.parametrize("name", ["lmxe", "lmxe-p", "abc", "plain-abc"])
@pytest.mark.parametrize("seed", range(25))
def test_random_systems_come_back(name, seed):
    score = random_score(seed)
    make_printed(score)
    for measure in (measure for staff in score.staves for measure in staff.measures):
        measure.clefs = [(onset, clef._replace(octave=0)) for onset, clef in measure.clefs]
    music = excerpt(score, range(seed % 2, score.bar_count))
    assert len(encode_system(music, name).staves) == len(score.staves)
