"""From the picture of a page to a score, with a recogniser that has learnt that page's piece."""

import io

import pytest
from click.testing import CliRunner
from PIL import Image
from rapidfuzz.distance import Levenshtein

from rastrum.cli.main import main
from rastrum.corpus.schema import Corpus
from rastrum.imaging.pages import read_inputs
from rastrum.layout.detector import Detector
from rastrum.notation.files import read_scores
from rastrum.recognition.reading.recogniser import SystemReading
from rastrum.transcription.pages import UNREAD, Transcriber
from tests.notation.checks import pitches

BARS = "GABc dedB|c2A2 B2G2|dBGB cAFA|G4 D4|efge dBGB|cdec BGEG|A2c2 B2d2|g8|"
PIECE = f"X:1\nT:Air\nM:4/4\nL:1/8\nK:G\n{BARS * 2}]\n"
PARAMS = """
tokenizer: {size: 280}
train: {steps: 400, minutes: null, validations: 1, batch_size: 4, degradation: strips}
"""


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcribe")
    (folder / "air.abc").write_text(PIECE)
    build = "build: {styles: plain, variations: plain, validation_share: 0, test_share: 0, workers: 1}"
    (folder / "params.yaml").write_text(build + PARAMS)
    params, corpus = ["--params", folder / "params.yaml"], folder / "corpus"
    for command in (
        ["build", folder / "air.abc", "-o", corpus],
        ["tokenizer", corpus, "-o", folder],
        ["train", corpus, "--tokenizer", folder / "tokenizer.json", "-o", folder],
    ):
        result = run(*command, *params)
        assert result.exit_code == 0, result.output
    (page,) = Corpus(corpus).pages("train")
    Image.open(io.BytesIO(page["image"]["bytes"])).save(folder / "page 1.png")
    Image.new("L", (1200, 1700), 255).save(folder / "cover.png")
    return folder


def test_a_page_becomes_its_score(folder):
    result = run(
        "transcribe",
        folder / "cover.png",
        folder / "page 1.png",
        "-o",
        folder / "read.mxl",
        "--model",
        folder / "model.pt",
    )
    assert result.exit_code == 0, result.output
    (read,), (truth,) = read_scores(folder / "read.mxl"), read_scores(folder / "air.abc")
    assert read.titles == ["Air"]
    assert Levenshtein.normalized_distance(pitches(read).split(), pitches(truth).split()) < 0.15
    assert read.source == "Machine-read by Rastrum from cover.png, page 1.png, and not proofread."
    assert "cover.png, page 1: no music was found" in result.stderr


def test_inputs_that_fail_do_not_stop_the_others(folder):
    (folder / "cut.pdf").write_bytes(b"%PDF-1.4")
    inputs = [folder / name for name in ("cut.pdf", "cover.png", "page 1.png")]
    result = run("transcribe", *inputs, "--to", "abc", "-o", folder / "out", "--model", folder / "model.pt")
    assert result.exit_code == 1
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    assert ["cut.pdf" in errors[0], "cover.png: no music" in errors[1], len(errors)] == [True, True, 2]
    assert [path.name for path in (folder / "out").iterdir()] == ["page 1.abc"]


def test_a_missing_recogniser_is_named(tmp_path):
    result = run("transcribe", "page.png", "-o", "a.abc", "--model", tmp_path / "none.pt")
    assert (result.exit_code, "none.pt: there is no recogniser here" in result.stderr) == (1, True)


def test_a_system_that_is_not_read_is_marked_and_reported(folder):
    class Faulty:
        def read(self, systems, _):
            readings = [SystemReading("V:1\nc8 | d8 |$\n", True) for _ in systems]
            return [readings[0], SystemReading("", True), *readings[2:]]

    score, remarks = Transcriber(Faulty(), Detector()).read(read_inputs([folder / "page 1.png"]))
    assert [bar for bar, measure in enumerate(score.staves[0].measures) if measure.marks] == [2]
    assert (
        remarks[0]
        == f"page 1.png, page 1, system 2 (from bar 3): nothing could be read; it is marked {UNREAD}"
    )
