from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rastrum.errors import RastrumError
from rastrum.notation.accidentals import derive_pitches
from rastrum.notation.chords import harmony_name
from rastrum.notation.transposition import reachable_fifths, transpose
from tests.engraving.pieces import SONG, printed

NOTES = st.tuples(st.sampled_from(["", "", "^", "_", "=", "^^", "__"]), st.sampled_from("CDEFGABcde"))
TUNES = st.builds(
    lambda key, bars: (
        f"X:1\nL:1/4\nK:{key}\n" + "|".join("".join(map("".join, bar)) for bar in bars) + "|]\n"
    ),
    st.sampled_from(["C", "A", "Eb", "F#", "Cb"]),
    st.lists(st.lists(NOTES, min_size=4, max_size=4), min_size=1, max_size=3),
)


def semitones(score):
    notes = [n for staff in score.staves for m in staff.measures for e in m.events() for n in e.notes]
    return [12 * (note.step // 7) + (0, 2, 4, 5, 7, 9, 11)[note.step % 7] + note.alter for note in notes]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(TUNES | st.just(SONG), st.integers(-1, 1), st.data())
def test_intervals_hold_accidentals_tell_the_pitch_and_going_back_restores(abc, octaves, data):
    score = printed(abc)
    fifths = data.draw(st.sampled_from(reachable_fifths(score)))
    moved = deepcopy(score)
    transpose(moved, fifths, octaves)
    (shift,) = {after - before for before, after in zip(semitones(score), semitones(moved), strict=True)}
    assert (shift - 7 * fifths) % 12 == 0
    read = deepcopy(moved)
    derive_pitches(read)
    assert read == moved
    transpose(moved, -fifths, -octaves)
    assert moved == score


def test_keys_and_chord_symbols_move():
    score = printed(SONG)
    transpose(score, -5)
    assert {staff.measures[0].key.fifths for staff in score.staves} == {-3}
    chords = [mark.harmony for measure in score.staves[0].measures for mark in measure.marks if mark.harmony]
    assert list(map(harmony_name, chords)) == ["Eb", "Fm7", "Gm7b5/Db", "Abmaj7", "Bbdim", "Eb"]


@pytest.mark.parametrize(("abc", "fifths"), [("K:C\n^^B4|]", 1), ("K:C\n__F4|]", -1), ("K:F#\nF4|]", 2)])
def test_what_cannot_be_printed_is_refused_unchanged(abc, fifths):
    score = printed(f"X:1\nL:1/4\n{abc}\n")
    before = deepcopy(score)
    with pytest.raises(RastrumError, match="cannot be printed"):
        transpose(score, fifths)
    assert score == before


def test_percussion_stays():
    score = printed("X:1\nL:1/4\nK:C clef=perc\nFcFc|]\n")
    before = deepcopy(score)
    transpose(score, 3)
    assert score == before
