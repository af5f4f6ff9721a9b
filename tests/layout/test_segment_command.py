import json
import subprocess
import sys

import numpy as np
from click.testing import CliRunner
from PIL import Image

from rastrum.cli.main import main
from tests.layout.sheets import engraved


def test_json_lines_and_overlays_past_a_bad_file(tmp_path):
    sheets = engraved("piano"), engraved("quartet")
    first, second = (Image.fromarray(sheet.image) for sheet in sheets)
    first.save(tmp_path / "Étude 1.pdf", save_all=True, append_images=[second])
    first.save(tmp_path / "Étude 1.png")
    (tmp_path / "empty.pdf").touch()
    inputs = [str(tmp_path / name) for name in ("Étude 1.pdf", "empty.pdf", "Étude 1.png")]
    result = CliRunner().invoke(main, ["segment", *inputs, "--json", "--overlay", str(tmp_path)])
    assert result.exit_code == 1
    assert f"Error: {inputs[1]}: the file is empty\n" in result.stderr
    pages = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(page["file"], page["page"]) for page in pages] == [
        (inputs[0], 1),
        (inputs[0], 2),
        (inputs[2], 1),
    ]
    for page, sheet in zip(pages, [*sheets, sheets[0]], strict=True):
        size = sheet.image.shape[::-1] * 2
        assert np.allclose(
            [system["staves"] for system in page["systems"]], np.divide(sheet.staves, size), atol=0.01
        )
        assert np.allclose(
            [system["box"] for system in page["systems"]], np.divide(sheet.systems, size), atol=0.04
        )
    overlays = [np.asarray(Image.open(path), int) for path in tmp_path.glob("*.overlay.jpg")]
    assert [np.ptp(overlay, axis=2).max() > 100 for overlay in overlays] == [True] * 3


def test_reading_needs_no_training_library(tmp_path):
    Image.fromarray(engraved("solo", 4).image).save(tmp_path / "tune.png")
    absent = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'ultralytics', 'onnx', 'pyarrow', 'httpx']))"
    )
    program = f"{absent}; from rastrum.cli.main import main; main()"
    output = subprocess.check_output(
        [sys.executable, "-c", program, "segment", "tune.png"], cwd=tmp_path, text=True
    )
    assert output == "tune.png, page 1: 1 system (staves: 1)\n"
