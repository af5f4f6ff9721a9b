"""From files to files. Only the first test reads with the shipped recogniser; the others' readings are scripted."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image
from rapidfuzz.distance import Levenshtein

from rastrum.cli.main import main
from rastrum.errors import RastrumError
from rastrum.layout.detector import Detector
from rastrum.notation.files import read_scores
from rastrum.recognition.reading.recogniser import SystemReading
from rastrum.transcription import files
from rastrum.transcription.remarks import UNREAD
from rastrum.transcription.transcriber import Transcriber
from tests.notation.checks import pitches
from tests.transcription.scripted import Scripted, solo

LINE = solo("c8 | d8 |")


def run(*arguments):
    return CliRunner().invoke(main, ["transcribe", *map(str, arguments)])


def written():
    return sorted(path.name for path in Path("out").iterdir())


def words(score):
    return {bar: [mark.text for mark in m.marks] for bar, m in enumerate(score.staves[0].measures) if m.marks}


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture
def script(monkeypatch, detector, air, tmp_path):
    """Makes the command read what it is told, in a folder with the air's files."""
    shutil.copytree(air, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def use(*readings):
        recogniser = Scripted(*readings)
        monkeypatch.setattr(files, "load_transcriber", lambda *_: Transcriber(recogniser, detector))
        return recogniser

    use(LINE)
    return use


def test_a_page_becomes_its_score(air, tmp_path):
    result = run(air / "cover.png", air / "page 1.png", "-o", tmp_path / "read.mxl")
    assert result.exit_code == 0, result.output
    (read,), (truth,) = read_scores(tmp_path / "read.mxl"), read_scores(air / "air.abc")
    assert Levenshtein.normalized_distance(pitches(read).split(), pitches(truth).split()) < 0.25
    assert read.source == "Machine-read by Rastrum from page 1.png, and not proofread."
    assert "cover.png, page 1: no music was found" in result.stderr


def test_inputs_that_fail_do_not_stop_the_others(script, tmp_path):
    (tmp_path / "cut.pdf").write_bytes(b"%PDF-1.4")
    errors, inputs = [], map(Path, ["cut.pdf", "cover.png", "none.png", "page 1.png"])
    files.transcribe(list(inputs), Path("out"), to="abc", on_error=errors.append)
    starts = ["cut.pdf: ", "cover.png: no music", "none.png: "]
    assert [str(error)[: len(start)] for error, start in zip(errors, starts, strict=True)] == starts
    assert written() == ["page 1.abc"]


def test_a_bad_page_among_those_of_one_score_leaves_a_marked_bar(script, tmp_path):
    (tmp_path / "b.png").touch()
    shutil.copy("page 1.png", "c.png")
    result = run("page 1.png", "b.png", "c.png", "-o", "all.abc")
    assert (result.exit_code, result.stderr.count("Error: b.png: the file is empty\n")) == (1, 1)
    (score,) = read_scores(tmp_path / "all.abc")
    assert (score.bar_count, words(score)) == (13, {6: [UNREAD]})


def test_python_raises_what_nothing_takes(script, tmp_path):
    with pytest.raises(RastrumError, match=r"none\.png"):
        files.transcribe([tmp_path / "page 1.png", tmp_path / "none.png"], tmp_path / "a.abc")
    assert not (tmp_path / "a.abc").exists()


def test_no_input_is_overwritten(script, tmp_path):
    before = (tmp_path / "air.abc").read_bytes()
    result = run("page 1.png", "air.abc", "-o", "air.abc")
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: air.abc: it is an input, so it is not overwritten\n",
    )
    assert (tmp_path / "air.abc").read_bytes() == before


def test_a_proofread_score_is_kept_and_its_review_page_goes(script, tmp_path):
    for _ in range(2):
        assert run("page 1.png", "-o", "out/a.abc", "--review").exit_code == 0
        assert written() == ["a.abc", "a.review.html"]
    (tmp_path / "out" / "a.abc").write_text("proofread")
    script(solo("e8 | f8 |"))
    result = run("page 1.png", "-o", "out/a.abc")
    assert (result.exit_code, written()) == (0, ["a.abc", "a.abc.1.bak"])
    assert (tmp_path / "out" / "a.abc.1.bak").read_text() == "proofread"
    assert "the earlier a.abc is kept as out/a.abc.1.bak" in result.stderr


def test_an_edited_review_page_is_kept(script):
    (done,) = files.transcribe([Path("page 1.png")], Path("out/a.abc"), options=files.Options(review=True))
    done.review.write_bytes(noted := done.review.read_bytes().replace(b"<title>", b"<title>Seen: "))
    assert "kept as out/a.review.html.1.bak" in run("page 1.png", "-o", "out/a.abc", "--review").stderr
    assert Path("out/a.review.html.1.bak").read_bytes() == noted


def test_a_page_of_rests_is_music(script):
    script(solo("z8 | z8 |"))
    assert run("page 1.png", "-o", "a.abc").exit_code == 0


@pytest.mark.parametrize("reading", ["", SystemReading(LINE, False)], ids=["nothing", "endless"])
def test_staves_without_music_give_no_file(script, tmp_path, reading):
    script(reading)
    result = run("page 1.png", "-o", "out/a.abc")
    assert (result.exit_code, result.stderr) == (1, "Error: page 1.png: no music was found\n")
    assert not (tmp_path / "out").exists()


def test_inputs_with_one_stem_get_an_output_each(script, tmp_path):
    for name in ("one/Air.png", "two/air.png", "op. 1/p.png"):
        (tmp_path / name).parent.mkdir()
        shutil.copy("page 1.png", name)
    files.transcribe(list(map(Path, ["one/Air.png", "two/air.png", "op. 1"])), Path("out"), to="abc")
    assert written() == ["Air.abc", "air_2.abc", "op. 1.abc"]


def test_the_pages_that_were_read_are_recorded(script, tmp_path):
    page = Image.open("page 1.png")
    page.save("book.tif", save_all=True, append_images=[page] * 4)
    assert run("book.tif", "--pages", "2-3,5", "-o", "a.musicxml").exit_code == 0
    (score,) = read_scores(tmp_path / "a.musicxml")
    assert score.source == "Machine-read by Rastrum from book.tif, pages 2-3, 5, and not proofread."
    assert score.bar_count == 18


def test_systems_that_are_not_read_are_marked_and_reported(script, tmp_path):
    script(LINE, "", SystemReading(LINE, False))
    (done,) = files.transcribe([tmp_path / "page 1.png"], tmp_path / "a.abc")
    assert words(read_scores(done.output)[0]) == {2: [UNREAD], 3: [UNREAD]}
    assert done.transcription.confidences == [pytest.approx([1, 1, 0, 0, 0], abs=0.02)]
    assert done.remarks[:2] == [
        f"page 1.png, page 1, system 2 (from bar 3): nothing could be read; it is marked {UNREAD}",
        f"page 1.png, page 1, system 3 (from bar 4): its reading was cut off; it is marked {UNREAD}",
    ]


@pytest.fixture
def two_pieces(script):
    first, second = solo("[M:C]f8 | f8 |]", "G", "T:Air\n"), solo("[M:3/4]f6 |", "F", "T:Minuet\n")
    return script(first, second, solo("f6 |]", "F"))


def test_a_second_piece_has_its_own_key_and_heading(two_pieces, tmp_path):
    result = run("page 1.png", "-o", "a.musicxml")
    (score,) = read_scores(tmp_path / "a.musicxml")
    assert (score.titles, words(score), pitches(score)) == (["Air"], {2: ["Minuet"]}, "F#5 F#5 F5 F5")
    assert "piece begins at bar 3" in result.stderr


def test_split_gives_each_piece_a_file(two_pieces, tmp_path):
    assert run("page 1.png", "-o", "a.mxl", "--split").exit_code == 0
    scores = [read_scores(tmp_path / f"a-{number}.mxl")[0] for number in (1, 2)]
    assert [(score.titles, pitches(score)) for score in scores] == [
        (["Air"], "F#5 F#5"),
        (["Minuet"], "F5 F5"),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "a.abc", "--model", "none.pt"], "none.pt: there is no recogniser here"),
        (["-o", "a.docx"], "a.docx: its extension names no format"),
        (["-o", f"{__file__}/a.abc"], "test_transcribe.py/a.abc"),
        (["-o", "out", "--to", "docx"], "'docx' is not a format"),
    ],
)
def test_a_wrong_request_is_refused_before_any_page_is_opened(arguments, cause):
    result = run("none.png", *arguments)
    assert (result.exit_code, cause in result.stderr, len(result.stderr.splitlines())) == (1, True, 1)
