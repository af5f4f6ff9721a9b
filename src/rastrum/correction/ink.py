"""What the network found on a staff, as evidence for or against the notes that were read there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rastrum.notation.abc.lexer import AnchorKind
from rastrum.notation.model import Event, Place
from rastrum.tokenization.attributes import ATTRIBUTES


class InkSymbol(NamedTuple):
    """A notehead, rest or barline that the network found on a staff."""

    kind: AnchorKind
    x: float  # in pixels of the system's picture
    y: float
    probability: float
    attributes: NDArray[np.float32]  # log-probabilities [attributes, classes]
    is_read: bool

    def log_probabilities(self, attribute: str) -> list[float]:
        """Of each class of one of the `ATTRIBUTES`."""
        return list(self.attributes[ATTRIBUTES.index(attribute)].tolist())


class PlacedStaff(NamedTuple):
    symbols: list[InkSymbol]  # symbol 0 stands for none
    voices: list[list[Place]]  # the place of each notehead and rest, in the order of the label
    barlines: list[float]  # where each bar of the first voice ends


@dataclass(frozen=True)
class StaffInk:
    """The symbols of a whole staff, and one bar's extent. It is empty for a network that finds no symbols."""

    symbols: Sequence[InkSymbol] = ()
    span: tuple[float, float] = (0, 0)

    def symbols_of(self, event: Event) -> list[InkSymbol]:
        return [
            self.symbols[place.symbol] for place in event.places() if 0 < place.symbol < len(self.symbols)
        ]

    def log_probabilities(self, event: Event, attribute: str) -> list[float] | None:
        """Of each class of one of the `ATTRIBUTES`, as the mean over the event's symbols."""
        rows = [symbol.log_probabilities(attribute) for symbol in self.symbols_of(event)]
        return [sum(own) / len(rows) for own in zip(*rows, strict=True)] if rows else None
