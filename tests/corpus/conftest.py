import shutil

import pytest

from tests.corpus.scores import build, write_tunes

# Small shards, and shares that give twelve tunes all three splits.
SMALL = {"shard_notes": 500, "validation_share": 0.25, "test_share": 0.25}


@pytest.fixture(scope="session")
def tunes(tmp_path_factory):
    folder = write_tunes(tmp_path_factory.mktemp("sources") / "tunes", range(12), bars=20)
    (folder / "TERMS.txt").write_text("Licence: CC0-1.0\nCredit: The <b>Example</b> | Society\n")
    (folder / "broken.xml").write_text("<score-partwise><part")
    return folder


@pytest.fixture(scope="session")
def built(tunes, tmp_path_factory):
    """An undisturbed build. Tests must not change it."""
    folder = tmp_path_factory.mktemp("built") / "corpus"
    build(folder, tunes, **SMALL)
    return folder


@pytest.fixture
def corpus(built, tmp_path):
    return shutil.copytree(built, tmp_path / "corpus")
