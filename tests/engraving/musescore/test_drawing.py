"""What MuseScore draws, checked by the audit and by its symbols."""

from random import Random

import pytest

from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.engraving.drawing import SymbolKind
from rastrum.engraving.smufl import ORNAMENT_GLYPHS
from rastrum.engraving.style import Style
from rastrum.notation.model import NOTEHEADS, Clef, Mark, MarkKind, Metre, Score
from rastrum.notation.ornaments import ORNAMENTS
from tests.engraving.pieces import SONG, printed
from tests.engraving.samples import ONE_OF_EACH, drawn, tune


def assert_exact(*scores, **style):
    results = list(engrave_rows([RowJob(score, Style(**style)) for score in scores], RowParams()))
    assert [reject for result in results for reject in result.rejects] == []
    assert all(result.rows for result in results)
    return [row for result in results for row in result.rows]


def names(rows, kind):
    return [symbol["name"] for row in rows for symbol in row["symbols"] if symbol["kind"] == kind]


def events(score):
    return [event for measure in score.staves[0].measures for event in measure.events()]


def test_each_music_font_is_drawn_and_read_back():
    fonts = ("Emmentaler", "Bravura", "Gonville", "MuseJazz")
    pictures = {assert_exact(printed(SONG), music_font=font)[0]["image"]["bytes"] for font in fonts}
    assert len(pictures) == len(fonts)


def test_dynamics_in_a_text_face():
    rows = assert_exact(tune("!ff!C !sfz!D !mp!E2|]"), dynamics_font="FreeSerif")
    assert sorted(names(rows, "dynamic")) == ["ff", "mp", "sfz"]


def test_heavier_lines_leave_more_ink():
    def ink(**style):
        return (255 - drawn(printed(ONE_OF_EACH), **style)[0].rasterise(2)).sum()

    usual = ink()
    for heavier in (
        {"staff_line_width": 0.2},
        {"stem_width": 0.25},
        {"beam_width": 0.7},
        {"slur_width": 0.4},
    ):
        assert ink(**heavier) > usual * 1.001


def test_no_accidental_is_added_or_dropped():
    random = Random(0)

    def bar():
        notes = (random.choice(["", "", "^", "_", "=", "^^"]) + random.choice("CcGg") for _ in range(4))
        line = random.choice(["{} {} {} {}", "{} !8va(!{} {} !8va)!{}", "{}- {} {{{}}}{} z"])
        return line.format(*notes)

    assert_exact(*(tune(" | ".join(bar() for _ in range(12)), key=key) for key in ("C", "E", "Gb")))


def test_a_gap_in_a_voice_stays_empty():
    assert names(assert_exact(tune("x2 c x & C4 | x4 | c/x/c/ x5/2 |]")), "rest") == []


def test_words_are_not_turned_into_jumps():
    rows = assert_exact(tune('"^da capo al fine"C4 | "_fine"D4 |]'))
    assert sorted(names(rows, "text")) == ["da capo al fine", "fine"]


def test_markup_in_a_text_stays_text():
    score = tune("C4|]")
    score.titles = ["<b>Tom & Jerry</b>"]
    score.staves[0].measures[0].marks = [Mark(0, MarkKind.WORDS, "<sym>coda</sym> &amp;", True)]
    assert names(assert_exact(score), "text") == ["<sym>coda</sym> &amp;"]


def test_words_at_the_right_edge_widen_the_page():
    score = tune("C D E F | " * 4 + 'G3 "^sempre molto espressivo e poco a poco più lento"A |]')
    (page,) = drawn(score)
    assert page.width > 600
    image = page.rasterise(2)
    assert image[:, 1200:].min() < 20
    assert image[:, -5:].min() == 255


def test_endless_words_are_rejected_and_not_given_endless_paper():
    score = tune("C4|]")
    score.staves[0].measures[0].marks = [Mark(0, MarkKind.WORDS, "molto " * 500, True)]
    (result,) = engrave_rows([RowJob(score, Style())], RowParams())
    assert [reject.reason for reject in result.rejects] == ["off_page"]


def test_a_value_too_short_to_draw_costs_its_score():
    jobs = [RowJob(tune(bars), Style()) for bars in ("C/128D/128 z |]", "C4|]")]
    short, usual = engrave_rows(jobs, RowParams())
    assert ([reject.reason for reject in short.rejects], len(usual.rows)) == (["engraver_input"], 1)


def test_every_ornament_and_notehead():
    ornate = tune("c4 | " * len(ORNAMENT_GLYPHS))
    for event, name in zip(events(ornate), ORNAMENT_GLYPHS, strict=True):
        event.ornaments = (name,)
    shaped = tune("c | " * (len(NOTEHEADS) - 1))
    for event, head in zip(events(shaped), sorted(NOTEHEADS - {"none"}), strict=True):
        event.notes[0].head = head
    assert set(ORNAMENT_GLYPHS) <= set(ORNAMENTS)
    assert_exact(ornate, shaped)


def test_a_trill_line_with_no_end_is_still_drawn():
    score = tune("c4 | d4 | e4 |]")
    for event in events(score)[:2]:
        event.ornaments = ("trill", "trill(")
    assert names(assert_exact(score), "other").count("ornamentTrill") == 2


def test_labels_say_what_is_drawn_in_place_of_what_cannot_be():
    score = tune("{/d/}c2 .z2 | c4{/d/} |")
    score.staves[0].measures[1].barline = "heavy"
    (row,) = assert_exact(score)
    assert row["abc"] == assert_exact(tune("{/d/}c2 z2 | c4{d/} |]"))[0]["abc"]
    assert row["abc"].count("{/") == 1


def test_every_clef():
    clefs = [Clef("C", line) for line in range(1, 6)] + [Clef("G", 1), Clef("F", 3), Clef("F", 5)]
    clefs += [Clef(sign, line, octave) for sign, line in (("G", 2), ("F", 4)) for octave in (-1, 1)]
    clefs += [Clef("percussion"), Clef("C", 3, -1), Clef("TAB", 5)]
    score = tune("C2 ^F2 | " * len(clefs), key="Bb")
    for measure, clef in zip(score.staves[0].measures, clefs, strict=True):
        measure.clefs = [(0, clef)]
    assert_exact(score)


def test_every_kind_of_metre():
    metres = [
        Metre("4", 4, "common"),
        Metre("4", 2, "cut"),
        Metre("3+2", 8),
        Metre("12", 16),
        Metre(hidden=True),
    ]
    score = tune("C4 | " * len(metres))
    for measure, metre in zip(score.staves[0].measures, metres, strict=True):
        measure.metre = metre
    assert_exact(score)


def test_a_one_line_percussion_staff():
    score = tune("E E z E | E4 |]")
    score.staves[0].lines = 1
    score.staves[0].measures[0].clefs = [(0, Clef("percussion"))]
    (row,) = assert_exact(score)
    _, top, _, bottom = row["staves"][0]["box"]
    assert top == bottom
    assert [s["y"] for s in row["symbols"] if s["kind"] == "notehead"] == [pytest.approx(top, abs=0.1)] * 4


def test_a_multi_bar_rest_is_one_bar_and_other_rests_stay_apart():
    score = tune("C4 | Z12 | D4 | z4 | z4 | E4 |]")
    (system,) = drawn(score)[0].systems
    assert (system.bars, len(system.bar_ends)) == (range(17), 6)
    assert [symbol.name for symbol in system.symbols if symbol.kind is SymbolKind.NUMBER] == ["12"]
    assert_exact(score)


def test_empty_staves_are_left_out_after_the_first_system():
    voices = "V:1\nC4|z4|z4|]\nV:2\nE4|z4|E4|]\nV:3\nz4|G4|z4|]"
    score = tune(voices)
    score.breaks = {1, 2}
    (page,) = drawn(score, hide_empty_staves=True)
    assert [[staff.index for staff in system.staves] for system in page.systems] == [[0, 1, 2], [2], [1]]
    assert_exact(score, hide_empty_staves=True)


def test_a_tall_system_is_drawn_smaller_to_fit():
    staves = [tune("!f!C4 | c'4 |]").staves[0] for _ in range(40)]
    (row,) = assert_exact(Score(staves, titles=["Symphony"]))
    assert len(row["staves"]) == 40


def test_tremolos_tuplets_repeats_and_notes_across_staves():
    score = printed(ONE_OF_EACH)
    score.staves[1].measures[0].voices[0][1].staff_shift = 1
    tremolo = tune("C E G2 |]")
    first, second, _ = events(tremolo)
    first.value = second.value = 2 * first.value
    first.ornaments, second.ornaments = ("trem(",), ("trem3",)
    assert_exact(score, tremolo, tune("|: (3:2:5C (3D/E/F/ G c2 |1 (5C/D/E/F/G/ z3 :|2 C4{de} |]"))
