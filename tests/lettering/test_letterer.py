import numpy as np
import pytest
from PIL import Image
from rapidfuzz.distance import Levenshtein

from rastrum.engraving.drawing import Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.imaging.pages import read_inputs
from rastrum.layout.barlines import find_barlines
from rastrum.layout.detector import Detector
from rastrum.layout.segmentation import segment_page
from rastrum.layout.straightening import system_pictures
from rastrum.lettering.letterer import Letterer
from rastrum.notation.abc.reader import read_abc
from rastrum.notation.chords import harmony_name
from rastrum.notation.labels import draft_system
from rastrum.notation.model import MarkKind
from rastrum.notation.printed import make_printed
from rastrum.transcription.files import load_transcriber

HEADING = "X:1\nT:Evening Harbour\nC:Marta Solberg\nI:lyricist Peter Brandt\nL:1/8\nM:4/4\nK:G\n"
SONG = (
    'V:1 nm="Soprano"\n"^Andante"G2A2 B2c2|d4 B4|"^dolce"c2B2 A2G2|"^ritard."G8|]\n'
    "w:Down by the wa-ter we wan-der at night home\n"
)
TUNE = '"Am7"G2A2 "D7"B2c2|"Gmaj7"d4 B4|"Bb7"c2B2 A2G2|"Em/G"G8|]\n'


def engraved(abc):
    score = read_abc(abc).score
    make_printed(score)
    style = Style(engraver="verovio", music_font="Leipzig", page_width=150, page_height=100)
    (page,) = [page for pages in engrave([Job(score, style)]) for page in pages]
    image = page.rasterise(3)
    (picture,) = system_pictures(image, segment_page(image, Detector()), 10)
    return image, picture


@pytest.fixture(scope="module")
def song():
    return engraved(HEADING + SONG)


@pytest.fixture(scope="module")
def tune():
    return engraved("X:1\nL:1/8\nM:4/4\nK:G\n" + TUNE)


def reread(page, music, name="", barlines=None):
    _, picture = page
    label = (
        f'X:1\nT:Invented\nC:Nobody\nL:1/8\nK:none\nV:1 treble nm="{name}"\n[K:G][M:4/4]{music}$\n%%score 1\n'
    )
    system = draft_system(label).score
    barlines = find_barlines(picture) if barlines is None else barlines
    Letterer().reread(system, picture.image, picture.staves, barlines, True)
    return system


def words(system):
    measures = enumerate(system.staves[0].measures)
    return [(bar, mark.text) for bar, own in measures for mark in own.marks if mark.kind is MarkKind.WORDS]


def chords(system):
    marks = (sorted(measure.marks, key=lambda mark: mark.onset) for measure in system.staves[0].measures)
    return [[harmony_name(mark.harmony) for mark in own if mark.harmony] for own in marks]


def is_near(lines, text):
    return len(lines) == 1 and Levenshtein.distance(lines[0], text) <= 1


def test_the_heading_and_the_name_come_from_the_ink(song):
    system = reread(song, '"^Allegro"G2A2 B2c2|d4 B4|c2B2 A2G2|G8|]', "Violin")
    assert is_near(system.titles, "Evening Harbour")
    assert is_near(system.composers, "Marta Solberg")
    assert is_near(system.lyricists, "Peter Brandt")
    assert system.staves[0].name == "Soprano"


def test_words_are_respelt_added_and_dropped_and_lyrics_are_none(song):
    system = reread(song, '"^Allegro monto"G2A2 B2c2|"_cresc."d4 B4|"^dim."c2B2 A2G2|G8|]')
    assert words(system) == [(0, "Andante"), (2, "dolce"), (3, "ritard.")]


def test_what_is_not_printed_is_not_kept(tune):
    system = reread(tune, '"^Allegro"' + TUNE.strip(), "Voice")
    assert (system.titles, system.composers, system.staves[0].name, words(system)) == ([], [], "", [])


def test_chords_are_respelt_added_and_dropped(tune):
    system = reread(tune, '"C"G2A2 "D"B2c2|"G"d4 "C"B4|c2B2 A2G2|"G"G8|]')
    assert chords(system) == [["Am7", "D7"], ["Gmaj7"], ["Bb7"], ["Em/G"]]


def test_chords_are_respelt_where_no_barline_was_found(tune):
    system = reread(tune, '"A"G2A2 "D"B2c2|"G"d4 B4|"B7"c2B2 A2G2|"E"G8|]', barlines=[])
    assert chords(system) == [["Am7", "D7"], ["Gmaj7"], ["Bb7"], ["Em/G"]]


@pytest.mark.parametrize("music", ["", "|", "Z4|", '"C"X|"^a"{g}|', '"G7"G8|' * 40, "|:G8:|\nV:2 bass\nC8|"])
@pytest.mark.parametrize("darkness", [0, 0.05, 0.5, 1])
def test_any_reading_and_any_ink_keep_their_notes(music, darkness):
    image = np.where(np.random.default_rng(0).random((120, 300)) < darkness, 0, 255).astype(np.uint8)
    system = draft_system(f"V:1 treble\n{music}$\n").score

    def notes():
        return repr([measure.voices for staff in system.staves for measure in staff.measures])

    before = notes()
    Letterer().reread(system, image, [(0, 5, 290, 45)], [100, 290], True)
    assert notes() == before
    assert not system.titles


def test_transcription_reads_the_title(song, tmp_path):
    Image.fromarray(song[0]).save(tmp_path / "song.png")
    score = load_transcriber().read(read_inputs([tmp_path / "song.png"])).score
    assert is_near(score.titles, "Evening Harbour")
