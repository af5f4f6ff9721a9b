"""A short edition: its pages as a scanner sees them, and its score with the same breaks."""

from dataclasses import dataclass

import pytest
from PIL import Image

from rastrum.engraving.drawing import Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.notation.files import parse_scores
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.printed import make_printed
from tests.layout.sheets import compose

BARS = 36


def piece(seed=0):
    [score] = parse_scores(compose("quartet", BARS, seed).encode(), "study.abc")
    score.titles = [f"Study {'ABC'[seed]}"]
    make_printed(score)
    return score


@dataclass
class Edition:
    pages: list  # pictures
    systems: list  # for each page, each system's bars and its box in pixels

    def write_scan(self, path, pages=None):
        first, *others = (page.copy() for page in pages or self.pages)  # saving leaves settings on them
        first.save(path, save_all=True, append_images=others)
        return path

    def score(self, seed=0):
        score = piece(seed)
        score.breaks = {bars.start for page in self.systems for bars, _ in page} - {0}
        return score

    def write_score(self, path, score=None):
        path.write_bytes(write_musicxml(score or self.score()))
        return path


@pytest.fixture(scope="session")
def edition():
    found = Edition([], [])
    for pages in engrave([Job(piece(), Style(page_height=200))]):
        for page in pages:
            zoom = 10 / page.systems[0].staves[0].space
            found.pages.append(
                Image.fromarray(page.rasterise(zoom)).rotate(0.7, Image.BICUBIC, fillcolor=255)
            )
            found.systems.append(
                [(system.bars, [edge * zoom for edge in system.box]) for system in page.systems]
            )
    assert len(found.pages) >= 3
    return found
