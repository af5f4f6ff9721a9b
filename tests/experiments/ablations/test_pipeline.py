"""A tiny but real `dvc repro` of pipelines/ablations."""

import json
import shutil
from random import Random

import pytest
from ruamel.yaml import YAML

from rastrum.experiments.ablations.variants import TrainingParams, run_variant
from rastrum.params import load_params
from rastrum.recognition.model.exported import SHIPPED
from tests.pipelines import ROOT, run
from tests.recognition.toy import MODEL

PIPELINE = ROOT / "pipelines/ablations"
STYLES = "families: {small: {style: {page_width: 140, page_height: 80, margin: 15}}}"


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ablations")
    left = shutil.ignore_patterns("data", "outputs", "cache", "tmp", "dvc.lock")
    shutil.copytree(PIPELINE, folder, ignore=left, dirs_exist_ok=True)
    (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    (folder / "styles.yaml").write_text(STYLES)
    (folder / "airs").mkdir()
    for title in "Air", "Canon", "Dance", "Elegy":
        random = Random(title)
        bars = " | ".join(" ".join(random.choices("EFGABcde", k=4)) for _ in range(170))
        (folder / f"airs/{title}.abc").write_text(f"X:1\nT:{title}\nM:4/4\nL:1/4\nK:C\n{bars} |]\n")
    params = YAML(typ="safe").load(folder / "params.yaml")
    reading = {"styles": "styles.yaml", "workers": 1}
    params |= {
        "model": str(SHIPPED),
        "works": "airs",
        "length": reading | {"lengths": [1, 10], "documents": 1},
        "boxes": reading | {"pages": 2},
        "build": reading
        | {"sources": {"airs": {"path": "airs"}}, "test_share": 0.4, "validation_share": 0}
        | {"variations": str(ROOT / "transforms/variations/plain.yaml")},
    }
    params["training"] |= {
        "variants": {name: params["training"]["variants"][name] for name in ("page", "placeholder")},
        "train": {"steps": 2, "batch_size": 2, "validations": 0, "model": MODEL | {"target_tokens": 80}},
        "test_pages": 1,
    }
    YAML(typ="safe").dump(params, folder / "params.yaml")
    run(folder, "dvc", "repro", "read", "density", "compare")
    return folder / "outputs"


def table(path):
    assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    return json.loads(path.with_suffix(".json").read_text())


def test_ten_pages_read_as_one_score_are_about_as_right_as_one_by_one(outputs):
    rows = {(row["context"], row["pages"]): row for row in table(outputs / "length/length")}
    assert {key: row["documents"] for key, row in rows.items()} == {
        (context, pages): 10 // pages for context in (True, False) for pages in (1, 10)
    }
    assert rows[True, 10]["omr_ned"] < rows[True, 1]["omr_ned"] + 5 < 40


def test_damage_to_the_layout_costs_music(outputs):
    rows = {(row["boxes"], row["damage"]): row["omr_ned"] for row in table(outputs / "boxes/boxes")}
    assert len(rows) == 6
    assert rows["layout", "none"] + 5 < min(rows["layout", "merged"], rows["layout", "deleted"])


def test_densities(outputs):
    assert [row["median_elements_per_bar"] for row in table(outputs / "density/density")] == [4, 4]


def test_each_variant_is_trained_on_its_own_labels(outputs):
    page, placeholder = table(outputs / "variants")
    assert (page["unit"], placeholder["scheme"]) == ("page", "naive-bpe")
    pieces = json.loads((outputs / "variants/placeholder/tokenizer.json").read_text())["pieces"]
    assert "§" in pieces
    assert not list(outputs.glob("variants/*/corpus-*"))


def test_a_variant_that_reads_well_gets_a_low_figure(outputs, tmp_path, monkeypatch):
    """The pipeline's two steps teach nothing, so the shipped recogniser stands in for the trained one."""
    monkeypatch.setattr("rastrum.recognition.training.stage.train_recogniser", lambda *_: SHIPPED)
    params = TrainingParams(variants={"staff": {}}, test_pages=2, workers=1)
    [result] = run_variant(outputs.parent / "data/corpus", "staff", tmp_path, params)
    assert (result["pages"], result["failed"]) == (2, 0)
    assert result["omr_ned"] < 15


def test_the_papers_variants_are_all_there():
    variants = load_params(TrainingParams, PIPELINE / "params.yaml", "training").variants.values()
    assert {variant.unit for variant in variants} == {"page", "system", "staff"}
    assert {variant.tokenizer.size for variant in variants} == {2048, 4096, 8192}
    assert {(variant.text, variant.tokenizer.scheme) for variant in variants} == {
        ("placeholder", "naive-bpe"),
        ("kept", "naive-bpe"),
        ("kept", "bpe"),
    }


def test_the_metrics_fit_a_screen(outputs):
    head, *rows = run(outputs.parent, "dvc", "metrics", "show").strip().splitlines()
    assert (head.split(), len(rows)) == (["Path", "omr_ned"], 2)  # one page gives no interval
