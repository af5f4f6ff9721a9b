"""What joining makes of misread systems."""

import random

import pytest

from rastrum.notation.durations import EIGHTH
from rastrum.notation.labels import join_staves, label_system
from rastrum.notation.model import Group, Key, Metre
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.slicing import excerpt
from rastrum.notation.spanners import find_ties
from rastrum.transcription import pieces
from tests.notation.checks import body, musescore_complaints, pitches
from tests.notation.random_scores import random_score
from tests.notation.test_fuzz import damaged
from tests.transcription.scripted import assembled, piano, read_systems, solo, staff


def stated(result, what, staff=0):
    measures = result.score.staves[staff].measures
    return {bar: getattr(measure, what) for bar, measure in enumerate(measures) if getattr(measure, what)}


def reasons(result):
    return {doubt[:2]: doubt.reasons for doubt in result.doubts}


def slurs(result):
    """Each as the places of its first and last note among all events."""
    events = [event for measure in result.score.staves[0].measures for event in measure.events()]
    stops = {slur: place for place, event in enumerate(events) for slur in event.slur_stops}
    return [(place, stops.get(slur)) for place, event in enumerate(events) for slur in event.slur_starts]


@pytest.mark.parametrize("keys", ["GCG", "CGG", "GGC", "GGDDGGG"])
def test_the_systems_around_outvote_a_misread_key(keys):
    result = assembled(*(solo("f8 |", key) for key in keys))
    assert (stated(result, "key"), set(pitches(result.score).split())) == ({0: Key(1)}, {"F#5"})
    assert [bar for bar, _ in reasons(result)] == [bar for bar, key in enumerate(keys) if key != "G"]


@pytest.mark.parametrize(
    "systems",
    [
        [("f8 |", "G"), ("f8 ||", "G"), ("f8 |", "F")],
        [("f8 |", "G"), ("f8 |", "G"), ("f8 |", "F"), ("f8 |", "F")],
        [("f8 |", "G"), ("f8 | [K:F]f8 |", "G")],
    ],
)
def test_a_true_change_of_key_stays(systems):
    assert stated(assembled(*(solo(*system) for system in systems)), "key") == {0: Key(1), 2: Key(-1)}


def test_a_clef_of_one_system_alone_stands():
    treble, bass = solo("B8 |"), solo("D,8 |", clef="bass")
    assert pitches(assembled(treble, treble, bass, treble).score) == "B4 B4 D3 B4"


def test_a_line_without_a_clef_keeps_the_one_before_it():
    bare = "V:1\nB4 f4 | B4 [K:clef=treble]B4 |$\n%%score 1\n"
    result = assembled(solo("[M:C]D,8 |", "D", clef="bass"), bare, bare)
    assert pitches(result.score) == "D3 D3 A3 D3 B4 B4 F#5 B4 B4"


def test_a_slur_to_the_same_note_is_a_tie_unless_it_is_played_again():
    result = assembled(solo("[M:C](c2 d2) (.c2 .c2) | c4 (e4 |"), solo("e8) |"))
    events = [event for measure in result.score.staves[0].measures for event in measure.events()]
    assert slurs(result) == [(0, 1), (2, 3)]
    assert [place for place, event in enumerate(events) if event.notes[0].tie] == [5]


def test_lines_that_restate_nothing_keep_the_key():
    result = assembled(solo("[M:C]f8 |", "G"), "V:1\nf8 |$\n%%score 1\n")
    assert (pitches(result.score), result.doubts) == ("F#5 F#5", [])


@pytest.mark.parametrize(
    ("bar", "metre"),
    [
        ("cde c2 e", Metre("6", 8)),
        ("c3 e3", Metre("6", 8)),
        ("cd e2 cd", Metre("3", 4)),
        ("c3 d e2", Metre("3", 4)),
        ("cde cde c3 c3", Metre("12", 8)),
        ("c4 d4 e4", Metre("3", 2)),
        ("c6 d4 e2", Metre("6", 4)),
        ("cde cde c3", Metre("9", 8)),
        ("c2 d2", Metre("2", 4)),
    ],
)
def test_a_page_without_a_metre_gets_the_one_that_it_is_beamed_in(bar, metre):
    assert stated(assembled(solo(f"{bar} | c | {bar} |")), "metre") == {0: metre}


@pytest.mark.parametrize(
    ("first", "second", "metres"),
    [
        ("[M:3/4]", "[M:2/4]", {0: "3"}),
        ("[M:3/4]", "[M:3/4]", {0: "3"}),
        ("[M:5/4]", "", {0: "3"}),
    ],
)
def test_bars_outvote_a_misread_metre(first, second, metres):
    bars = "c2 d2 e2 |" * 4
    found = stated(assembled(solo(first + bars), solo(second + bars)), "metre")
    assert {bar: metre.beats for bar, metre in found.items()} == metres


def test_changes_of_metre_that_were_read_or_missed():
    result = assembled(solo("[M:3/4]c6 | [M:2/4]c4 | [M:3/4]c6 | c6 ||"), solo("c4 |" * 5))
    assert {bar: metre.beats for bar, metre in stated(result, "metre").items()} == {
        0: "3",
        1: "2",
        2: "3",
        4: "2",
    }
    assert list(reasons(result)) == [(4, 0)]


def test_triplets_without_their_number():
    result = assembled(piano("[M:2/4]cde !p!zde |" + "cde cde |" * 5, "[M:2/4]" + "C4 |" * 6))
    first = result.score.staves[0].measures[0]
    assert [3 * event.onset / EIGHTH for event in first.events()] == [0, 2, 4, 6, 8, 10]
    assert (first.marks[0].onset, first.length, result.doubts) == (2 * EIGHTH, 4 * EIGHTH, [])


def test_bars_that_do_not_add_up_are_named_but_upbeats_are_not():
    result = assembled(
        piano("[M:2/4]c | c4 | cdefgab c8 | c3 | c4 | c3 :|", "[M:2/4]C | C4 | C4 | C4 | X | C3 :|")
    )
    assert reasons(result) == {
        (2, 0): ["the bar is too long for its metre"],
        (3, 0): ["the bar is too short for its metre"],
        (4, 1): ["nothing was read in this bar"],
    }
    assert result.remarks == ["check 3 of 6 bars against the page: 2, 3, 4"]


@pytest.mark.parametrize(
    ("metre", "read", "mended"),
    [
        ("6/8", "G2 edc", "G3 edc"),
        ("2/4", "c d/ e2", "c3/2 d/ e2"),
        ("2/4", "c3 de", "c2 de"),
        ("3/4", "d/e/f/ g/f/e/d/ c/d/e/f/", "d/e/f/ x/ g/f/e/d/ c/d/e/f/"),
        ("2/4", "z/ cd ef", "cd ef"),
        ("2/4", "(3c/d/e/f/ (3g/f/e/d/", "c/d/e/f/ g/f/e/d/"),
        ("2/4", "c4 de", "c2 de"),
        ("2/4", "cd e", "cd e2"),
    ],
)
def test_the_beams_show_where_a_bar_was_misread(metre, read, mended):
    def second_bar(music):
        result = assembled(piano(f"[M:{metre}]Z | {music} | Z |", f"[M:{metre}]Z | Z | Z |"))
        events = result.score.staves[0].measures[1].events()
        return [(e.onset, e.duration, e.value, e.dots, e.tuplets) for e in events], list(reasons(result))

    assert second_bar(read) == (second_bar(mended)[0], [(1, 0)])


def test_imagined_triplets_do_not_decide_the_metre():
    result = assembled(piano("cde c3 |" * 3, "(3CDE (3CDE |" * 3), piano("(3cde (3cde |", "CDE C3 |"))
    assert (stated(result, "metre"), "(3" in body(result.score)) == ({0: Metre("6", 8)}, False)


@pytest.mark.parametrize(
    "lower", ["C4 | D4 | D4 | E4 :|", "C4 | F | D4 | E4 :|", "C4 | D4 | E4 | F4 | G4 :|"]
)
def test_a_bar_that_the_ink_does_not_show_is_left_out(lower):
    score = assembled(piano("c4 | d4 | e4 |", lower), inked=3).score
    assert (score.bar_count, pitches(score, 1), score.staves[1].measures[2].barline) == (
        3,
        "C4 D4 E4",
        "repeat",
    )


def test_staves_that_were_not_read_cost_the_others_no_bars():
    assert assembled(join_staves("", [staff("c4 | d4 |"), "", ""]), inked=7).score.bar_count == 2


@pytest.mark.parametrize(
    ("music", "lines"),
    [
        ("c4 d4!8va)! | c8 |", []),
        ("!8va(!C8 | C8 |", []),
        ("!8va(!a8 | a8 |", [(0, 0, "8va")]),
        ("!8va(!C8 | !8va)!C8 |", [(0, 0, "8va"), (1, 8, "8va")]),
        ("!<(!c4 !f!d4 | c8 |", [(0, 0, "crescendo"), (0, 4, "crescendo")]),
        ("c4 !>)!d4 | c8 |", []),
    ],
)
def test_lines_with_one_end(music, lines):
    marks = stated(assembled(solo(music)), "marks")
    found = [(bar, m.onset // EIGHTH, m.text) for bar in marks for m in marks[bar] if "line" in m.kind]
    assert found == lines


def test_staves_agree_on_barlines():
    parts = ["c8 :| c8 || c8 |", "c8 :| c8 | c8 |", "c8 | c8 | c8 |", "c8 || c8 | c8 |"]
    result = assembled(join_staves("", [staff(part) for part in parts]))
    for own in result.score.staves:
        assert [measure.barline for measure in own.measures] == ["repeat", "regular", "regular"]


@pytest.mark.parametrize(
    "shares",
    [
        [("1 |", "1"), ("{ 1 |", "1 }"), ("{ 1 |", "1 }")],
        [("{ 1 } |", "1"), ("[ 1 |", "1 ]"), ("{ 1", "1 }"), ("{ 1 |", "1 }")],
        [("1 |", "1"), ("1 |", "1 }")],
        [("[ 1 |", "1 ]")],
    ],
)
def test_a_misread_brace_does_not_split_the_piano(shares):
    score = assembled(*(piano("c8 |", "C8 |", shares=own) for own in shares)).score
    assert (score.groups, score.instruments()) == ([Group("brace", 0, 1)], [range(2)])


def test_a_braced_quartet_is_four_players():
    shares = ["{ 1 |", "1 |", "1 |", "1 }"]
    score = assembled(join_staves("", [staff("c8 |", share=share) for share in shares])).score
    assert (score.groups, len(score.instruments())) == ([Group("bracket", 0, 3)], 4)


def test_names():
    def names(*systems):
        score = assembled(*(piano("[M:C]c8 |", "[M:C]C8 |", names=own) for own in systems)).score
        return [(staff.name, staff.short_name) for staff in score.staves], len(score.instruments())

    blank = ("", "")
    assert names(("", "Piano"), ("12", "o"), blank, blank) == ([("Piano", ""), blank], 1)
    assert names(("Piano", ""), ("Pna.", ""), ("Pno.", ""), ("Pno.", "")) == ([("Piano", "Pno."), blank], 1)
    assert names(("Violin", "Cello")) == ([("Violin", ""), ("Cello", "")], 2)


@pytest.mark.parametrize("shares", [("{ 1 |", "1 }"), ("1 |", "1")])
def test_a_voice_that_enters_later_is_a_part_of_its_own(shares):
    hands = [staff("c8 |", share="{ 1 |"), staff("C8 |", clef="bass", share="1 }")]
    score = assembled(piano("c8 |", "C8 |", shares=shares), join_staves("", [staff("a8 |"), *hands])).score
    assert [pitches(score, index) for index in range(3)] == ["A5", "C5 C5", "C4 C4"]
    assert score.instruments() == [range(1), range(1, 3)]


@pytest.mark.parametrize(
    ("systems", "expected"),
    [
        (["c4 (d4 |", "e4) f4 |"], [(1, 2)]),
        (["c4 (d4 |", "e4 f4 |"], []),
        (["c4 d4 |", "e4 f4) |"], []),
        (["c4 d4- |", "e4 f4 |"], [(1, 2)]),
        (["c4 (d4 |", "e8 |", "f8) |"], [(1, 3)]),
        (["(c2 d2 (e2 f2) | c8 |", "(c8 | d8) |", "c8 | d8) |"], [(2, 3), (5, 6)]),
        (["[M:C]c4 (d4 |]", "[M:C]e4) f4 |"], []),
    ],
)
def test_slurs_over_breaks_and_with_an_end_missed(systems, expected):
    assert slurs(assembled(*map(solo, systems))) == expected


def test_a_tie_carries_its_pitch_over_a_break_but_not_into_the_next_piece():
    result = assembled(solo("[M:C]^c8- |"), solo("c4- ^d4- |]"), solo("[M:C]d8 |"))
    assert (pitches(result.score), body(result.score).count("-")) == ("C#5 C#5 D#5 D5", 1)


def test_no_tie_joins_two_pitches():
    result = assembled(solo("[M:C]^c4- =c4- | c4 [Ge]4- |"), solo("[G_e]8 |"))
    ties = [(tie.start.step, tie.start.alter, tie.stop.alter) for tie in find_ties(result.score)]
    assert (pitches(result.score).split()[:3], ties) == (["C#5", "C5", "C5"], [(35, 0, 0), (32, 0, 0)])


def test_what_is_no_heading():
    def heading(music):
        score = assembled(solo(music, heading="T:12\nT:Air\nT:Allegro.\nC:Trad.\n")).score
        return score.titles + score.composers

    assert (heading('[M:C]"^Allegro"c8 |'), heading("c8 |")) == (["Air", "Trad."], [])


def test_confidences_follow_their_bars():
    hands = [staff("Z2 | c8 |", share="{ 1 |"), staff("Z2 | C8 |", clef="bass", share="1 }")]
    result = assembled(
        join_staves("", hands),
        join_staves("", [staff("a8 |"), *(hand.replace("Z2 | ", "") for hand in hands)]),
        confidences=[[[0.9, 0.9, 0.001], [0.8, 0.8, 0.7]], [[0.0001], [0.6], [0.99]]],
    )
    assert result.confidences[0][:3] == [1, 1, 1]
    assert [doubt[:2] for doubt in result.doubts] == [(2, 1), (3, 0)]
    assert (
        result.confidences[0][3]
        < result.confidences[1][2]
        < result.confidences[1][3]
        < result.confidences[2][3]
    )


def test_remarks_stay_few():
    result = assembled(*[solo("[M:C]c8 | c7 k | (c9 | c8 |]"), solo("[M:C]c8 |"), ""] * 100)
    assert len(result.remarks) < 10
    assert (
        "the systems from bars 42, 48, 54, 60, 66, 72 and 88 more are marked [not read] too" in result.remarks
    )


def test_nothing_readable_still_gives_marked_bars():
    result = assembled("", "")
    assert (body(result.score).count("[not read]"), result.confidences) == (2, [[0, 0]])


def test_music_past_the_limit_of_a_score_goes_on_in_another(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_BARS", 5)
    scores = pieces.split_scores(read_systems([solo("c8 | d8 |")] * 5), at_pieces=False)
    assert [len(own) for own in scores] == [2, 2, 1]


def misread(seed):
    rng = random.Random(seed)
    score = random_score(seed)
    labels = [label_system(excerpt(score, bars)) for bars in score.systems()]
    systems = [
        join_staves(label.heading, [damaged(own, rng) for own in label.staves if rng.random() > 0.05])
        for label in labels
    ]
    return assembled(*systems)


def test_whatever_is_read_opens_in_musescore(tmp_path):
    results = [misread(seed) for seed in range(100)]
    for result in results:
        assert [bar for system in result.systems for bar in system.bars] == list(
            range(result.score.bar_count)
        )
        assert {len(own) for own in result.confidences} == {result.score.bar_count}
    assert musescore_complaints([write_musicxml(result.score) for result in results], tmp_path) == {}


def test_an_octave_line_with_one_end_is_shown_as_a_doubt():
    result = assembled(solo("[M:C]!8va(!a8 | a8 |"))
    assert reasons(result) == {(0, 0): ["an octave line may start here, but its end was not read"]}
