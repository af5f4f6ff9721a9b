"""Annotated pages on disk: a folder for each, with its picture and every state of every annotation of it.

Files are only ever added, so nothing that an annotator did can be lost.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AwareDatetime, BaseModel, ValidationError

from rastrum.errors import RastrumError
from rastrum.imaging.crops import Grey
from rastrum.layout.model import Box
from rastrum.outputs import write_atomically
from rastrum.params import describe_fault
from rastrum.text import read_text

FORMAT_VERSION: Literal[1] = 1
PICTURE = "page.webp"
_AGREEMENT = 0.7  # intersection over union
# How far a staff may stick out of its system: in widths of the page, and in its own height.
_SLACK_BESIDE, _SLACK_ABOVE = 0.015, 0.25


class SystemBoxes(BaseModel):
    """The boxes of a system and of its staves, in fractions of the page."""

    box: Box
    staves: list[Box]

    def holds(self, staff: Box) -> bool:
        """Whether the staff lies inside the system's box, as nearly as a hand draws."""
        slack = np.tile([_SLACK_BESIDE, _SLACK_ABOVE * (staff[3] - staff[1])], 2)
        return bool(np.all(np.subtract(staff, self.box) * [-1, -1, 1, 1] <= slack))


class Annotation(BaseModel):
    format_version: Literal[1] = FORMAT_VERSION
    source: str  # the file and page that were pushed
    task: str  # these two tell tasks and annotations apart, across servers too
    name: str
    annotator: str
    updated: AwareDatetime
    systems: list[SystemBoxes] = []
    faults: list[str] = []  # of boxes that `systems` cannot hold
    withdrawn: bool = False  # it has since been deleted in Label Studio
    drawn: list[dict[str, object]] = []  # as Label Studio gave it

    @property
    def all_faults(self) -> list[str]:
        """The faults that keep it from being trained on, those of labels that were pulled earlier too."""
        strayed = (system.box for system in self.systems if not all(map(system.holds, system.staves)))
        return self.faults + [f"{box_name('system', box)} does not hold all of its staves" for box in strayed]


@dataclass(frozen=True)
class LabelledPage:
    folder: Path
    annotations: list[Annotation]  # each in its latest state, oldest first

    @property
    def sound(self) -> list[Annotation]:
        return [each for each in self.annotations if not each.all_faults and not each.withdrawn]

    @property
    def settled(self) -> Annotation | None:
        """The latest annotation that most of them agree with, if there is one."""
        for one in reversed(self.sound):
            if 2 * sum(not difference(one.systems, other.systems) for other in self.sound) > len(self.sound):
                return one
        return None


def page_digest(image: Grey) -> str:
    """A page's name by its pixels: the same in a file that has been renamed, and in two files that share it."""
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def read_labels(folder: Path) -> Iterator[LabelledPage]:
    for picture in sorted(folder.glob(f"*/{PICTURE}")):
        yield read_labelled_page(picture.parent)


def read_labelled_page(folder: Path) -> LabelledPage:
    states = sorted(
        map(_read_annotation, folder.glob("*.json")), key=lambda state: (state.updated, state.withdrawn)
    )
    latest = {state.name: state for state in states}
    return LabelledPage(folder, sorted(latest.values(), key=lambda state: state.updated))


def _read_annotation(path: Path) -> Annotation:
    try:
        values = json.loads(read_text(path))
        if (version := values["format_version"]) != FORMAT_VERSION:
            raise RastrumError(f"{path}: format version {version}, but this Rastrum reads {FORMAT_VERSION}")
        return Annotation.model_validate(values)
    except ValidationError as error:
        raise RastrumError(f"{path}: {first_fault(error)}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise RastrumError(f"{path}: not an annotation as `rastrum annotate pull` writes it") from error


def first_fault(error: ValidationError) -> str:
    """The key of a JSON value that is wrong, and why."""
    cause = error.errors()[0]
    return describe_fault(cause["msg"].partition(" or instance of ")[0], cause["loc"])


def add_annotation(folder: Path, annotation: Annotation) -> bool:
    """Store this state of an annotation beside the earlier ones. False if it is there already."""
    text = annotation.model_dump_json(indent=1).encode() + b"\n"
    return add_file(
        folder / f"{annotation.updated:%Y%m%dT%H%M%S}-{hashlib.sha256(text).hexdigest()[:8]}.json", text
    )


def add_file(path: Path, content: bytes) -> bool:
    if path.exists():
        return False
    write_atomically(path, content)
    return True


def difference(one: Sequence[SystemBoxes], other: Sequence[SystemBoxes]) -> str | None:
    """The first way in which two annotations of a page disagree."""
    if len(one) != len(other):
        return f"{len(one)} systems against {len(other)}"
    for number, (system, overlaps) in enumerate(
        zip(one, iou([s.box for s in one], [s.box for s in other]), strict=True), 1
    ):
        partner = other[overlaps.argmax()]
        if len(system.staves) != len(partner.staves):
            return f"system {number} has {len(system.staves)} staves against {len(partner.staves)}"
        least = iou(system.staves, partner.staves).max(axis=1, initial=0).min(initial=overlaps.max())
        if least < _AGREEMENT:
            return f"boxes in system {number} overlap by only {least:.0%}"
    return None


def box_name(label: str, box: Box) -> str:
    """Words by which an annotator finds the box."""
    return f"the {label} {box[1]:.0%} down the page"


def iou(these: Sequence[Box], those: Sequence[Box]) -> NDArray[np.float64]:
    """Intersection over union, [these, those]."""
    a, b = np.reshape(these, (-1, 1, 4)), np.reshape(those, (1, -1, 4))
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=2)
    areas = sum((boxes[..., 2:] - boxes[..., :2]).prod(axis=2) for boxes in (a, b))
    return np.asarray(shared / np.maximum(areas - shared, 1e-12))
