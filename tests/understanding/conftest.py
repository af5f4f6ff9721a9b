import os

import pytest
from PIL import Image

from rastrum.corpus.schema import Corpus
from rastrum.understanding import services
from tests.understanding.server import run, serving

BARS = "GABc dedB|c2A2 B2G2|dBGB cAFA|G4 D4|efge dBGB|cdec BGEG|A2c2 B2d2|g8|"


@pytest.fixture(autouse=True)
def provider(monkeypatch):
    """Stands for every hosted service, so that no test can reach a real one, or see a real key."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")):
            monkeypatch.delenv(name)
    with serving() as server:
        for name, known in services.PROVIDERS.items():
            monkeypatch.setitem(services.PROVIDERS, name, known._replace(url=f"{server.url}/{name}"))
        yield server


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def blank(tmp_path):
    Image.new("L", (300, 400), 255).save(tmp_path / "blank.png")
    return tmp_path / "blank.png"


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("understanding")
    (folder / "air.abc").write_text(f"X:1\nT:Air\nM:4/4\nL:1/8\nK:G\n{BARS * 4}]\n")
    build = "build: {styles: plain, variations: plain, validation_share: 0, test_share: 0, workers: 1}"
    (folder / "params.yaml").write_text(build)
    result = run("build", folder / "air.abc", "-o", folder / "corpus", "--params", folder / "params.yaml")
    assert result.exit_code == 0, result.output
    return folder / "corpus"


@pytest.fixture(scope="session")
def page(corpus):
    (row,) = Corpus(corpus).pages("train")
    path = corpus.parent / "private name.png"
    path.write_bytes(row["image"]["bytes"])
    return path
