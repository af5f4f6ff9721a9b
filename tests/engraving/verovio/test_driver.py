import os
import time

import numpy as np
import pytest

from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.engraving.drawing import EngravingError, Job, SymbolKind
from rastrum.engraving.style import Style
from rastrum.engraving.typefaces import is_installed
from rastrum.engraving.verovio import driver, toolkit
from tests.engraving.pieces import SONG, printed

PIANO = "X:1\nM:4/4\nL:1/8\n%%score {1 | 2}\nV:1\nV:2 clef=bass\nK:F\nV:1\n%s\nV:2\n%s\n"
TUNE = "X:1\nM:4/4\nL:1/8\nK:G\n"


def style(**settings):
    return Style(**{"engraver": "verovio", "music_font": "Leipzig", **settings})


def pages(abc, **settings):
    return [page for job in driver.engrave([Job(printed(abc), style(**settings))], 30) for page in job]


def ink(abc, **settings):
    return 255 - pages(abc, **settings)[0].rasterise(2).astype(int)


@pytest.mark.parametrize("font", ["Leipzig", "Bravura", "Leland", "Gonville", "Petaluma"])
def test_boxes_and_symbols_lie_on_the_ink(font):
    (page,) = pages(SONG, music_font=font, page_width=140)
    dark = page.rasterise(4) < 128
    assert [bar for system in page.systems for bar in system.bars] == list(range(8))
    assert [symbol.name for symbol in page.heading] == ["Evening Walk", "Anonymous"]
    for system in page.systems:
        for staff in system.staves:
            x0, y0, x1, y1 = (edge * 4 for edge in staff.box)
            assert y1 - y0 == pytest.approx(16 * staff.space)
            for y in np.linspace(y0, y1, 5):
                assert dark[int(y), int(x0) + 2 : int(x1) - 2].all()
        for kind, name, x, y in system.symbols:
            if kind is SymbolKind.NOTEHEAD and name == "noteheadBlack":
                assert dark[int(y * 4) + 4, int((x + system.staves[0].space / 2) * 4)]
    for system in page.systems:
        x0, y0, x1, y1 = (round(edge * 4) for edge in system.box)
        rows = np.flatnonzero(dark[y0:y1].any(1))
        assert rows[0] < 20
        assert rows[-1] > y1 - y0 - 20
        dark[y0 - 6 : y1 + 6, x0 - 6 : x1 + 6] = False
    assert not dark[round(page.systems[0].box.y0 * 4) :].any()


@pytest.mark.parametrize(
    "abc",
    [
        TUNE + "|: GABc d4 |1 e8 :|2 g8 |]",
        TUNE + "G8 | Z4 | [K:Eb][M:3/4] E2 [K:clef=bass] E,4 | [K:C][M:C|] C,8 |]",
        TUNE + "(3:2:5(3G/A/B/cd e2 (5:4:5GABcd | {/A}G2 {Bc}d2 z.g G>A |]",
        TUNE + "!8va(!g2 a2 b2!8va)! !trill!c2 | !turn!d2 !wedge!e2 !//!f2 !arpeggio![GBd]2 |]",
        TUNE + 'g4 a4- & G2 z2 x2 D2 | "^rit."!dashes(!a8!dashes)! & !segno!!mf!G8 |]',
        PIANO % ("[FAc]4 F2 !trem2!c2 | f8 |]", "!ped!F,,C,F,A, z2!ped-up! C,2 | F,8 |]"),
    ],
)
def test_labels_say_what_is_drawn(abc):
    (result,) = engrave_rows([RowJob(printed(abc + "\n"), style())], RowParams())
    assert result.rejects == []
    assert len(result.rows) == 1


def test_an_arpeggio_stands_upright_before_its_chord():
    (page,) = pages(TUNE + "!arpeggio![c'e'g'c'']8|]\n")
    system = page.systems[0]
    head = min(symbol.x for symbol in system.symbols if symbol.kind is SymbolKind.NOTEHEAD)
    top, space = system.staves[0].box.y0, system.staves[0].space
    beside = page.rasterise(4)[
        int(4 * (top - 5 * space)) : int(4 * (top - 2 * space)), : int(4 * (head - space / 2))
    ]
    assert (beside < 128).any(1).all()


def test_empty_staves_are_left_out_but_an_instrument_stays_whole():
    bars = {1: "c8|" * 2 + "z8|" * 40, 2: "CDEF GABc|" * 42, 3: "z8|" * 42}
    abc = SONG[: SONG.index("V:1\nZ")].replace("3/4", "4/4") + "".join(
        f"V:{n}\n{v}\n" for n, v in bars.items()
    )
    for hide, last in ((True, [1, 2]), (False, [0, 1, 2])):
        systems = [system for page in pages(abc, hide_empty_staves=hide) for system in page.systems]
        assert [[staff.index for staff in system.staves] for system in (systems[0], systems[-1])] == [
            [0, 1, 2],
            last,
        ]


@pytest.mark.parametrize(
    "setting", ["staff_line_width", "stem_width", "beam_width", "slur_width", "text_scale"]
)
def test_heavier_settings_leave_more_ink(setting):
    assert ink(SONG, **{setting: getattr(Style(), setting) * 1.5}).sum() > ink(SONG).sum()


def test_tight_spacing_needs_fewer_systems():
    abc = TUNE + "GABc d2 g2|" * 40 + "\n"
    assert len(pages(abc, spacing=0.6)[0].systems) < len(pages(abc, spacing=1.4)[0].systems)


@pytest.mark.skipif(not is_installed("DejaVu Sans"), reason="the typeface DejaVu Sans is not installed")
@pytest.mark.parametrize("setting", ["text_font", "dynamics_font"])
def test_typefaces_show(setting):
    assert not np.array_equal(ink(SONG, **{setting: "DejaVu Sans"}), ink(SONG))


def faulty_lay_out(mei, options):

    if "Crash" in mei:
        os._exit(1)
    if "Hang" in mei:
        time.sleep(60)
    return toolkit.lay_out(mei, options)


def test_a_crash_or_a_hang_costs_one_score(monkeypatch):
    monkeypatch.setattr(toolkit, "lay_out", faulty_lay_out)
    jobs = [
        Job(printed(SONG.replace("Evening", word)), style()) for word in ("Crash", "Fine", "Hang", "Fine")
    ]
    outcomes = []
    for result in driver.engrave(jobs, 5):
        try:
            outcomes.append(len(list(result)))
        except EngravingError as error:
            outcomes.append(error.reason)
    assert outcomes == ["engraver_crash", 1, "engraver_timeout", 1]


def test_a_page_does_not_depend_on_the_scores_before_it():
    other = Job(
        printed(SONG), style(music_font="Petaluma", spacing=1.5, stem_width=0.2, hide_empty_staves=True)
    )
    *_, (page,) = map(list, driver.engrave([other, Job(printed(SONG), style())], 30))
    assert np.array_equal(255 - page.rasterise(2), ink(SONG))
