"""A decoded staff's symbols, brought from its strip back into its system's picture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rastrum.notation.model import Place
from rastrum.recognition.model.anchor_tokens import Kind, lex_tokens
from rastrum.recognition.model.coverage import KIND, PROBABILITY, X, Y
from rastrum.recognition.model.pictures import Points
from rastrum.recognition.model.settings import COLUMN_WIDTH
from rastrum.recognition.reading.decoding import Decoded, Floats
from rastrum.recognition.reading.tracking import FoundSymbols
from rastrum.tokenization.tokenizer import NEWLINE, Tokenizer


class InkSymbol(NamedTuple):
    """A notehead, rest or barline that the network found on a staff."""

    kind: Kind
    x: float  # in pixels of the system's picture
    y: float
    probability: float
    attributes: Floats  # log-probabilities [attributes, classes]
    readings: int  # how many voices have read it


class PlacedStaff(NamedTuple):
    symbols: list[InkSymbol]  # symbol 0 stands for none
    voices: list[list[Place]]  # the place of each notehead and rest, in the order of the label
    barlines: list[float]  # where each bar of the first voice ends


def place_staff(
    decoded: Decoded, found: FoundSymbols, tokenizer: Tokenizer, to_system: Callable[[Points], Points]
) -> PlacedStaff:
    """`to_system` takes pixels of the strip to those of the system's picture."""
    table = found.table
    points = to_system(table[:, [X, Y]] * COLUMN_WIDTH).tolist()
    readings = np.bincount(np.array(decoded.symbols, np.int64), minlength=len(table)).tolist()
    symbols = [
        InkSymbol(Kind(int(row[KIND])), x, y, float(row[PROBABILITY]), attributes, count)
        for row, (x, y), attributes, count in zip(table, points, found.attributes, readings, strict=True)
    ]
    lines: list[list[tuple[Kind, int]]] = [[]]
    # A label that was cut off has no symbol for its last token.
    lexed = zip(decoded.tokens, lex_tokens(decoded.tokens, tokenizer), [*decoded.symbols, 0], strict=False)
    for token, (_, kind), symbol in lexed:
        if kind:
            lines[-1].append((kind, symbol))
        elif token == NEWLINE and lines[-1]:
            lines.append([])
    voices = [list(zip(line, _places(line, symbols), strict=True)) for line in lines if line]
    return PlacedStaff(
        symbols,
        [[place for (kind, _), place in voice if kind != Kind.BARLINE] for voice in voices],
        [place.x for voice in voices[:1] for (kind, _), place in voice if kind == Kind.BARLINE],
    )


def _places(line: list[tuple[Kind, int]], symbols: list[InkSymbol]) -> list[Place]:
    """What was written without a symbol to point to is put between its neighbours."""
    known = [(index, symbols[symbol]) for index, (_, symbol) in enumerate(line) if symbol] or [
        (0, symbols[0])
    ]
    order = [index for index, _ in known]
    xs, ys = (np.interp(range(len(line)), order, [own[axis] for _, own in known]).tolist() for axis in (1, 2))
    return [Place(x, y, symbol) for x, y, (_, symbol) in zip(xs, ys, line, strict=True)]
