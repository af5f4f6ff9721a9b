import json
from datetime import UTC, datetime
from random import Random

import numpy as np
import onnx
import pytest
import torch
from PIL import Image

from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.imaging.frames import bounds
from rastrum.imaging.scan_recipe import load_scan_recipe
from rastrum.layout.detector import SHIPPED, VERSION_KEY, BoxKind, Detection, Detector
from rastrum.layout.labels import PICTURE, Annotation, SystemBoxes, add_annotation
from rastrum.layout.segmentation import assemble
from rastrum.layout.staff_lines import LineMaps
from rastrum.layout.training import examples, yolo
from rastrum.layout.training.examples import engraved_examples
from rastrum.layout.training.scoring import Precision, Scorer
from rastrum.layout.training.settings import DetectorParams
from rastrum.layout.training.stage import is_improvement, train_detector
from tests.layout.sheets import engraved, write_corpus


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    train = [engraved(ensemble) for ensemble in ("solo", "piano", "song", "quartet")]
    test = [engraved(ensemble, engraver="verovio") for ensemble in ("piano", "choir", "quartet")]
    return write_corpus(tmp_path_factory.mktemp("corpus"), train=train, test=test)


def write_labels(folder, count, shift):
    """Model-labelled pages, in a convention of their own: systems reach `shift` of the page further down."""
    for seed in range(count):
        sheet = engraved("piano", 24, seed, system_distance=20)
        own = sheet.mapped(sheet.image, lambda box, size=sheet.image.shape[::-1] * 2: np.divide(box, size))
        systems = [
            SystemBoxes(box=np.add(box, (0, 0, 0, shift)).tolist(), staves=np.array(staves).tolist())
            for box, staves in zip(own.systems, own.staves, strict=True)
        ]
        names = dict.fromkeys(["source", "task", "name", "annotator"], "test")
        add_annotation(
            folder / f"{seed:016x}", Annotation(**names, updated=datetime.now(UTC), systems=systems)
        )
        Image.fromarray(sheet.image).save(folder / f"{seed:016x}" / PICTURE, method=0)
    return folder


def test_the_shipped_network_finds_degraded_staves_and_systems_by_itself(corpus):
    scorer = Scorer(Detector())
    for example in engraved_examples(Corpus(corpus), "test", 3, load_scan_recipe("pages"), seed=0):
        scorer.add(example)
    assert scorer.result()["mAP50"] > 0.95
    assert scorer.result()["mAP50-95"] > 0.7


def test_the_one_weights_file_serves_both_runtimes(tmp_path):
    network = yolo.load_network("shipped")
    (tmp_path / "again.onnx").write_bytes(yolo.export_network(network, Detector().size))
    ink = 255 - engraved("song").image
    again, shipped = Detector(tmp_path / "again.onnx").detect(ink), Detector().detect(ink)
    assert [found.kind for found in again] == [found.kind for found in shipped] != []
    for found, expected in zip(again, shipped, strict=True):
        assert (*found.box, found.score) == pytest.approx((*expected.box, expected.score), rel=1e-4)


def test_fine_tuning_learns_from_annotated_pages_and_reports_on_held_out_ones(corpus, tmp_path):
    labels = write_labels(tmp_path / "labels", 5, shift=0.03)
    params = DetectorParams(pages=4, epochs=6, learning_rate=0.001)
    report = train_detector(corpus, tmp_path, params, labels)
    assert report.pages == {"engraved": 4, "annotated": 4, "held_out_engraved": 3, "held_out_annotated": 1}
    annotated = report.held_out["annotated"]
    assert annotated["after"]["system_mAP50-95"] > annotated["before"]["system_mAP50-95"] + 0.1
    assert not list(tmp_path.glob(f"dataset/*/*/annotated-{0:016x}*"))
    handed_over = tmp_path / "trained.onnx" if report.improved else SHIPPED
    assert (tmp_path / "detector.onnx").read_bytes() == handed_over.read_bytes()
    assert json.loads((tmp_path / "metrics.json").read_text())["held_out"] == report.held_out


def test_a_worse_detector_is_not_handed_over_and_a_checkpoint_can_be_the_start(corpus, tmp_path):
    untrained = DetectorParams(preset="scratch", pages=2, epochs=1)
    report = train_detector(corpus, tmp_path, untrained)
    assert not report.improved
    assert (tmp_path / "detector.onnx").read_bytes() == SHIPPED.read_bytes()
    from_checkpoint = yolo.load_network(str(tmp_path / "run/weights/last.pt")).state_dict()
    from_onnx = yolo.load_network(str(tmp_path / "trained.onnx")).state_dict()
    assert all(torch.equal(value, from_onnx[name]) for name, value in from_checkpoint.items() if value.ndim)


@pytest.mark.parametrize(
    ("gains", "better"),
    [
        ({}, False),
        ({"engraved": 0.01}, True),
        ({"engraved": -0.01}, False),
        ({"engraved": -0.01, "annotated": 0.05}, True),
        ({"engraved": 0.05, "annotated": -0.01}, False),
    ],
)
def test_what_counts_as_better(gains, better):
    figures = {
        name: {"before": {"mAP50-95": 0.5}, "after": {"mAP50-95": 0.5 + gain}} for name, gain in gains.items()
    }
    assert is_improvement(figures) is better


def test_the_legato2_preset_is_the_papers_network_and_trains(corpus, tmp_path):
    paper = DetectorParams(preset="legato2")
    assert (paper.width, paper.height, paper.batch, paper.epochs, paper.learning_rate) == (
        800,
        800,
        16,
        100,
        0.002,
    )
    assert sum(weights.numel() for weights in yolo.load_network(paper.start).parameters()) == pytest.approx(
        26e6, rel=0.01
    )
    small = DetectorParams(preset="legato2", start="yolov8n.yaml", width=96, height=96, pages=2, epochs=2)
    train_detector(corpus, tmp_path, small)
    assert Detector(tmp_path / "trained.onnx").size == (96, 96)


def test_average_precision_by_hand():
    truth = [(0, 0, 10, 10), (0, 20, 10, 30)]
    boxes = [(0, 0, 10, 10), (0, 0, 10, 9), (0, 20, 10, 27.2)]  # exact, a double, and an overlap of 0.72
    precision = Precision()
    precision.add([Detection(BoxKind.STAFF, box, 0.9 - rank / 10) for rank, box in enumerate(boxes)], truth)
    assert precision.by_threshold() == pytest.approx([(51 + 50 * 2 / 3) / 101] * 5 + [51 / 101] * 5)


@pytest.mark.parametrize(
    "name", ["lost.pt", "yolov8n.pt", "lost.yaml", "words.pt", "words.onnx", "words.yaml"]
)
def test_a_bad_start_is_one_line_and_no_download(tmp_path, name):
    if name.startswith("words"):
        (tmp_path / name).write_text("no weights")
    with pytest.raises(RastrumError, match=name):
        yolo.load_network(str(tmp_path / name))


def test_a_detector_of_another_format_is_refused(tmp_path):
    model = onnx.load(SHIPPED)
    onnx.helper.set_model_props(model, {VERSION_KEY: "2"})
    onnx.save(model, tmp_path / "newer.onnx")
    with pytest.raises(RastrumError, match="format 2"):
        Detector(tmp_path / "newer.onnx")


def test_a_folder_that_the_stage_did_not_make_is_left_alone(corpus, tmp_path):
    (tmp_path / "dataset").mkdir()
    (tmp_path / "dataset" / "mine.txt").touch()
    with pytest.raises(RastrumError, match="did not make"):
        train_detector(corpus, tmp_path, DetectorParams())
    assert (tmp_path / "dataset" / "mine.txt").exists()


def test_tablature_in_training_pages_belongs_to_its_system_and_is_no_staff(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "_WITH_TABLATURE", 1)
    monkeypatch.setattr(examples, "_WITHOUT_MUSIC", 0)
    sheet = engraved("song")
    corpus = Corpus(write_corpus(tmp_path, train=[sheet]))
    [example] = engraved_examples(corpus, "train", 1, load_scan_recipe("pages"), seed=0, varied=True)
    assert [kind == BoxKind.STAFF for kind, _ in example.boxes] == [False, True, True] * len(sheet.systems)
    layout = assemble(LineMaps(example.page), [])
    assert len(layout.tablature) == len(sheet.systems)


@pytest.mark.parametrize("seed", range(6))
def test_a_systems_box_grows_to_hold_its_tablature(seed):
    staves = [(0.1, 0.2, 0.9, 0.28), (0.1, 0.44, 0.9, 0.52)]
    system = SystemBoxes(box=(0.1, 0.19, 0.9, 0.53), staves=staves)
    blank = examples._sheet(np.full((400, 800), 255, np.uint8), [system], space=8)
    sheet = examples._with_tablature(blank, 8, Random(seed))
    lowest_ink = np.flatnonzero((sheet.image < 128).any(axis=1))[-1]
    _, top, _, bottom = bounds(sheet.outlines[0])
    assert bounds(blank.outlines[0])[1::2] == pytest.approx((top, 212))
    assert lowest_ink <= bottom <= max(212, lowest_ink + 6)
