"""Pages are read on several cores as they are on one."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from rastrum.errors import RastrumError
from rastrum.imaging.pages import read_inputs
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.transcription import transcriber as module
from rastrum.transcription.assembly import assemble
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.results import MissingPage, systems_of
from tests.transcription.scripted import Scripted, solo


@pytest.fixture(scope="module")
def shipped():
    return load_transcriber(workers=2)


@pytest.fixture(scope="module")
def pages(air):
    cover, page = read_inputs([air / "cover.png", air / "page 1.png"])
    # The air's first two systems, after which its metre opens no new piece.
    cut = replace(page, file=Path("cut.png"), image=page.image.copy())
    layout = module.segment_page(page.image, module.Detector())
    cut.image[round(layout.frame.to_page(layout.systems[2].box[:2])[1]) :] = 255
    return [cover, cut, page, MissingPage(RastrumError("lost")), page]


def outcome(transcriber, pages):
    result = assemble(systems_of(transcriber.read_pages(pages, scans=True)))
    systems = [(own.read.opens_piece, own.read.scan) for own in result.systems]
    return write_musicxml(result.score), result.confidences, result.remarks, systems


def elsewhere(function, items, cores):
    """Every item is drawn ahead, and goes to another process."""
    function = pickle.loads(pickle.dumps(function))
    for item in pickle.loads(pickle.dumps(list(items))):
        yield pickle.loads(pickle.dumps(function(item)))


def test_the_score_does_not_depend_on_the_workers(shipped, pages, monkeypatch):
    alone = outcome(replace(shipped, workers=1), pages)
    assert [opens for opens, _ in alone[3]][:5] == [True, False, False, False, False]
    assert outcome(shipped, pages) == alone
    monkeypatch.setattr(module, "map_on_cores", elsewhere)
    assert outcome(shipped, pages) == alone


@pytest.mark.parametrize(
    ("changes", "cores"),
    [
        ({}, 2),
        ({"recogniser": Scripted(solo("c8 |"))}, 1),
        ({"segment": lambda *_: None}, 1),
        ({"params": DecodeParams(ctc_context=False)}, 1),
    ],
)
def test_what_needs_the_page_before_or_this_process_stays_here(shipped, monkeypatch, changes, cores):
    asked = []

    def noting(function, items, cores):
        asked.append(cores)
        yield from items

    monkeypatch.setattr(module, "map_on_cores", noting)
    assert not list(replace(shipped, **changes).read_pages([]))
    assert asked == [cores]


def test_no_workers_is_an_error(shipped):
    with pytest.raises(RastrumError, match="above 0"):
        replace(shipped, workers=0)
