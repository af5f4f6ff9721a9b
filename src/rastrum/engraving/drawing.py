"""What any engraver returns: pages, where the staves are, and what was drawn."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Box(NamedTuple):
    """In points from the page's top left corner."""

    x0: float
    y0: float
    x1: float
    y1: float


class SymbolKind(StrEnum):
    NOTEHEAD = "notehead"
    REST = "rest"
    CLEF = "clef"
    ACCIDENTAL = "accidental"  # before a note or in a key signature
    METRE = "metre"
    DOT = "dot"
    FLAG = "flag"
    DYNAMIC = "dynamic"
    TEXT = "text"
    OTHER = "other"


class Symbol(NamedTuple):
    kind: SymbolKind
    name: str  # the SMuFL name, or for text and dynamics the characters
    x: float  # the origin, in points: for a notehead, its left edge at the height of its line or space
    y: float


@dataclass(slots=True)
class DrawnStaff:
    index: int  # into Score.staves; an engraver may leave empty staves out of a system
    box: Box  # top line to bottom line
    space: float  # between two lines, in points


@dataclass(slots=True)
class DrawnSystem:
    bars: range  # of the score
    box: Box  # all of its ink, the heading apart
    staves: list[DrawnStaff]
    symbols: list[Symbol] = field(default_factory=list)


@dataclass(slots=True)
class DrawnPage:
    width: float
    height: float
    systems: list[DrawnSystem]
    rasterise: Callable[[float], NDArray[np.uint8]]  # pixels per point -> grey picture, white paper
    heading: list[Symbol] = field(default_factory=list)  # title and authors, on the first page
