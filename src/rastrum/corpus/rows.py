"""Scores to rows: engrave, label, audit, crop."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from pydantic import Field, field_validator

from rastrum.corpus.audit.evidence import MismatchError
from rastrum.corpus.audit.system import check_label, check_placing
from rastrum.corpus.copyist import copy_by_hand
from rastrum.corpus.records import Reject
from rastrum.corpus.schema import Row, system_schema
from rastrum.engraving.drawing import Box, DrawnPage, DrawnSystem, EngravingError, Job, Symbol, SymbolKind
from rastrum.engraving.engraver import engrave, resolve
from rastrum.engraving.style import Style
from rastrum.errors import one_line
from rastrum.imaging.crops import STAFF_SPACE, Grey, PixelBox, cut, heading_box, shifted, system_crops
from rastrum.imaging.png import image_cell
from rastrum.notation.encodings import RoundTripError, encode_system, find_encoding
from rastrum.notation.inventory import inventory
from rastrum.notation.labels import SystemLabel, label_system, read_systems
from rastrum.notation.model import Score
from rastrum.notation.slicing import excerpt
from rastrum.params import Params


class RowParams(Params):
    staff_space: float = Field(float(STAFF_SPACE), ge=4, le=32)  # in pixels of the stored pictures
    seconds: float = Field(120, gt=0)  # that an engraver may spend on one score
    encodings: tuple[str, ...] = ()  # further labels, each verified by round trip

    @field_validator("encodings")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            find_encoding(name)
            is_taken = name != "abc" and name in system_schema(["abc"]).names
            if is_taken or not re.fullmatch(r"[\w-]+", name):
                raise ValueError(f"{name} cannot be the name of a further column; offer it under another")
        return tuple(dict.fromkeys(names))


class RowJob(NamedTuple):
    score: Score  # after `make_printed`; an engraver may change it
    style: Style
    keep_pages: int = 0  # how many whole pages to keep, for the detector
    source_bars: Sequence[int | None] = ()  # as in `Variant`; by default the bars are the source's


@dataclass(slots=True)
class ScoreRows:
    """What one job of `engrave_rows` gave."""

    style: Style  # as drawn
    rows: list[Row] = field(default_factory=list)
    pages: list[Row] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    undrawn: Counter[str] = field(default_factory=Counter)  # what the engraver took out of the score


def engrave_rows(jobs: Sequence[RowJob], params: RowParams) -> Iterator[ScoreRows]:
    """Engrave `jobs`, and yield each one's rows, pages and rejects, in order. Few pages are in memory at once."""
    inventories = [inventory(job.score) for job in jobs]
    engravings = engrave([Job(job.score, job.style) for job in jobs], params.seconds)
    for pages, job, given in zip(engravings, jobs, inventories, strict=True):
        result = ScoreRows(resolve(job.style))
        sample = _PageSample(result.pages, job)
        try:
            for number, page in enumerate(pages):
                _add_page(result, job, page, number, params, sample)
            result.undrawn = given - inventory(job.score)
        except EngravingError as error:
            result = ScoreRows(result.style, rejects=[Reject(error.reason, error.detail)])
        for row, copied in copy_by_hand(result.rows, job.style):
            row["image"] = image_cell(copied)
        result.pages.sort(key=lambda row: row["page"])
        for row in result.pages:
            row["image"] = image_cell(row["image"])
        yield result


def encoding_columns(row: Row, system: Score, names: Sequence[str]) -> None:
    """Add an excerpt's labels to its row. Those that fail their round trip are null, and listed under `lost`."""
    row["lost"] = []
    for name in names:
        labels: Sequence[str | None]
        try:
            encoded = encode_system(system, name)
            labels = [encoded.system, *encoded.staves]
        except RoundTripError as error:
            row["lost"].append({"encoding": name, "detail": one_line(error)})
            labels = [None] * (1 + len(system.staves))
        if name != "abc":  # every row has that label already, so it is only verified
            for holder, label in zip([row, *row["staves"]], labels, strict=True):
                holder[name] = label


def bar_columns(bars: Sequence[int | None]) -> Row:
    """A row's `first_bar` and `last_bar`, from its bars' indices in the source."""
    numbers = [bar + 1 for bar in bars if bar is not None]
    return {"first_bar": min(numbers, default=None), "last_bar": max(numbers, default=None)}


class _PageSample:
    """A fair sample of a score's pages, drawn without knowing how many will come."""

    def __init__(self, kept: list[Row], job: RowJob) -> None:
        self._kept, self._size, self._seen = kept, job.keep_pages, 0
        self._random = Random(job.score.bar_count)

    def offer(self, page: DrawnPage, number: int, image: Grey, params: RowParams) -> None:
        place = self._seen if self._seen < self._size else self._random.randint(0, self._seen)
        self._seen += 1
        if place < self._size:
            systems = [
                {
                    "box": _fractions(system.box, page),
                    "staves": [_fractions(s.box, page) for s in system.staves],
                }
                for system in page.systems
            ]
            row = {
                "image": image.copy(),  # encoded last, since a later page may take its place
                "page": number,
                "staff_space": params.staff_space,
                "systems": systems,
            }
            self._kept[place : place + 1] = [row]


def _add_page(
    result: ScoreRows, job: RowJob, page: DrawnPage, number: int, params: RowParams, sample: _PageSample
) -> None:
    score, first = job.score, len(result.rows) + len(result.rejects)
    labels = {}
    whole = bool(page.systems)
    for index, system in enumerate(page.systems):
        placed = False
        try:
            check_placing(page, index)
            placed = True
            labels[index] = _audited_label(score, page, index)
        except MismatchError as mismatch:
            detail = (
                f"page {number + 1}, bars {system.bars.start + 1} to {system.bars.stop}: {mismatch.detail}"
            )
            result.rejects.append(Reject(mismatch.reason, detail, first + index))
        whole &= placed
    if not labels:
        return
    scale = params.staff_space / page.systems[min(labels)].staves[0].space
    image = page.rasterise(scale)
    boxes = [_scaled(system.box, scale) for system in page.systems]
    staves = [[_scaled(staff.box, scale) for staff in system.staves] for system in page.systems]
    crops = system_crops(image.shape, boxes, staves, params.staff_space)
    for index, label in labels.items():
        system = page.systems[index]
        row = _picture_columns(system, label, image, crops[index], scale)
        row |= bar_columns(job.source_bars[system.bars.start : system.bars.stop] or system.bars)
        if params.encodings:
            encoding_columns(row, _music(score, system), params.encodings)
        result.rows.append(
            row | {"page": number, "system_index": first + index, "box": _fractions(system.box, page)}
        )
    if whole:
        sample.offer(page, number, image, params)


def _music(score: Score, system: DrawnSystem) -> Score:
    return excerpt(score, system.bars, [staff.index for staff in system.staves])


def _audited_label(score: Score, page: DrawnPage, index: int) -> SystemLabel:
    label = label_system(_music(score, page.systems[index]))
    # What is audited is the text, read back, so that a fault of the writer shows too.
    reading = read_systems([label.text])
    if reading.repairs:
        raise MismatchError("label", reading.repairs[0])
    check_label(reading.score, page, index)
    return label


def _picture_columns(
    system: DrawnSystem, label: SystemLabel, page: Grey, crop: PixelBox, scale: float
) -> Row:
    image, top = cut(page, crop), crop[1]
    space = round(system.staves[0].space * scale, 3)
    staves = [shifted(_scaled(staff.box, scale), crop) for staff in system.staves]
    barlines = [Symbol(SymbolKind.BARLINE, "barline", x, system.staves[0].box.y0) for x in system.bar_ends]
    return {
        "image": image_cell(image),
        "abc": label.text,
        "heading": label.heading,
        "heading_box": heading_box(image, staves[0], space) if label.heading else None,
        "staff_space": space,
        "staves": [{"box": box, "abc": text} for box, text in zip(staves, label.staves, strict=True)],
        "symbols": [
            {"kind": kind.value, "name": name, "x": x * scale, "y": y * scale - top}
            for kind, name, x, y in system.symbols + barlines
        ],
    }


def _scaled(box: Box, scale: float) -> list[float]:
    return [edge * scale for edge in box]


def _fractions(box: Box, page: DrawnPage) -> list[float]:
    return [box.x0 / page.width, box.y0 / page.height, box.x1 / page.width, box.y1 / page.height]
