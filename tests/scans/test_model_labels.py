import json
import shutil

import pytest
from PIL import Image

from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.notation.files import read_scores
from rastrum.notation.labels import read_systems
from rastrum.scans.settings import PairParams
from rastrum.scans.stage import pair_scans


def notes(score):
    return [(note.step, event.value) for event in score.events() for note in event.notes]


def test_only_systems_without_doubt_are_model_labelled_and_only_for_training(tmp_path, air):
    (folder := tmp_path / "scans").mkdir()
    shutil.copy(air / "cover.png", folder)
    page = Image.open(air / "page 1.png")
    page.save(folder / "clean.png")
    params = PairParams(split="test", model_labels="shipped")
    manifest = pair_scans([folder], tmp_path / "clean", params)
    rows = list(Corpus(tmp_path / "clean").rows("train"))
    assert manifest["model_labelled"] == manifest["systems"]["accepted"] == len(rows) == 3
    assert manifest["rejects"] == {"no_music": 1}
    assert notes(read_systems([row["abc"] for row in rows]).score) == notes(read_scores(air / "air.abc")[0])
    assert {json.loads(row["style"])["label"] for row in rows} == {"model-labelled"}
    assert "3 of them had no score, and are model-labelled" in (tmp_path / "clean/README.md").read_text()

    # With a stretch of its notes rubbed out, a bar of the second system cannot add up.
    left, top, right, bottom = (edge * size for edge, size in zip(rows[1]["box"], page.size * 2, strict=True))
    x = round(left + 0.3 * (right - left))
    lines = page.crop((round(right) - 8, round(top), round(right) - 7, round(bottom)))
    page.paste(lines.resize((round(0.08 * (right - left)), lines.height)), (x, round(top)))
    page.save(folder / "clean.png")
    manifest = pair_scans([folder / "clean.png"], tmp_path / "worn", params)
    assert [row["system_index"] for row in Corpus(tmp_path / "worn").rows()] == [0, 2]
    assert manifest["rejects"] == {"doubtful": 1}


def test_a_scan_without_a_score_is_not_tested_on_or_labelled_unasked(tmp_path, air):
    shutil.copy(air / "page 1.png", scan := tmp_path / "page.png")
    with pytest.raises(RastrumError, match="named for the test split, but has no score"):
        pair_scans([scan], tmp_path / "out", PairParams(test=("page",), model_labels="shipped"))
    with pytest.raises(RastrumError, match="--model-labels"):
        pair_scans([scan], tmp_path / "out")


def test_only_a_scans_first_page_opens_the_piece_and_a_read_title_is_not_the_real_one(tmp_path, air):
    page = Image.open(air / "page 1.png")
    page.save(scan := tmp_path / "scan.tif", save_all=True, append_images=[page])
    pair_scans([scan], tmp_path / "out", PairParams(model_labels="shipped"))
    rows = list(Corpus(tmp_path / "out").rows())
    assert {row["page"] for row in rows} == {0, 1}
    assert [row["system_index"] for row in rows if row["heading"]] == [0]
    assert {row["title"] + row["composer"] for row in rows} == {""}
