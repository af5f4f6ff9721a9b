"""Samples to a corpus folder, of the same format as an engraved one."""

import dataclasses
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rastrum.corpus.manifest import Tally, library_versions
from rastrum.corpus.records import Engraving, Reject, real_names
from rastrum.corpus.rows import bar_columns, encoding_columns
from rastrum.corpus.schema import SPLITS, Row, system_schema
from rastrum.corpus.writer import ShardWriter, claim, commit, reject_lines, writing_corpus
from rastrum.errors import RastrumError
from rastrum.imaging.crops import STAFF_SPACE
from rastrum.imaging.png import image_cell
from rastrum.notation.labels import label_system, read_systems
from rastrum.notation.model import Score
from rastrum.scans.samples import Piece, ScannedSystem

_SHARD_ROWS = 2000
_STYLE = {"engraver": "scan", "music_font": "unknown", "text_font": "unknown"}
_NAME_WIDTH = 3  # staff spaces of ink before a staff that a brace or bracket does not explain


def write_corpus(
    pieces: Iterable[Piece],
    output: str | Path,
    encodings: Sequence[str] = (),
    inputs: Sequence[Path] = (),
    replace: bool = False,
) -> dict[str, Any]:
    """Write `pieces` as a corpus in `output`, a folder or an fsspec URL, and return its manifest.

    The rows also get labels in `encodings`. An earlier corpus stays until this one is whole.
    One of other scans is refused, unless `replace`, or unless it was made from one of the same `inputs`.
    """
    pieces, tally = list(pieces), Tally()
    _check_splits(pieces)
    with writing_corpus(output, "scans") as corpus:
        claim(corpus, {(piece.score_id, piece.work_id) for piece in pieces}, inputs, replace)
        for split in SPLITS:
            waiting = deque(piece for piece in pieces if piece.split == split)
            while waiting:
                with ShardWriter(corpus, split, system_schema(encodings)) as writer:
                    while waiting and writer.count < _SHARD_ROWS:  # a piece is never cut
                        writer.add(_rows(waiting.popleft(), encodings, tally))
                tally.files |= writer.files
        if not tally.files:
            first = "".join(f"; {reject.source}: {reject.detail}" for reject in tally.rejects[:1])
            raise RastrumError(f"{corpus}: not written, since no system fits its score{first}")
        manifest = {"paired": True, "tools": library_versions(encodings), "held_out_scores": 0}
        manifest["model_labelled"] = tally.model_labelled
        return commit(corpus, manifest | tally.counts(encodings), reject_lines(tally.rejects))


def _check_splits(pieces: Sequence[Piece]) -> None:
    splits: dict[str, str] = {}
    for piece in pieces:
        if piece.split not in SPLITS:
            raise RastrumError(f"{piece.source}: no split '{piece.split}'; there are {', '.join(SPLITS)}")
        if splits.setdefault(piece.work_id, piece.split) != piece.split:
            raise RastrumError(
                f"{piece.source}: its work would be in {splits[piece.work_id]} and {piece.split}"
            )


def _rows(piece: Piece, encodings: Sequence[str], tally: Tally) -> Iterator[Row]:
    rows = notes = bars = 0
    for sample in piece.samples:
        row = sample if isinstance(sample, Reject) else _row(sample, encodings)
        if isinstance(row, Reject):
            tally.rejects.append(row.of(piece.score_id, 0))
        elif isinstance(sample, ScannedSystem):
            notes += sum(len(event.notes) for event in sample.music.events())
            rows, bars = rows + 1, bars + sample.music.bar_count
            tally.model_labelled += sample.model_labelled
            tally.lost += row.get("lost", ())
            yield piece._asdict() | row
    summary = Engraving(
        piece.score_id, piece.work_id, 0, piece.source, piece.licence, piece.credit, "", "", notes, bars
    )._replace(notice=piece.notice)
    tally.built.append((piece.split, summary, rows))


def _row(sample: ScannedSystem, encodings: Sequence[str]) -> Row | Reject:
    music = _as_pictured(sample)
    label = label_system(music)
    if repairs := read_systems([label.text]).repairs:
        return Reject("label", f"page {sample.page + 1}: {repairs[0]}", sample.system_index)
    title, composer = ("", "") if sample.model_labelled else real_names(sample.whole or sample.music)
    row = bar_columns(sample.bars) | {
        "title": title,
        "composer": composer,
        "variations": [],
        "image": image_cell(sample.picture.image),
        "abc": label.text,
        "heading": label.heading,
        "heading_box": None,
        "variant": 0,
        "page": sample.page,
        "system_index": sample.system_index,
        "box": sample.box,
        "staff_space": STAFF_SPACE,
        "staves": [
            {"box": box, "abc": abc} for box, abc in zip(sample.picture.staves, label.staves, strict=True)
        ],
        "symbols": [],
        "style": json.dumps(_STYLE | ({"label": "model-labelled"} if sample.model_labelled else {})),
    }
    if encodings:
        encoding_columns(row, music, encodings)
    return row


def _as_pictured(sample: ScannedSystem) -> Score:
    """The music without its title, which seldom is as the edition prints it, or names that are not printed."""
    image, boxes = sample.picture.image, sample.picture.staves
    left, top, bottom = boxes[0][0], boxes[0][1], boxes[-1][3]
    margin = image[max(0, round(top)) : round(bottom), : max(0, round(left - _NAME_WIDTH * STAFF_SPACE))]
    staves = sample.music.staves
    if (margin < 128).any(axis=0).sum() < STAFF_SPACE:
        staves = [dataclasses.replace(staff, name="", short_name="") for staff in staves]
    return dataclasses.replace(sample.music, staves=staves, titles=[], composers=[], lyricists=[])
