"""The names at the top level, as a newcomer calls them."""

import base64
import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rastrum
from tests.notation.checks import pitches
from tests.transcription.scripted import Scripted, solo


@pytest.fixture(scope="module")
def scripted():
    return replace(rastrum.load_transcriber(), recogniser=Scripted(solo("c8 | d8 |")), letterer=None)


def test_importing_loads_no_library():
    code = "import sys; before = set(sys.modules); import rastrum; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {"rastrum"}


def test_every_name_is_explained():
    assert all(getattr(rastrum, name).__doc__ for name in dir(rastrum))
    assert not hasattr(rastrum, "transcribed")


def test_a_page_is_read_saved_and_shown(air, tmp_path):
    result = rastrum.transcribe(str(air / "page 1.png"))
    assert result.save(tmp_path / "air.musicxml") == []
    assert pitches(rastrum.load(tmp_path / "air.musicxml")) == pitches(rastrum.load(air / "air.abc"))
    assert repr(result).startswith("<Transcription 'Air', staves=1, bars=16")
    (drawing,) = re.findall(r"svg\+xml;base64,([^\"]*)", result._repr_html_())
    assert base64.b64decode(drawing).count(b'class="measure"') == 16
    result.save(tmp_path / "air.html")
    assert (tmp_path / "air.html").read_text().count("data:image/png") == 3


@pytest.mark.parametrize(
    "given",
    [
        lambda path: path.read_bytes(),
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: Image.open(path).convert("CMYK"),
        lambda path: np.asarray(Image.open(path).convert("RGB")),
    ],
    ids=["bytes", "file", "Pillow", "NumPy"],
)
def test_pages_in_memory_follow_each_other(air, scripted, given):
    page = air / "page 1.png"
    score = rastrum.transcribe([page, given(page)], transcriber=scripted).score
    assert (score.bar_count, "from page 1.png; input 2," in score.source) == (12, True)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "^input 1: the file is empty"),
        ([], "nothing to read"),
        (np.zeros((9, 9)), "^input 1: a picture is 8-bit"),
        (np.full((900, 700), 255, np.uint8), "^input 1: no music was found"),
        ("none.pdf", "^none.pdf: No such file"),
    ],
)
def test_bad_input_is_named(scripted, source, cause):
    with pytest.raises(rastrum.RastrumError, match=cause):
        rastrum.transcribe(source, transcriber=scripted)


def test_scores_are_loaded_saved_and_converted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.abc").write_text('X:1\nK:C\nC8|]\n\nX:2\nK:C\n"Cmaj7"E8|]\n')
    with pytest.raises(rastrum.RastrumError, match="holds 2 tunes"):
        rastrum.load("book.abc")
    score = rastrum.load("book.abc", 2)
    rastrum.save(score, "short.abc", chords="short")
    assert '"CM7"' in (tmp_path / "short.abc").read_text()
    assert score == rastrum.load("book.abc", 2)
    (done,) = rastrum.convert("short.abc", "short.mxl")
    assert pitches(rastrum.load(done.output)) == "E4"
