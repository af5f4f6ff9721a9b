import sys
from pathlib import Path
from uuid import uuid4

import pytest

import rastrum
from rastrum import fingerprints
from rastrum.corpus.ingest import BundleTask, parse_file
from rastrum.corpus.records import Origin
from rastrum.corpus.shards import ShardTask
from rastrum.errors import RastrumError
from rastrum.fingerprints import code_name, fingerprint
from tests.corpus.scores import musicxml

PACKAGE = Path(rastrum.__file__).parent
TOY = {
    "__init__.py": "import os\nos.environ['TOY'] = 'on'",
    "job/__init__.py": "",
    "job/main.py": '''
"""The toy."""
import click
from importlib import import_module
from math import floor as rounded
from .tools import scale

@click.option("--size", help="How large.")
def work(size, kind, neighbour):
    """Does the work."""
    from TOY.job import late
    page = template("page.html")  # a comment
    print(f"TOY.job.{kind}")
    return import_module(f"TOY.job.{kind}_driver"), rounded(scale(size)), late.VALUE, page, neighbour

def neighbour():
    return 1
''',
    "job/tools.py": "FACTOR = 2\nTABLE = {}\nTABLE['a'] = 3\ndef scale(x): return x * FACTOR\ndef idle(): return 4",
    "job/late.py": "VALUE = 5",
    "job/fast_driver.py": "SPEED = 6",
    "job/unused.py": "SPEED = 7",
    "job/templates/page.html": "{% extends 'base.html' %}",
    "job/templates/base.html": "base",
    "job/templates/other.html": "other",
}


@pytest.fixture
def toy_digests(tmp_path, monkeypatch):
    name = f"toy{uuid4().hex}"
    monkeypatch.syspath_prepend(tmp_path)

    def digests(file="__init__.py", old="", new=""):
        assert old in TOY[file]
        for own, text in (TOY | {file: TOY[file].replace(old, new)}).items():
            (tmp_path / name / own).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / own).write_text(text.replace("TOY.", f"{name}."))
        fingerprints._data_files.cache_clear()  # as in a new process
        return fingerprint([f"{name}.job.main:work"]).digests

    yield digests
    assert name not in sys.modules


def test_what_decides_a_result_changes_the_fingerprint(toy_digests):
    before = toy_digests()
    for change in [
        ("job/main.py", "scale(size)", "scale(size + 1)"),
        ("job/main.py", "floor as", "ceil as"),
        ("job/tools.py", "2", "2.0"),
        ("job/tools.py", "3", "30"),
        ("job/late.py", "5", "50"),
        ("job/fast_driver.py", "6", "60"),
        ("job/templates/base.html", "base", "vase"),
        ("__init__.py", "'on'", "'off'"),
    ]:
        assert toy_digests(*change) != before, change
    assert toy_digests() == before


def test_prose_layout_and_other_code_do_not(toy_digests):
    before = toy_digests()
    for change in [
        ("job/main.py", "a comment", "another"),
        ("job/main.py", "The toy.", "A toy."),
        ("job/main.py", '"""Does the work."""', ""),
        ("job/main.py", "How large.", "The size."),
        ("job/main.py", 'template("page.html")', "template(\n'page.html',\n)\n"),
        ("job/main.py", "return 1", "return 10"),
        ("job/main.py", "import scale", "import idle, scale"),
        ("job/tools.py", "4", "40"),
        ("job/unused.py", "7", "70"),
        ("job/templates/other.html", "other", "another"),
    ]:
        assert toy_digests(*change) == before, change


def test_code_that_is_missing_or_broken_is_not_hashed_as_nothing(toy_digests):
    with pytest.raises(RastrumError, match=r"rastrum\.moved:work: its source code was not found"):
        fingerprint(["rastrum.moved:work"])
    with pytest.raises(RastrumError, match=r"late\.py: not valid Python"):
        toy_digests("job/late.py", "5", "(")


def test_a_shard_depends_on_both_engravers_and_not_on_midi():
    modules = fingerprint(map(code_name, [BundleTask, ShardTask])).digests.keys()
    assert modules > {"rastrum.engraving.musescore.pages", "rastrum.engraving.verovio.mei"}
    assert not modules & {"rastrum.notation.playback.midi", "rastrum.corpus.publish", "rastrum.corpus.card"}


def test_all_code_that_really_runs_is_in_the_fingerprint():
    called = set()
    sys.setprofile(lambda frame, *_: called.add((frame.f_globals.get("__name__", ""), frame.f_code)))
    try:
        parse_file(Origin("a.musicxml"), musicxml(0))
        parse_file(Origin("a.abc"), b"X:1\nK:G\nGABc|]\n")
        parse_file(Origin("a.krn"), b"**kern\n4c\n*-\n")
    finally:
        sys.setprofile(None)
    names = {
        f"{module}:{code.co_qualname.partition('.')[0]}"
        for module, code in called
        if Path(code.co_filename).is_relative_to(PACKAGE) and not code.co_qualname.startswith("<")
    }
    assert len(names) > 50
    assert names - fingerprint([code_name(parse_file)]).names == set()


def test_each_shipped_data_file_is_reached_by_some_command():
    commands = (f"rastrum.cli.{path.stem}" for path in PACKAGE.glob("cli/[a-z]*.py") if path.stem != "main")
    files = {
        path.relative_to(PACKAGE.parent).as_posix()
        for path in PACKAGE.glob("*/**/*.*")
        if path.suffix != ".py" and "__pycache__" not in path.parts
    }
    assert files - fingerprint(commands).digests.keys() == set()
