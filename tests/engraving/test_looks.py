"""Each look changes the picture as it says, and leaves the label true."""

import numpy as np
import pytest

from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.engraving.style import Style
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml
from tests.engraving.pieces import SONG, printed
from tests.engraving.samples import drawn, tune

BOTH = pytest.mark.parametrize("engraver", ["musescore", "verovio"])
SPACE = 20  # pixels


class Picture:
    """The first system of a tune, measured in staff spaces."""

    def __init__(self, bars, engraver="verovio", score=None, **style):
        page = drawn(score or tune(bars), engraver=engraver, **style)[0]
        self.system = page.systems[0]
        self._space = self.system.staves[0].space
        self.dark = page.rasterise(SPACE / self._space) < 128
        self.top = self.system.staves[0].box.y0 / self._space
        self.bar_ends = [x / self._space for x in self.system.bar_ends]

    def places(self, kind):
        return sorted((s.x / self._space, s.y / self._space) for s in self.system.symbols if s.kind == kind)

    def patch(self, x0, y0, x1, y1):
        return self.dark[round(y0 * SPACE) : round(y1 * SPACE), round(x0 * SPACE) : round(x1 * SPACE)]

    def lowest_ink(self, x):
        """Staff lines are too thin to count."""
        column = self.dark[:, round(x * SPACE)]
        return np.flatnonzero(column[5:] & column[:-5])[-1] / SPACE


def labels(score, **style):
    (result,) = engrave_rows([RowJob(score, Style(**style))], RowParams())
    assert result.rejects == []
    return "".join(row["abc"] for row in result.rows)


@BOTH
def test_beams_run_with_their_notes_or_lie_flat(engraver):
    def fall(**style):
        picture = Picture("b/g/e/c/ z2 |]", engraver, spacing=1.5, **style)
        heads = picture.places("notehead")
        return picture.lowest_ink(heads[-1][0] - 0.1) - picture.lowest_ink(heads[0][0] + 0.3)

    assert abs(fall(flat_beams=True)) < 0.2 < fall() < fall(beam_slant=1) - 0.6


@BOTH
def test_stems_under_a_beam_grow_short(engraver):
    def length(stem_length):
        picture = Picture("B/B/ z z2 |]", engraver, stem_length=stem_length, beam_slant=0.5)
        x, y = picture.places("notehead")[0]
        return picture.lowest_ink(x + 0.5) - y

    assert length(2.8) < length(3.8) - 0.7


@BOTH
def test_small_heads_keep_their_places_and_are_no_cues(engraver):
    def head(**style):
        picture = Picture("A z z2 |]", engraver, **style)
        x, y = picture.places("notehead")[0]
        ink = picture.patch(x - 0.3, y - 0.35, x + 1.6, y + 0.35)
        assert np.nonzero(ink)[1].mean() / SPACE - 0.3 == pytest.approx(0.6, abs=0.2)
        return ink.sum()

    assert head(head_size=0.78) < 0.82 * head()
    assert "cue" not in labels(tune("A B c d |]"), engraver=engraver, head_size=0.78)


def test_two_voices_share_a_head_of_which_one_is_dotted():
    def apart(**style):
        heads = Picture("c3/2 z/ z2 & c z z2 |]", "musescore", **style).places("notehead")
        return heads[1][0] - heads[0][0]

    assert apart(shared_heads=True) < 0.1 < 0.8 < apart()


@BOTH
def test_close_fingerings_stand_before_a_chord(engraver):
    picture = Picture("!1!!3![EB]4 | " * 4, engraver, close_fingerings=True)
    inside = [y for _, y in picture.places("text") if picture.top < y < picture.top + 5]
    assert len(inside) >= 2


@BOTH
def test_a_guitarists_fingerings_stand_before_single_heads(engraver):
    picture = Picture("!1!B4 | " * 4, engraver, close_fingerings=True, left_fingerings=True)
    (x, y), (head, level) = picture.places("text")[-1], picture.places("notehead")[-1]
    assert (-2 < x - head < -0.5, abs(y - level) < 1) == (True, True)


def test_a_segno_is_centred_on_its_barline():
    picture = Picture("c4 | !segno!c4 |]", centred_signs=True)
    x, top = picture.bar_ends[0], picture.top
    assert all(picture.patch(x + side, top - 4, x + side + 0.4, top - 0.3).any() for side in (-0.7, 0.3))


def test_a_lone_whole_note_is_centred_with_its_ledger_line():
    bars = "c d e f | C4 | c d e f |]"
    usual, centred = Picture(bars), Picture(bars, centred_wholes=True)
    x, y = centred.places("notehead")[4]
    assert x > usual.places("notehead")[4][0] + 0.5
    assert centred.patch(x - 0.1, y - 0.1, x + 1.7, y + 0.1).any(0).all()


@pytest.mark.parametrize(
    ("engraver", "look"),
    [
        *(("verovio", {name: 0.8}) for name in ("accidental_size", "clef_size", "slur_height")),
        *(
            ("verovio", {name: 1})
            for name in ("mixed_glyphs", "old_glyphs", "warped_glyphs", "tuplet_arcs", "raised_suffixes")
        ),
        *(("verovio", {"long_rests": form}) for form in ("thin", "rests")),
        *(
            (engraver, look)
            for engraver in ("musescore", "verovio")
            for look in (
                {"dot_size": 0.6},
                {"opening_gaps": 0.9},
                {"grace_size": 0.8},
                {"italic_fingerings": True},
                {"rehearsal_frame": "circle"},
                {"bar_number_frame": "box"},
            )
        ),
    ],
    ids=str,
)
def test_a_look_changes_the_picture_and_not_the_label(engraver, look):
    bars = '[P:A] "Cmaj7"(!2!^c3/2 d/) (3e/f/g/ {a}g | Z3 | [K:clef=bass] z C, D, E, |' + " C,4 |" * 12
    style = {"engraver": engraver, "page_width": 120}
    assert not np.array_equal(Picture(bars, **style).dark, Picture(bars, **style, **look).dark)
    assert labels(tune(bars), **style, **look) == labels(tune(bars), **style)


@pytest.mark.parametrize("nib", [0.12, 0.16, 0.2, 0.25])
def test_a_hand_draws_no_two_heads_alike_and_keeps_them_in_place(nib):
    style = {"handwritten": True, "stem_width": nib, "head_size": 0.7}
    picture = Picture("A A A A | c c c c |]", **style)
    heads = picture.places("notehead")
    assert all(picture.patch(x + 0.4, y - 0.2, x + 0.8, y + 0.2).mean() > 0.5 for x, y in heads)
    assert len({picture.patch(x, y - 3, x + 1.5, y + 3).sum() for x, y in heads}) >= 7
    assert labels(printed(SONG), engraver="verovio", **style)


@BOTH
def test_a_plain_last_barline_is_thin(engraver):
    def width(ending):
        picture = Picture(f"c4 | {ending}", engraver)
        end = picture.bar_ends[-1]
        return picture.patch(end - 1.2, picture.top + 3.4, end + 0.3, picture.top + 3.6).any(0).sum() / SPACE

    assert 0 < width("c4 |") < 0.3 < width("c4 |]")
    assert 0 < width("Z3 |") < 0.3


@pytest.mark.parametrize("line", ["-", "~"])
def test_a_glissando_between_close_notes_shows(line):
    glide = Picture(f"!{line}(!^A, !{line})!=A, z2 |]", spacing=0.6)
    (left, y), (right, _) = glide.places("notehead")
    plain = Picture("^A, =A, z2 |]", spacing=0.6)
    gained = glide.patch(left, y - 1.6, right, y + 1).sum() - plain.patch(left, y - 1.6, right, y + 1).sum()
    assert gained > 0.1 * SPACE**2


@BOTH
def test_beat_slashes_have_no_stems(engraver):
    def stem_ink(head):
        picture = Picture(f"!head-{head}!B z z2 |]", engraver)
        x, y = picture.places("notehead")[0]
        return sum(picture.patch(x - 0.3, y + at, x + 2.3, y + at + 0.3).sum() for at in (-2.5, 2.2))

    assert stem_ink("beat") == 0 < stem_ink("slash")
    label = labels(tune("!head-beat!B !head-beat!B/ z/ z2 |]"), engraver=engraver)
    assert "!head-beat!B2 !head-slash!B " in label


@BOTH
def test_a_bar_repeat_sign_hides_its_notes_and_what_leads_to_them(engraver):
    label = labels(tune('c d (e c- | "G"!bar-repeat!c d) e c | !bar-repeat!Z | c4 |]'), engraver=engraver)
    assert 'c2 d2 e2 c2 | "G"!bar-repeat!Z | !bar-repeat!Z | c8' in label


def test_slashes_and_bar_repeats_come_back_from_musicxml():
    score = tune("c d e f | !bar-repeat!c d e f | !bar-repeat!Z | !head-beat!B !head-slash!B z2 |]")
    xml = write_musicxml(score).decode()
    assert (xml.count('<measure-repeat type="start">'), xml.count("<stem>none</stem>")) == (1, 1)
    # MusicXML holds the repeated notes under the sign.
    first, repeat, _, slashes = score.staves[0].measures
    assert read_musicxml(xml.encode()).score.staves[0].measures == [first, repeat, repeat, slashes]


@pytest.mark.parametrize(("stems", "head"), [("no", "beat"), ("yes", "slash")])
def test_musicxml_slash_notation_gives_its_notes_their_heads(stems, head):
    xml = write_musicxml(tune("B4 | B4 | B4 |]")).decode()
    for bar, kind in ((2, "start"), (3, "stop")):
        style = f'<measure-style><slash type="{kind}" use-stems="{stems}"/></measure-style>'
        xml = xml.replace(
            f'<measure number="{bar}">', f'<measure number="{bar}"><attributes>{style}</attributes>'
        )
    measures = read_musicxml(xml.encode()).score.staves[0].measures
    assert [measure.voices[0][0].notes[0].head for measure in measures] == ["", head, ""]


@BOTH
@pytest.mark.parametrize(
    ("bars", "look"), [("c8 :|", {"heavy_barline_width": 0.9}), ("!///!B4 !///!B4 |]", {"tremolo_size": 1.5})]
)
def test_heavy_barlines_and_tremolo_strokes_grow(engraver, bars, look):
    more_ink = Picture(bars, engraver, **look).dark.sum() - Picture(bars, engraver).dark.sum()
    assert 0.8 < more_ink / SPACE**2 < 6


def test_a_late_clef_follows_the_usual_one_and_the_label_names_only_the_clef_of_the_notes():
    both_in_treble = (
        "X:1\nM:4/4\nL:1/4\n%%score {1 | 2}\nK:G\nV:1\ngabg | d4 |]\nV:2\nGABG | [K:clef=bass]D,4 |]\n"
    )

    def clefs(late):
        picture = Picture("", score=printed(both_in_treble), late_clefs=late)
        return [x < picture.bar_ends[0] for x, _ in picture.places("clef")]

    assert (clefs(False), clefs(True)) == ([True] * 3, [True] * 3 + [False])
    early, late = (labels(printed(both_in_treble), engraver="verovio", late_clefs=it) for it in (False, True))
    assert early == late


def test_cut_glyphs_differ_from_one_style_to_the_next_and_keep_their_places():
    bars = "=A ^A _A2 |]"
    inks = set()
    for spacing in (1.01, 1.02, 1.03):
        usual, cut = (Picture(bars, spacing=spacing, cut_glyphs=share) for share in (0, 1))
        for x, y in cut.places("accidental") + cut.places("notehead"):
            before, after = (own.patch(x - 0.3, y - 0.4, x + 1.3, y + 0.4) for own in (usual, cut))
            assert 0.25 < (before & after).sum() / (before | after).sum() < 1
            inks.add(after.tobytes())
    assert len(inks) == 18
    assert labels(printed(SONG), engraver="verovio", cut_glyphs=1, stray_glyphs=0.2) == labels(
        printed(SONG), engraver="verovio"
    )


def test_heads_stray_up_and_down_by_no_more_than_the_style_allows():
    def heights(stray):
        picture = Picture("gggg | gggg |]", stray_glyphs=stray)
        rows = [
            np.nonzero(picture.patch(x + 0.4, y - 1, x + 0.8, y + 0.4))[0]
            for x, y in picture.places("notehead")
        ]
        return np.array([own.min() for own in rows]) / SPACE

    assert np.ptp(heights(0)) < 0.06
    assert 0.1 < np.ptp(heights(0.15)) < 0.36


@pytest.mark.parametrize("treble_bars", ["cdef", "Z4"])
def test_a_late_clef_that_opens_a_later_system_is_labelled_without_the_old_one(treble_bars):
    score = tune(f"[K:clef=treble]{treble_bars} | [K:clef=bass]D,E,F,G, |" * 8, key="D")
    style = Style(engraver="verovio", late_clefs=True, page_width=80)
    (result,) = engrave_rows([RowJob(score, style)], RowParams())
    assert result.rejects == []
    unlabelled = [
        sum(symbol["kind"] == "clef" for symbol in row["symbols"]) - (1 + row["abc"].count("clef="))
        for row in result.rows
    ]
    assert (unlabelled[0], set(unlabelled[1:])) == (0, {1})


@pytest.mark.parametrize("late", [False, True])
def test_a_clef_after_an_opening_long_rest_is_not_taken_for_a_late_one(late):
    score = tune("[K:clef=treble]Z4 | [K:clef=bass]D,E,F,G, | [K:clef=alto]DEFG |" * 6, key="D")
    assert labels(score, engraver="verovio", late_clefs=late, page_width=80).count("Z4") == 6


def test_over_chord_symbols_a_tempo_word_and_its_metronome_mark_do_not_overprint():
    score = printed('X:1\nM:4/4\nL:1/4\nQ:"Vivo" 1/4=84\nK:C\ncdef | "G"g4 |]\n')
    (_, one), (_, other) = Picture("", score=score).places("text")
    assert abs(one - other) > 1.5
