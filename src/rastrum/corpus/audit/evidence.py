"""A label and its picture's symbols, side by side, and how a difference between them is reported."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from rastrum.engraving.drawing import DrawnSystem, Symbol, SymbolKind
from rastrum.notation.model import Score
from rastrum.notation.signatures import drawn_bars

T = TypeVar("T", bound=Hashable)

_MOST_NAMED = 6


class MismatchError(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def require_same(reason: str, labelled: Counter[T], drawn: Counter[T], where: str = "") -> None:
    if labelled != drawn:
        sides = (("not drawn", labelled - drawn), ("not labelled", drawn - labelled))
        detail = "; ".join(f"{side}: {_listed(things)}" for side, things in sides if things)
        raise MismatchError(reason, f"{where}{detail}")


def _listed(things: Counter[T]) -> str:
    return ", ".join(
        f"{thing!r} x{n}" if n > 1 else repr(thing) for thing, n in things.most_common(_MOST_NAMED)
    )


class Evidence:
    """A system's label, read back as a score, beside the symbols that were drawn for it."""

    def __init__(self, label: Score, system: DrawnSystem) -> None:
        self.label, self.system = label, system
        self.space = system.staves[0].space
        self.bars = drawn_bars(label)
        # By kind, from left to right.
        self.symbols: dict[SymbolKind, list[Symbol]] = defaultdict(list)
        for symbol in sorted(system.symbols, key=attrgetter("x")):
            self.symbols[symbol.kind].append(symbol)
        boxes = [staff.box for staff in system.staves]
        self._midways = [(upper.y1 + lower.y0) / 2 for upper, lower in pairwise(boxes)]

    def by_bar(self, kind: SymbolKind) -> list[list[Symbol]]:
        """The symbols of one `kind` in each drawn bar."""
        bars: list[list[Symbol]] = [[] for _ in self.bars]
        # In tight spacing an accidental may lean over the barline before its note.
        lean = self.space * (kind is SymbolKind.ACCIDENTAL)
        inner_barlines = [x - lean for x in self.system.bar_ends[:-1]]
        for symbol in self.symbols[kind]:
            bars[bisect(inner_barlines, symbol.x)].append(symbol)
        return bars

    def nearest_staff(self, symbol: Symbol) -> int:
        return bisect(self._midways, symbol.y)

    def height(self, staff: int, position: int) -> float:
        """The y of a line or space, counted from the bottom line."""
        return self.system.staves[staff].box.y1 - position * self.space / 2

    def opening_edge(self, staff: int) -> float:
        """The x of a staff's first notehead or rest. Another staff's grace notes may come long before it."""
        symbols = self.symbols[SymbolKind.NOTEHEAD] + self.symbols[SymbolKind.REST]
        return min((symbol.x for symbol in symbols if self.nearest_staff(symbol) == staff), default=0)

    def courtesy_edge(self) -> float:
        """Signatures to the right of this announce the next system's. They are drawn, but not labelled."""
        left, right = [self.system.staves[0].box.x0, *self.system.bar_ends][-2:]
        last = [
            found[-1].x for kind in (SymbolKind.NOTEHEAD, SymbolKind.REST) if (found := self.symbols[kind])
        ]
        return max(last) if last and max(last) > left else (left + right) / 2
