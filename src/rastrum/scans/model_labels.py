"""Scans without scores: a system whose reading passes every check is labelled by that reading."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rastrum.corpus.records import Reject
from rastrum.imaging.pages import Page
from rastrum.layout.model import PageLayout
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from rastrum.scans.samples import ScannedSystem
from rastrum.transcription.systems import find_systems
from rastrum.transcription.transcriber import Transcriber


def read_sure_systems(pages: Iterable[Page], transcriber: Transcriber) -> Iterator[ScannedSystem | Reject]:
    """The systems with no doubt about their structure or about any bar, and a reject for each of the others."""
    count = 0
    for index, page in enumerate(pages):
        layout = transcriber.segment(page.image, transcriber.detector)
        if layout.systems:
            yield from _read_page(page, max(index, page.number - 1), layout, count, transcriber)
        count += len(layout.systems)
    if not count:
        yield Reject("no_music", "no music was found")


def _read_page(
    page: Page, index: int, layout: PageLayout, first: int, transcriber: Transcriber
) -> Iterator[ScannedSystem | Reject]:
    """`index` is the page's in its scan, and `first` its first system's."""
    result = replace(transcriber, segment=lambda *_: layout).read([page])
    doubtful = {doubt.bar for doubt in result.doubts}
    sure = [
        not (read.failure or read.doubts) and doubtful.isdisjoint(bars) and len(staves) == len(region.staves)
        for (read, bars, staves), region in zip(result.systems, layout.systems, strict=True)
    ]
    detail = f"{page.file.name}, page {page.number}: {sure.count(False)} of {len(sure)} systems are read with doubts"
    if any(sure):
        make_printed(result.score)
    result.score.opens_piece = not first  # each page is read as if it were the first
    systems = zip(find_systems(page.image, layout), result.systems, layout.to_json()["systems"], strict=True)
    for place, (found, (_, bars, staves), region) in enumerate(systems):
        if sure[place]:
            music = excerpt(result.score, bars, staves)
            yield ScannedSystem(
                found.picture, music, index, first + place, region["box"], model_labelled=True
            )
        else:
            yield Reject("doubtful", detail, first + place)
