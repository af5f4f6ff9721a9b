"""The few lines that a musician is told about a score, however long it is."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from rastrum.layout.model import PageLayout
from rastrum.notation.printed import printable
from rastrum.transcription.results import Doubt, MissingPage, PlacedSystem, ReadPage, ReadSystem
from rastrum.transcription.structure import StructureDoubt

UNREAD = "[not read]"
TABLATURE = "tablature is not read, and was left out"
_MOST_LISTED = 6


def page_notices(layout: PageLayout, lacks_boxes: bool) -> list[str]:
    """What is to be said of one page. It `lacks_boxes` where corrected ones were given, but none for it."""
    notices = {
        "no corrected boxes were given, so the systems were found as usual": lacks_boxes,
        "no music was found": not (layout.systems or layout.tablature),
        TABLATURE: layout.tablature,
        "small staves beside the systems (ossias, footnotes) were left out": layout.asides,
    }
    return [notice for notice, applies in notices.items() if applies]


def page_remarks(pages: Iterable[ReadPage | MissingPage]) -> list[str]:
    """Each of the pages' notices once, after the pages that it is about."""
    read = [page for page in pages if isinstance(page, ReadPage)]
    return [
        f"{_places(_by_file(page[:2] for page in read if notice in page.notices))}: {notice}"
        for notice in dict.fromkeys(notice for page in read for notice in page.notices)
    ]


def structure_remarks(labels: Sequence[str], doubts: Sequence[StructureDoubt]) -> list[str]:
    """A line for each of the first doubts, and one for all the others. `labels` name the score's bars."""

    def bars(system: PlacedSystem) -> str:
        first, last = labels[system.bars[0]], labels[system.bars[-1]]
        return f"bar {first}" if len(system.bars) == 1 else f"bars {first}-{last}"

    remarks = [
        f"check the structure of {system.read.place} ({bars(system)}): {reason}"
        for system, reason in doubts[:_MOST_LISTED]
    ]
    others = list(dict.fromkeys(bars(system) for system, _ in doubts[_MOST_LISTED:]))
    return remarks + [f"check the structure of {_listed(others)} too"] * bool(others)


def provenance(systems: Sequence[ReadSystem]) -> str:
    pages = _by_file((system.file, system.page) for system in systems if not system.is_missing)
    sources = (file.name if numbers[-1] == 1 else _places({file: numbers}) for file, numbers in pages.items())
    return f"Machine-read by Rastrum from {plain_text('; '.join(sources))}, and not proofread."


def _by_file(pages: Iterable[tuple[Path, int]]) -> dict[Path, list[int]]:
    numbers: dict[Path, list[int]] = {}
    for file, number in pages:
        numbers.setdefault(file, []).append(number)
    return numbers


def plain_text(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return printable(name.encode(errors="replace").decode())


def score_remarks(
    labels: Sequence[str], systems: Sequence[PlacedSystem], doubts: Sequence[Doubt]
) -> list[str]:
    remarks = []
    failed = [system for system in systems if system.read.failure]
    for system in failed[:_MOST_LISTED]:
        remarks.append(
            f"{system.read.place} (from bar {labels[system.bars.start]}): {system.read.failure}; it is marked {UNREAD}"
        )
    if others := [labels[system.bars.start] for system in failed[_MOST_LISTED:]]:
        remarks.append(f"the systems from bars {_listed(others)} are marked {UNREAD} too")
    opening = [system for system in systems if not system.read.is_missing][1:]
    if starts := [labels[system.bars.start] for system in opening if system.read.opens_piece]:
        remarks.append(
            f"a new movement or piece begins at bar{'s' * (len(starts) > 1)} {_listed(starts)}; "
            "--split gives each a file"
        )
    if bars := list(dict.fromkeys(doubt.bar for doubt in sorted(doubts, key=lambda d: d.confidence))):
        worst = ", ".join(labels[bar] for bar in sorted(bars[:_MOST_LISTED]))
        which = f", most of all {worst}" if len(bars) > _MOST_LISTED else f": {worst}"
        remarks.append(f"check {len(bars)} of {systems[-1].bars.stop} bars against the page{which}")
    return remarks


def _places(pages: dict[Path, list[int]]) -> str:
    return _listed(
        [f"{file.name}, page{'s' * (len(set(own)) > 1)} {_spans(own)}" for file, own in pages.items()], "; "
    )


def _spans(numbers: Iterable[int]) -> str:
    """As in "1-3, 7"."""
    runs = groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans)


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    more = len(items) - _MOST_LISTED
    return separator.join(items[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
