"""Changes to musicdiff that save time and leave every number as it was. Only a child process makes them."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from inspect import getclosurevars
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from music21.clef import Clef
from music21.note import GeneralNote
from music21.spanner import SpannerBundle
from musicdiff import Comparison, comparison

from rastrum.evaluation.bar_alignment import Bar, Edits, align_bars

# Without their memos, whose keys take longer to spell than the answers take to find.
_compare_marks = getclosurevars(Comparison._extras_set_distance).nonlocals["func"]
_compare_notes = getclosurevars(Comparison._notes_set_distance).nonlocals["func"]


@contextmanager
def quick_comparison() -> Iterator[None]:
    """Within it, operations also refer to the very notes that were compared, not to copies."""
    shallow = SimpleNamespace(copy=copy.copy, deepcopy=lambda edits: (list(edits[0]), edits[1]))
    with (
        patch.object(comparison, "copy", shallow),
        patch.object(Comparison, "_block_diff_lin", partial(align_bars, compare=_compare_bars)),
    ):
        yield


@contextmanager
def quick_annotation() -> Iterator[None]:
    look_up = GeneralNote.getContextByClass

    def all_but_clefs(note: Any, kind: Any, **options: Any) -> Any:
        # musicdiff looks up every note's clef, and uses it only at a level of detail that we never ask for.
        return None if kind is Clef else look_up(note, kind, **options)

    def holds(bundle: Any, spanner: Any) -> bool:
        # It also searches all the score's slurs for each one of them.
        if "members" not in vars(bundle):
            bundle.members = set(map(id, bundle))
        return id(spanner) in bundle.members or spanner in iter(bundle)

    with (
        patch.object(GeneralNote, "getContextByClass", all_but_clefs),
        patch.object(SpannerBundle, "__contains__", holds, create=True),
    ):
        yield


def _compare_bars(ours: Bar, theirs: Bar) -> Edits:
    if ours == theirs:
        return [], 0
    parts = [
        _compare_notes(ours.annot_notes, theirs.annot_notes),
        _compare_marks(ours.extras_list, theirs.extras_list),
        Comparison._lyrics_diff_lin(ours.lyrics_list, theirs.lyrics_list),
    ]
    return [operation for operations, _ in parts for operation in operations], sum(cost for _, cost in parts)
