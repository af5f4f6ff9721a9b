"""Shard rows to training examples: a picture, its label's tokens, and the tokens that came before."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from rastrum.corpus.anchors import AnchoredStaff, anchored_staves
from rastrum.corpus.schema import Row, row_labels
from rastrum.errors import RastrumError
from rastrum.imaging.crops import Edges, Grey
from rastrum.notation.abc.lexer import AnchorKind
from rastrum.notation.abc.spelling_order import Sign
from rastrum.recognition.model.anchor_tokens import lex_tokens
from rastrum.recognition.model.context import History, Tokens, first_voice, follows, has_voice_lines
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.model.pictures import (
    LABEL_COLUMNS,
    PICTURE_COLUMNS,
    Points,
    SystemInput,
    strip_points,
    unit_pictures,
)
from rastrum.tokenization.attributes import ATTRIBUTES, attribute_classes
from rastrum.tokenization.tokenizer import Tokenizer

# Neighbouring rows look alike, so a row group is dealt out in up to this many slices. Each reads all of it.
_SLICES = 8
_ROWS_IN_SLICE = 4
_CONTEXT_ROWS = 32


class Slice(NamedTuple):
    shard: Path
    group: int
    rows: range  # of that row group


class SymbolTargets(NamedTuple):
    """What a network with symbols is taught of each token of a label: where it stands, and what it is."""

    kinds: NDArray[np.uint8]
    points: Points  # [tokens, 2], in pixels of the strip
    attributes: NDArray[np.uint8]  # [tokens, attributes]
    letters: NDArray[np.bool_]  # whether it spells words
    placed: bool  # False where only the kinds are known


@dataclass(frozen=True)
class Example:
    picture: Grey
    context: Tokens
    label: Tokens
    first_voice: Tokens  # the part of the label that runs once from left to right, for CTC
    symbols: SymbolTargets | None = None  # of a staff, for a network with symbols

    @property
    def length(self) -> int:
        return len(self.context) + len(self.label)

    @property
    def placed(self) -> bool:
        """False where the network needs its symbols' places, and the row has none."""
        return self.symbols is None or self.symbols.placed


def list_slices(shards: Sequence[Path]) -> list[Slice]:
    """The shards' rows in interleaved slices, which are what pools are made of."""
    slices = []
    for shard in shards:
        try:
            metadata = pq.read_metadata(shard)
        except pa.ArrowInvalid as error:
            raise RastrumError(f"{shard}: not a whole Parquet file: {error}") from error
        for group in range(metadata.num_row_groups):
            rows = metadata.row_group(group).num_rows
            count = min(_SLICES, -(-rows // _ROWS_IN_SLICE))
            slices += [Slice(shard, group, range(first, rows, count)) for first in range(count)]
    return slices


def read_examples(piece: Slice, model: NetworkParams, tokenizer: Tokenizer) -> Iterator[Example]:
    """A slice's examples, but for systems that the tokenizer's encoding has lost. Only ABC labels a heading."""
    encoding = tokenizer.encoding
    further = [] if encoding == "abc" else [encoding]
    columns = LABEL_COLUMNS + further
    with pq.ParquetFile(piece.shard) as shard:
        drawn = ["symbols"] * model.uses_symbols
        table = shard.read_row_group(piece.group, PICTURE_COLUMNS + further + drawn, use_threads=False)
        labels = table.select(columns)
        for group in reversed(range(piece.group)):
            if len(labels) - len(table) >= _CONTEXT_ROWS or not labels["system_index"][0].as_py():
                break
            labels = pa.concat_tables([shard.read_row_group(group, columns, use_threads=False), labels])
    rows: list[Row] = labels.to_pylist()

    @cache
    def tracks(index: int) -> list[Tokens]:
        return [tokenizer.encode(text) for text in row_labels(rows[index], encoding, model.unit) or []]

    def contexts(index: int) -> list[Tokens]:
        first, shortest = index, 0
        while first and shortest < model.context_tokens and follows(rows[first], rows[first - 1]):
            first -= 1
            shortest += min(map(len, tracks(first)), default=0)
        history = History(model.context_tokens)
        for earlier in range(first, index):
            history.add(tracks(earlier))
        return history.contexts(len(tracks(index)))

    for place in piece.rows:
        index = len(rows) - len(table) + place
        if not tracks(index):
            continue
        [row] = table.slice(place, 1).to_pylist()
        system = SystemInput.from_row(row)
        pictures = unit_pictures(system, model)
        if len(pictures) > len(tracks(index)):
            heading = pictures.pop(0)
            if encoding == "abc":
                yield Example(heading, [], tokenizer.encode(row["heading"]), [])
        if model.uses_symbols:
            yield from _with_symbols(
                row, system, zip(pictures, contexts(index), strict=True), model, tokenizer
            )
            continue
        for picture, context, label in zip(pictures, contexts(index), tracks(index), strict=True):
            yield Example(
                picture, context, label, first_voice(label) if has_voice_lines(tokenizer) else label
            )


def _with_symbols(
    row: Row,
    system: SystemInput,
    strips: Iterable[tuple[Grey, Tokens]],
    model: NetworkParams,
    tokenizer: Tokenizer,
) -> Iterator[Example]:
    """A system's examples, but for the few engraved staves whose symbols cannot be matched to their labels."""
    for staff, box, (picture, context) in zip(anchored_staves(row), system.staves, strips, strict=True):
        label = tokenizer.encode(staff.label)
        symbols = _symbol_targets(staff, label, system, box, model, tokenizer)
        if symbols.placed or staff.anchors is None:
            yield Example(picture, context, label, first_voice(label), symbols)


def _symbol_targets(
    staff: AnchoredStaff,
    label: Tokens,
    system: SystemInput,
    box: Edges,
    model: NetworkParams,
    tokenizer: Tokenizer,
) -> SymbolTargets:
    states, own_kinds = zip(*lex_tokens(label, tokenizer), strict=True)
    kinds = np.array(own_kinds, np.uint8)
    letters = np.array([False, *(state.in_phrase for state in states[:-1])])
    points = np.zeros((len(label), 2), np.float32)
    attributes = np.zeros((len(label), len(ATTRIBUTES)), np.uint8)
    anchors = staff.anchors or []
    placed = bool(anchors) and [_kind(anchor.sign) for anchor in anchors] == kinds[kinds > 0].tolist()
    if placed:
        points[kinds > 0] = strip_points(system, box, model, np.array([a.point for a in anchors], np.float32))
        attributes[kinds > 0] = [attribute_classes(anchor.sign) for anchor in anchors]
    return SymbolTargets(kinds, points, attributes, letters, placed)


def _kind(sign: Sign) -> AnchorKind:
    return AnchorKind.NOTEHEAD if sign.note else AnchorKind.REST if sign.event else AnchorKind.BARLINE
