"""What the network found on a staff, as evidence for or against the notes that were read there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rastrum.lettering.lines import SPACE as SPACE
from rastrum.notation.model import Event, Place
from rastrum.recognition.model.attributes import ATTRIBUTES
from rastrum.recognition.model.attributes import value_class as value_class
from rastrum.recognition.reading.placing import InkSymbol


def places_of(event: Event) -> list[Place]:
    """Of a rest, or of each notehead."""
    return [own.place for own in (*event.notes, event) if own.place]


@dataclass(frozen=True)
class StaffInk:
    """One staff of one system. It is empty for a network that finds no symbols."""

    symbols: Sequence[InkSymbol] = ()

    def symbols_of(self, event: Event) -> list[InkSymbol]:
        return [
            self.symbols[place.symbol] for place in places_of(event) if 0 < place.symbol < len(self.symbols)
        ]

    def log_probabilities(self, event: Event, attribute: str) -> list[float] | None:
        """Of each class of one of the `ATTRIBUTES`, as the mean over the event's symbols."""
        rows = [symbol.attributes[ATTRIBUTES.index(attribute)] for symbol in self.symbols_of(event)]
        return list(np.mean(rows, 0).tolist()) if rows else None
