"""scripts/offline, from packing to a second run that goes on from the first one's weights."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from rastrum.recognition.model.checkpoint import Checkpoint
from tests.recognition.toy import MODEL

SCRIPTS = Path(__file__).parents[1] / "scripts/offline"
TUNE = "X:1\nT:Air\nM:2/4\nL:1/8\nK:G\nGA Bc | d2 B2 | cB AG | A2 D2 | GA Bc | d2 g2 | fe df | g4 |]\n"
STYLES = {"families": {"one": {"style": {"engraver": "verovio", "text_font": "FreeSerif"}}}}
PARAMS = {
    "build": {
        "sources": {"tunes": {"path": "air.abc"}},
        "styles": "styles.yaml",
        "variations": "plain",
        "validation_share": 0,
        "test_share": 0,
        "workers": 1,
    },
    "tokenizer": {"size": 260},
    "train_on_gpu": {"steps": 2, "device": "cpu", "model": MODEL},
}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a kit is packed on Linux")


def test_a_kit_trains_without_the_sources_or_the_libraries_that_it_leaves_out(tmp_path):
    def run(script, *arguments):
        command = [sys.executable, SCRIPTS / script, "params.yaml", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900
        )

    def train(*arguments):
        return run("train.py", "--work", "work", "--part-mib", "0.1", *arguments)

    environment = os.environ | {"XZ_OPT": "-0", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    (tmp_path / "air.abc").write_text(TUNE)
    (tmp_path / "styles.yaml").write_text(json.dumps(STYLES))
    (tmp_path / "params.yaml").write_text(json.dumps(PARAMS))
    (tmp_path / "present").write_text("".join(f"{own.name}\n" for own in metadata.distributions()))
    python = "{}.{}".format(*sys.version_info)
    packed = run("pack.py", "-o", "kit", "--present", "present", "--python", python, "--piece-mib", "0.25")
    assert packed.returncode == 0, packed.stderr

    (tmp_path / "air.abc").unlink()
    (absent := tmp_path / "absent").mkdir()
    for name in "dvc", "dvclive", "music21", "onnx", "onnxruntime", "pillow_heif":
        (absent / f"{name}.py").write_text("raise ImportError(__name__)")
    environment["PYTHONPATH"] = str(absent)
    [late] = (tmp_path / "kit").glob("*.2of*")
    late.rename(tmp_path / late.name)
    assert f"still to come: {late.name}\n" in train("--kit", "kit", "-o", "first").stderr

    for arguments in ["--kit", ".", "-o", "first"], ["--start-from", "first/model.pt", "-o", "second"]:
        trained = train(*arguments)
        assert trained.returncode == 0, trained.stderr
    sizes = [file.stat().st_size for file in (tmp_path / "second").iterdir()]
    assert len(sizes) > 3
    assert max(sizes) <= 0.1 * 2**20
    first, second = (Checkpoint.load(tmp_path / name / "model.pt").training for name in ("first", "second"))
    assert first["params"]["seed"] != second["params"]["seed"]
    assert second["curves"][0][1]["train/loss"] < first["curves"][0][1]["train/loss"]
