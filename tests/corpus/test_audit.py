"""The audit passes true labels, and names each kind of planted error."""

from dataclasses import replace
from random import Random

import pytest

from rastrum.corpus.audit.evidence import MismatchError
from rastrum.corpus.audit.system import check_label, check_placing
from rastrum.notation.labels import label_system, read_systems
from rastrum.notation.slicing import excerpt
from tests.engraving.pieces import printed
from tests.engraving.samples import ONE_OF_EACH, drawn, tune


@pytest.fixture(scope="module", params=["musescore", "verovio"])
def engraver(request):
    return request.param


@pytest.fixture(scope="module")
def page(engraver):
    (page,) = drawn(printed(ONE_OF_EACH), engraver=engraver)
    return page


def label_of(score, bars=None):
    return read_systems([label_system(excerpt(score, bars or range(score.bar_count))).text]).score


def reason(label, page, index=0):
    try:
        check_label(label, page, index)
    except MismatchError as mismatch:
        return mismatch.reason
    return None


def test_the_true_label_passes(page):
    assert reason(label_of(printed(ONE_OF_EACH)), page) is None


PLANTED = [
    ("noteheads", "A2 d2 z2", "A2 e2 z2"),
    ("noteheads", "A2 d2 z2", "d2 A2 z2"),
    ("noteheads", "A2 d2 z2", "A2 d'2 z2"),
    ("noteheads", "[Bg]2", "g2"),
    ("noteheads", "[Bg]2", "[Bdg]2"),
    ("noteheads", "E,4 {A,}G,2", "E,2 {A,}G,4"),
    ("noteheads", "{A,}", ""),
    ("rests", "d2 z2", "d2 z z"),
    ("rests", "d2 z2", "d2 x2"),
    ("clefs", "clef=bass", "clef=tenor"),
    ("clefs", "[K:clef=treble] ", ""),
    ("accidentals", "_B", "^B"),
    ("accidentals", "_B", "B"),
    ("accidentals", "=c2", "c2"),
    ("accidentals", "A2 d2", "A2 =d2"),
    ("accidentals", "A_BA", "_ABA"),
    ("accidentals", "K:D", "K:A"),
    ("metres", "M:3/4", "M:6/8"),
    ("dots", "G3 A", "G2 x A"),
    ("flags", "df .a2", "d f .a2"),
    ("beams", "df .a2", "d/f/ x .a2"),
    ("slurs_and_ties", "e2- e2", "e2 e2"),
    ("slurs_and_ties", "df .a2", "(df) .a2"),
    ("hairpins", "!<(!e2- e2 !<)!", "!>(!e2- e2 !>)!"),
    ("hairpins", "D,2 A,2 F,2", "!<(!D,2 A,2 !<)!F,2"),
    ("dynamics", "!p!", "!pp!"),
    ("dynamics", "!f!", ""),
    ("text", "dolce", "dolente"),
    ("text", '"^dolce"', ""),
    ("text", "Oboe", "Flute"),
    ("chord_symbols", '"Em7"', '"Em"'),
    ("chord_symbols", '"D"', '"D/F#"'),
    ("ornaments", ".a2", "a2"),
    ("ornaments", "!trill!", "!turn!"),
    ("ornaments", "!fermata!", ""),
    ("heading", "Little", "Large"),
    ("heading", "C:Anonymous\n", ""),
]


@pytest.mark.parametrize(("expected", "right", "wrong"), PLANTED)
def test_a_planted_error_is_named(page, expected, right, wrong):
    assert right in ONE_OF_EACH
    assert reason(label_of(printed(ONE_OF_EACH.replace(right, wrong))), page) == expected


def test_a_wrong_number_of_bars_or_staves(page):
    score = printed(ONE_OF_EACH)
    assert reason(label_of(score, range(2)), page) == "bars"
    assert reason(label_of(excerpt(score, range(3), [1, 2])), page) == "staves"


def test_an_unnumbered_triplet_is_not_a_numbered_one(page):
    label = label_of(printed(ONE_OF_EACH))
    (event,) = (event for event in label.staves[0].measures[2].events() if event.tuplets)
    event.tuplets = (event.tuplets[0]._replace(numbered=False),)
    assert reason(label, page) == "numbers"


def test_every_note_moved_by_a_step_is_caught(page):
    label = label_of(printed(ONE_OF_EACH))
    random = Random(0)
    notes = [n for staff in label.staves for m in staff.measures for e in m.events() for n in e.notes]
    assert len(notes) > 25
    for note in notes:
        step = random.choice((-1, 1))
        note.step += step
        assert reason(label, page) == "noteheads"
        note.step -= step


def test_signatures_that_announce_the_next_system_are_no_error(engraver):
    score = tune("[K:A clef=treble][M:4/4] C D E F | [K:Eb clef=bass][M:3/4] C, D, E, | " * 6)
    (page,) = drawn(score, engraver=engraver)
    first = page.systems[0]
    assert sum(symbol.kind == "metre" for symbol in first.symbols) == 2 * len(first.bars) + 2
    assert {reason(label_of(score, system.bars), page, n) for n, system in enumerate(page.systems)} == {None}


def test_a_system_must_be_whole_and_alone():
    score = tune("C4 | D4 |]")
    score.breaks = {1}
    (page,) = drawn(score)
    first, second = page.systems
    check_placing(page, 0)
    for expected, box in [
        ("off_page", first.box._replace(x1=page.width + 1)),
        ("off_page", first.box._replace(y0=-1)),
        ("overlap", first.box._replace(y1=second.staves[0].box.y0 + 1)),
    ]:
        with pytest.raises(MismatchError) as caught:
            check_placing(replace(page, systems=[replace(first, box=box), second]), 0)
        assert caught.value.reason == expected


@pytest.mark.parametrize(
    ("expected", "engraved", "labelled"),
    [
        ("repeats", "C4 :| D4 |]", "C4 | D4 |]"),
        ("repeats", "C4 :| D4 |]", "C4 :: D4 |]"),
        ("wavy_lines", "[CEG]4 |]", "!arpeggio![CEG]4 |]"),
        ("wavy_lines", "!arpeggio![CEG]4 |]", "[CEG]4 |]"),
        ("wavy_lines", "C2 c2 |]", "!~(!C2 !~)!c2 |]"),
        ("accidentals", "^C4 |]", "!cautionary!^C4 |]"),
    ],
)
def test_a_sign_that_only_one_side_has(engraver, expected, engraved, labelled):
    for bars, verdict in ((labelled, None), (engraved, expected)):
        (page,) = drawn(tune(bars), engraver=engraver)
        assert reason(label_of(tune(labelled)), page) == verdict


def test_an_invisible_barline_is_not_accepted(engraver):
    score = tune("C4 | D4 |]")
    score.staves[0].measures[0].barline = "none"
    (page,) = drawn(score, engraver=engraver)
    assert reason(label_of(score), page) == "invisible"
