"""Fingerprints of the music itself, whatever its title or file format."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from rastrum.notation.model import MarkKind, Score, Staff

_PHRASE = 12  # melodic moves
_VARIETY = 10  # different pairs of moves in a phrase: scales and broken chords are common to all music
_SKETCH = 64  # phrases kept of a score
_SHARED = 6  # of those, how many make two scores one work
_NEIGHBOURS = 8
_MUSICAL_MARKS = (MarkKind.DYNAMIC, MarkKind.HARMONY)


class Content(NamedTuple):
    exact: str  # of notes, rhythm, articulation, dynamics and chord symbols
    melodies: str  # of the top lines, in any key
    sketch: str
    notes: int


def describe_content(score: Score) -> Content:
    exact, notes = hashlib.sha256(), 0
    for staff in score.staves:
        for measure in staff.measures:
            events = [
                (e.onset, e.duration, [(n.step, n.alter) for n in e.notes], e.ornaments, len(e.slur_starts))
                for voice in measure.voices
                for e in voice
                if e.notes
            ]
            marks = [(m.onset, m.harmony or m.text) for m in measure.marks if m.kind in _MUSICAL_MARKS]
            exact.update(repr((events, marks)).encode())
            notes += sum(len(event[2]) for event in events)
    melodies = [_moves(staff) for staff in score.staves]
    # The smallest hashes are a sample that two scores agree on. Python hashes integers alike in every run.
    ranked = sorted({phrase for moves in melodies for phrase in _phrases(moves)}, key=hash)
    phrases = [hash(phrase) for phrase in islice(filter(_is_distinctive, ranked), _SKETCH)]
    return Content(
        exact.hexdigest()[:16],
        hashlib.sha256(repr(melodies).encode()).hexdigest()[:16] if any(melodies) else "",
        np.array(phrases, "<i8").tobytes().hex(),
        notes,
    )


def _moves(staff: Staff) -> list[int]:
    """From each top note to the next: the interval and the ratio of their lengths, as one number."""
    line = [
        (event.notes[-1].step, event.duration)
        for measure in staff.measures
        for voice in measure.voices[:1]
        for event in voice
        if event.notes and event.duration
    ]
    return [(b - a) * 1000 + min(12 * after // before, 999) for (a, before), (b, after) in pairwise(line)]


def _phrases(moves: list[int]) -> Iterator[tuple[int, ...]]:
    return zip(*(moves[start:] for start in range(_PHRASE)), strict=False)


def _is_distinctive(phrase: tuple[int, ...]) -> bool:
    return len(set(pairwise(phrase))) >= _VARIETY


def similar_pairs(sketches: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Indices of scores that share phrases, found by one sort rather than by comparing all pairs."""
    phrases = np.frombuffer(b"".join(map(bytes.fromhex, sketches)), "<i8")
    owners = np.repeat(np.arange(len(sketches)), [len(sketch) // 16 for sketch in sketches])
    order = np.argsort(phrases, kind="stable")
    phrases, owners = phrases[order], owners[order]
    pairs = []
    # Of a phrase's many owners only near ones are paired. The chain still joins them all.
    for gap in range(1, _NEIGHBOURS + 1):
        same = phrases[gap:] == phrases[:-gap]
        pairs.append(owners[:-gap][same] * len(sketches) + owners[gap:][same])
    codes, counts = np.unique(np.concatenate(pairs), return_counts=True)
    return (divmod(code, len(sketches)) for code in codes[counts >= _SHARED].tolist())
