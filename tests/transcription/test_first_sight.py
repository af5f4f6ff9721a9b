"""What a reading gets from its page beyond the label: the sides of marks, jumps, the paper and instruments."""

import numpy as np
import pytest
from click.testing import CliRunner

import rastrum
from rastrum.cli.main import main
from rastrum.engraving.drawing import Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.imaging.frames import Frame
from rastrum.layout.detector import Detector
from rastrum.layout.model import PageLayout, StaffRegion, SystemRegion
from rastrum.layout.straightening import SystemPicture
from rastrum.lettering.letterer import DraftSystem
from rastrum.lettering.surroundings import Surroundings
from rastrum.notation.model import MarkKind, Score
from rastrum.notation.playback.order import playing_order
from rastrum.notation.printed import make_printed
from rastrum.transcription.paper import join_pages, measure_paper
from rastrum.transcription.signs import read_signs
from rastrum.transcription.transcriber import Transcriber
from tests.notation.checks import tune
from tests.transcription.scripted import Scripted, assembled, solo

LYRICS = "w:pa fa pa fa of up pa fa pa fa up of\n"
DUET = (
    "V:1\n!p!c2 d2 !<(!e2 f2|g4!<)! !f!e4|!segno!!mf!c2 !>(!d2 e2 f2!>)!|[P:B]c8|!coda!c8|]\n"
    f"{LYRICS}V:2\n!p!G2 A2 !<(!B2 c2|d4!<)! !f!B4|!mf!G2 !>(!A2 B2 c2!>)!|G8|G8|]"
)
SIDED = (MarkKind.DYNAMIC, MarkKind.LINE_START)


def marks(score, kinds):
    return [
        (index, bar, mark)
        for index, staff in enumerate(score.staves)
        for bar, measure in enumerate(staff.measures)
        for mark in measure.marks
        if mark.kind in kinds
    ]


def pictured(score, style):
    """The first system of the score, and its barlines, at 10 pixels a staff space."""
    ((page, *_),) = map(list, engrave([Job(score, style)]))
    system = page.systems[0]
    zoom = 10 / system.staves[0].space
    staves = [tuple(zoom * edge for edge in staff.box) for staff in system.staves]
    return SystemPicture(page.rasterise(zoom), staves), [zoom * x for x in system.bar_ends]


@pytest.mark.parametrize(
    ("sides", "engraver", "font"),
    [
        ((True, True), "verovio", "Leipzig"),
        ((False, False), "verovio", "Petaluma"),
        ((True, False), "musescore", "Emmentaler"),
        ((False, True), "verovio", "Bravura"),
    ],
)
def test_marks_get_their_side_and_missing_signs_are_found(sides, engraver, font):
    printed, read = tune(DUET), tune(DUET.replace("!segno!", "").replace(LYRICS, ""))
    make_printed(printed)
    for index, _, mark in marks(printed, SIDED):
        mark.above = sides[index]
    picture, barlines = pictured(printed, Style(engraver=engraver, music_font=font, page_height=100))
    read_signs(DraftSystem(read, Surroundings(picture), barlines, False))
    assert [mark.above for *_, mark in marks(read, SIDED)] == [sides[0]] * 5 + [sides[1]] * 5
    assert [(bar, mark.text) for _, bar, mark in marks(read, [MarkKind.SIGN])] == [(2, "segno"), (4, "coda")]


@pytest.mark.parametrize(
    ("music", "order", "remark"),
    [
        ('[M:C]c8 | d8 || "_Fine"e8 | f8 "_D.C."|]', "012301", ""),
        ('[M:C]c8 "_Fine"|| d8 | e4 "_D.C. al Fine"e4 | f8 |]', "01230", ""),
        ('[M:C]c2 | d8 | e8 "_D.S."|]', "012", "the jump in bar 2: no segno was read"),
        ('[M:C]c8 | d8 "_D.C. al Fine"|]', "0101", "the jump in bar 2: its Fine or coda sign was not read"),
    ],
)
def test_jumps_are_made_at_their_double_bar_or_remarked_on(music, order, remark):
    result = assembled(solo(music))
    assert "".join(map(str, playing_order(result.score))) == order
    assert [line[: len(remark)] for line in result.remarks if "jump" in line] == [remark] * bool(remark)


def paper(size, lefts):
    """Pages of this size in tenths of a millimetre, each with two systems of two staves, 180 mm wide."""

    def system(x, y):
        staves = [StaffRegion(np.array([[x, level], [x + 1800, level]]), 15, 1) for level in (y, y + 150)]
        return SystemRegion((x, y - 50, x + 1800, y + 200), staves, 1)

    layout = PageLayout(Frame(size, 0, 1), [system(x, y) for x in lefts for y in (100, 490)], [], 1)
    systems = [(Score(), range(2 * number, 2 * number + 2)) for number in range(len(layout.systems))]
    for position, (own, _) in enumerate(systems):
        measure_paper(own, layout, position)
    join_pages(score := Score(), systems)
    return score.page_format, score.page_breaks


def test_the_paper_is_measured():
    assert paper((2100, 2970), [200]) == (pytest.approx((210, 297, 1.5, 20, 10, 10, 10, 6, 12)), set())
    assert paper((2159, 2794), [200])[0][:2] == (215.9, 279.4)
    assert paper((4200, 2970), [200, 2300]) == (pytest.approx(paper((2100, 2970), [200])[0]), {4})
    assert paper((2100, 800), [200]) == (None, set())


def test_instruments_name_the_parts_that_have_no_name(air):
    transcriber = Transcriber(Scripted(solo("c8 | d8 |")), Detector())
    (staff,) = rastrum.transcribe(
        air / "page 1.png", instruments="Horn in F", transcriber=transcriber
    ).score.staves
    assert (staff.name, staff.program, staff.transposition) == ("Horn in F", 61, -7)


def test_an_unknown_instrument_is_refused_before_any_page_is_opened(tmp_path):
    arguments = ["transcribe", "none.png", "-o", str(tmp_path / "a.mid"), "--instruments", "Flute, Kazoo"]
    result = CliRunner().invoke(main, arguments)
    assert (result.exit_code, result.stderr.split(":")[1]) == (
        1,
        " 'Kazoo' is no instrument that Rastrum knows",
    )
