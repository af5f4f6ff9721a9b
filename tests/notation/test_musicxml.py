"""MusicXML as programs write it, and as we write it."""

import io
import zipfile

import pytest
from lxml import etree

from rastrum.errors import RastrumError
from rastrum.notation.musicxml.document import pack_mxl
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.printed import make_printed
from tests.notation.checks import body, pitches, tune

OPENING = (
    "<attributes><divisions>12</divisions><time><beats>2</beats><beat-type>4</beat-type></time></attributes>"
)
TRIPLET = (
    "<time-modification><actual-notes>3</actual-notes><normal-notes>2</normal-notes></time-modification>"
)


def note(pitch, duration=12, kind="quarter", more="", alter=0, attributes=""):
    head = (
        f"<pitch><step>{pitch[0]}</step><alter>{alter}</alter><octave>{pitch[1]}</octave></pitch>"
        if pitch
        else "<rest/>"
    )
    return f"<note {attributes}>{head}<duration>{duration}</duration><type>{kind}</type>{more}</note>"


def direction(content, more=""):
    return f'<direction placement="below"><direction-type>{content}</direction-type>{more}</direction>'


def move(way, duration):
    return f"<{way}><duration>{duration}</duration></{way}>"


def document(*measures):
    bars = "".join(
        f'<measure number="{n}">{OPENING * (n == 1)}{bar}</measure>' for n, bar in enumerate(measures, 1)
    )
    return (
        '<score-partwise><work><work-title>Étude</work-title></work><part-list><score-part id="P1"><part-name/>'
        f'</score-part></part-list><part id="P1">{bars}</part></score-partwise>'
    )


def read(*measures):
    return read_musicxml(document(*measures).encode()).score


HALF = note("C5", 24, "half")


@pytest.mark.parametrize(
    ("measure", "abc"),
    [
        (note("F4", alter=1) + note("F4"), "^F2 =F2 |"),
        (
            note("F4", more='<accidental parentheses="yes">natural</accidental>') + note(""),
            "!cautionary!=F2 z2 |",
        ),
        (note("C5", 4, "eighth", TRIPLET) * 6, "(3!unnumbered!c c c (3!unnumbered!c c c |"),
        (note("C5", 4, "eighth") * 3 + note("C5"), "(3!unnumbered!c c c c2 |"),
        (move("forward", 4) + note("C5", 4, "eighth", TRIPLET) * 2 + note("C5"), "(3!unnumbered!x c c c2 |"),
        (note("C5", 11) + note("D5", 13), "c2 d2 |"),
        (note("", 24, "whole"), "Z |"),
        (
            direction("<words>poco </words><words>rit.\n</words><words>(long)</words>") + HALF,
            '"_poco rit.""_(long)"c4 |',
        ),
        (direction("<dynamics><p/></dynamics>", "<offset>6</offset>") + HALF, "[I:delay 1]!p!c4 |"),
        (
            direction('<octave-shift type="down"/>')
            + note("C6")
            + direction('<octave-shift type="stop"/>')
            + note("C5"),
            "!8va(!!8va)!c2 c2 |",
        ),
        (direction('<wedge type="stop"/>') + direction('<wedge type="crescendo"/>') + HALF, "c4 |"),
        (
            "<attributes><clef><sign>G</sign><clef-octave-change>-1</clef-octave-change></clef></attributes>"
            + note("C4", 24, "half"),
            "c4 |",
        ),
        (
            '<harmony><root><root-step>C</root-step></root><kind text="△7">other</kind></harmony>' + HALF,
            '"Cmaj7"c4 |',
        ),
    ],
)
def test_what_a_bar_means(measure, abc):
    assert body(read(measure)) == abc


def test_the_upper_voice_comes_first_whatever_its_number():
    def voices(upper, lower):
        high, low = f"<voice>{upper}</voice><stem>up</stem>", f"<voice>{lower}</voice><stem>down</stem>"
        return body(read(note("C4", 24, "half", low) + move("backup", 24) + note("G5", 24, "half", high)))

    assert voices(1, 2) == voices(4, 3) == "g4 | V:2 C4 |"


def test_a_voice_belongs_to_the_staff_that_shows_most_of_it():
    eighths = "".join(
        note(pitch, 6, "eighth", f"<staff>{staff}</staff>")
        for pitch, staff in zip(["G4", "C3", "E3", "G3"], "1222", strict=True)
    )
    assert (
        body(read("<attributes><staves>2</staves></attributes>" + eighths))
        == "X | V:2 [I:staff -1]G [I:staff +1]C, E, G, |"
    )


def test_conversion_keeps_what_is_hidden_and_printing_removes_it():
    staccato = '<notations print-object="no"><articulations><staccato/></articulations></notations>'
    marks = '<sound tempo="60"/>' + direction(
        "<dynamics><other-dynamics>\ue520 dolce</other-dynamics></dynamics>"
    )
    score = read(
        marks + note("F4", alter=1, attributes='print-object="no"') + note("F4", alter=1, more=staccato)
    )
    assert body(score) == '[I:tempo 1/4=60][I:dynamic]"_\ue520 dolce"!invisible!^F2 !hid-staccato!F2 |'
    make_printed(score)
    assert body(score) == '"_dolce"!p!x2 ^F2 |'


@pytest.mark.parametrize(
    ("offset", "abc"),
    [(1, "!p!c2 d2 |"), (11, "c2 !p!d2 |"), (6, "[I:delay 1]!p!c2 d2 |"), (7, "[I:delay 1]!p!c2 d2 |")],
)
def test_printing_forgets_offsets_too_fine_to_see(offset, abc):
    score = read(
        direction("<dynamics><p/></dynamics>", f"<offset>{offset}</offset>") + note("C5") + note("D5")
    )
    make_printed(score)
    assert body(score) == abc


def test_a_triple_accidental_keeps_its_sound():
    bar = note("F4", alter=3) + note("E4", alter=3) + note("B4", alter=-3) + note("C5", alter=-3)
    score, repairs = read_musicxml(document(bar).encode())
    assert (pitches(score), len(repairs)) == ("G#4 F##4 Ab4 Bbb4", 1)


def test_only_arpeggios_that_sound_together_have_different_numbers():
    score = tune("!arpeggio![ce]4 !arpeggio![ce]4 & !arpeggio![CE]4 !arpeggio!!arpeggio-join![CE]4|")
    numbers = [mark.get("number") for mark in etree.fromstring(write_musicxml(score)).iter("arpeggiate")]
    assert numbers[::2] == ["1", "1", "2", "1"]


def test_what_the_model_lacks_is_reported():
    repairs = read_musicxml(document("<figured-bass/>" + direction("<harp-pedals/>") + HALF).encode()).repairs
    assert repairs == ["left out <figured-bass> (1)", "left out <harp-pedals> (1)"]


def timewise():
    part = f'<part id="P1">{OPENING}{HALF}</part>'
    work = "<work><work-title>Étude</work-title></work>"
    return f"<score-timewise>{work}<part-list/><measure>{part}</measure></score-timewise>"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        timewise().encode(),
        ('<?xml version="1.0" encoding="UTF-16"?>' + document(HALF)).encode("utf-16"),
        ('<?xml version="1.0" encoding="UTF-8"?>' + document(HALF)).encode("utf-16"),
        ('<?xml version="1.0" encoding="UTF-16"?>' + document(HALF)).encode(),
        ('\r\n<?xml version="1.0" encoding="UTF-8"?>' + document(HALF)).encode("cp1252"),
        pack_mxl(document(HALF).encode()),
        zipped(
            {
                "META-INF/container.xml": "<rootfile full-path='It's.xml'/>",
                "a.xml": "",
                "It's.xml": document(HALF),
            }
        ),
        zipped({"score.xml": document(HALF)}),
    ],
    ids=range(8),
)
def test_every_packaging_reads_alike(data):
    score = read_musicxml(data).score
    assert (score.titles, body(score)) == (["Étude"], "c4 |")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (document(HALF).encode()[:-30], "not well-formed"),
        (b"<html/>", "not a MusicXML score"),
        (document().encode(), "no bars"),
        (pack_mxl(document(HALF).encode())[:200], "damaged"),
        (zipped({"notes.txt": "none"}), "holds no MusicXML"),
        (document(note("C5", "long")).encode(), "part 1, bar 1: a value that makes no sense"),
        (document(move("forward", 10**9)).encode(), "past the limit"),
        (document(note("C5", more="<staff>9999</staff>")).encode(), "past the limit"),
    ],
    ids=range(8),
)
def test_unusable_files_are_refused_by_name(data, cause):
    with pytest.raises(RastrumError, match=rf"^a\.xml: .*{cause}"):
        read_musicxml(data, "a.xml")


def test_entities_do_not_reach_other_files(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    doctype = f'<!DOCTYPE score-partwise [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    with pytest.raises(RastrumError, match="declares XML entities"):
        read_musicxml((doctype + document(HALF).replace("Étude", "&e;")).encode())


def test_an_archive_that_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr("rastrum.notation.musicxml.document.MAX_FILE_BYTES", 2**20)
    with pytest.raises(RastrumError, match="unpacks to more than 1 MiB"):
        read_musicxml(zipped({"score.xml": " " * (2**20 + 1)}))


def test_accidentals_ties_beams_and_breaks_are_written_out():
    root = etree.fromstring(write_musicxml(tune("^c3/2d/ e/f/!beambr1!g/a/ !8va(!!8va)!b4-|$b8|")))
    notes = root.findall(".//note")
    assert [beam.text for beam in notes[1].iter("beam")] == ["end", "backward hook"]
    assert [[beam.text for beam in n.iter("beam")] for n in notes[3:5]] == [
        ["continue", "end"],
        ["continue", "begin"],
    ]
    assert (notes[0].findtext("accidental"), notes[0].findtext("pitch/alter")) == ("sharp", "1")
    assert [tie.get("type") for tie in root.iter("tied")] == ["start", "stop"]
    assert notes[6].findtext("pitch/octave") == "6"
    assert root.find("part/measure[2]/print").get("new-system") == "yes"


def test_a_hairpin_without_its_end_stops_with_its_system():
    again = read_musicxml(write_musicxml(tune("!<(!c8|d8|$e8|f8|"))).score
    assert (body(again), pitches(again)) == ("!<(!c8 | d8 !<)!|$ e8 | f8 |", "C5 D5 E5 F5")


def one_note(divisions, duration):
    return (
        '<score-partwise><part-list><score-part id="P"/></part-list><part id="P"><measure>'
        f"<attributes><divisions>{divisions}</divisions></attributes><note><pitch><step>C</step>"
        f"<octave>4</octave></pitch><duration>{duration}</duration></note></measure></part></score-partwise>"
    ).encode()


def test_a_note_with_no_length_is_reported():
    assert read_musicxml(one_note(1, 0)).repairs == ["left out notes with no length (1)"]


def test_a_vast_exponent_is_refused():
    with pytest.raises(RastrumError, match="makes no sense"):
        read_musicxml(one_note("1e999999999", 1))


@pytest.mark.parametrize(("alter", "read_as"), [(0.5, 1), (-0.5, -1), (9, 1)])
def test_an_odd_alteration_costs_only_its_note(alter, read_as):
    score, repairs = read_musicxml(document(HALF, note("C5", alter=alter)).encode())
    assert score.bar_count == 2
    assert score.staves[0].measures[1].voices[0][0].notes[0].alter == read_as
    assert ["odd alterations" in repair for repair in repairs] == [True]


@pytest.mark.parametrize(
    ("text", "label"),
    [("dynamicForte", "!f!"), ("dynamicMezzo</sym><sym>dynamicPiano", "!mp!"), ("dynamicPP", "!pp!")],
)
def test_a_dynamic_given_by_its_glyph_s_name(text, label):
    words = f"<sym>{text}</sym>".replace("<", "&lt;")
    dynamic = direction(f"<dynamics><other-dynamics>{words}</other-dynamics></dynamics>")
    score = read_musicxml(document(dynamic + HALF).encode()).score
    make_printed(score)
    assert body(score) == f"{label}c4 |"


def test_tablature_is_not_printed():
    clef = '<clef number="{0}"><sign>TAB</sign></clef>'
    clef += '<staff-details number="{0}"><staff-lines>4</staff-lines></staff-details>'
    both = read_musicxml(
        document(f"<attributes><staves>2</staves>{clef.format(2)}</attributes>{HALF}").encode()
    ).score
    assert [staff.lines for staff in both.staves] == [5, 5]
    make_printed(both)
    assert (len(both.staves), body(both)) == (1, "c4 |")
    alone = read_musicxml(document(f"<attributes>{clef.format(1)}</attributes>{HALF}").encode()).score
    with pytest.raises(RastrumError, match="only tablature"):
        make_printed(alone)
