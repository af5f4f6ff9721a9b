"""No release of these sets is at hand, so each is a small one made to its authors' description."""

import json

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rastrum.errors import RastrumError
from rastrum.evaluation.comparison import EvaluateParams, evaluate
from rastrum.evaluation.paper_sets import SetParams, truth_samples, unpack
from tests.evaluation.pairs import SONG, write, written

OTHER = SONG.replace("G8", "B8")
SCAN, RENDER = (cv2.imencode(".png", np.full((9, 9), grey, np.uint8))[1].tobytes() for grey in (200, 255))


def edits(predicted, truth):
    results = evaluate(predicted, truth, params=EvaluateParams(workers=1)).results
    return {result.truth.name: result.scored.distance.edits for result in results}


def legato_table(*names):
    return pa.Table.from_pylist(
        [
            {
                "image_imslp": {"bytes": SCAN, "path": None},
                "image_mscore": {"bytes": RENDER, "path": None},
                "musicxml": written(abc).decode(),
                "filename": name,
            }
            for name, abc in zip(names, (SONG, OTHER), strict=False)
        ]
    )


def test_legato_from_the_hub_with_predictions_in_its_list(tmp_path):
    (tmp_path / "set/data").mkdir(parents=True)
    pq.write_table(legato_table("op. 1", "../two.png"), tmp_path / "set/data/test-00000-of-00001.parquet")
    pq.write_table(legato_table("seen"), tmp_path / "set/data/train-00000-of-00001.parquet")
    (tmp_path / "legato_abc.json").write_text(json.dumps({"abc_transcription": [SONG, SONG]}))
    assert edits(tmp_path / "legato_abc.json", tmp_path / "set") == {"op. 1": 0, "-two": 4}
    assert unpack(tmp_path / "set", tmp_path / "out", SetParams(pictures="rendered")) == 2
    assert (tmp_path / "out/op. 1.png").read_bytes() == RENDER
    assert edits(tmp_path / "out", tmp_path / "set") == {"op. 1": 0, "-two": 0}
    with pytest.raises(RastrumError, match="another file is there"):
        unpack(tmp_path / "set", tmp_path / "out")


def test_legato_saved_to_disk(tmp_path):
    table = legato_table("page", "page")
    with pa.ipc.new_stream(tmp_path / "data-00000-of-00001.arrow", table.schema) as stream:
        stream.write_table(table)
    assert [sample.name for sample in truth_samples(tmp_path, SetParams())] == ["page", "page-1"]


def test_a_table_that_is_cut_or_of_something_else_is_an_error(tmp_path):
    path = tmp_path / "test.parquet"
    pq.write_table(pa.table({"words": ["a"]}), path)
    with pytest.raises(RastrumError, match="no column musicxml"):
        unpack(path, tmp_path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(RastrumError, match=r"test\.parquet: not a whole table"):
        unpack(path, tmp_path)


def test_olimpic_is_its_test_list_unless_another_is_named(tmp_path):
    files = {
        "samples.test.txt": b"samples/11/p1-s1\r\nsamples/12/p1-s1\r\n",
        "samples.dev.txt": b"samples/13/p1-s1",
    }
    for song, abc in (11, SONG), (12, OTHER), (13, SONG):
        files |= {f"samples/{song}/p1-s1.musicxml": written(abc), f"samples/{song}/p1-s1.png": SCAN}
    release = write(tmp_path / "olimpic", files)
    unpack(release, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").glob("*.png")) == ["11-p1-s1.png", "12-p1-s1.png"]
    assert edits(tmp_path / "out", release) == {"11/p1-s1": 0, "12/p1-s1": 0}
    assert [sample.name for sample in truth_samples(release / "samples.dev.txt", SetParams())] == ["13/p1-s1"]


def test_ossq_by_system_and_by_work(tmp_path):
    files = {}
    for work in "sq7", "sq8":
        for kind, picture in ("scanned", SCAN), ("synthetic", RENDER):
            folder, stem = f"scores/Composer/{work}", f"{work}:0001:0002"
            files[f"{folder}/{work}.musicxml"] = written(OTHER)
            files[f"{folder}/images/{kind}/systemwise/{stem}.png"] = picture
            files[f"{folder}/musicxml/{kind}/systemwise/{stem}.musicxml"] = written(SONG)
    release = write(tmp_path / "ossq", files)
    assert unpack(release, tmp_path / "out", SetParams(pictures="rendered", only=["sq8:*"])) == 1
    assert (tmp_path / "out/sq8-0001-0002.png").read_bytes() == RENDER
    found = edits(tmp_path / "out", release)
    assert found["sq8:0001:0002"] == 0 < found["sq7:0001:0002"]
