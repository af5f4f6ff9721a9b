"""Systems as they were read, made into one score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rastrum.correction.costs import Costs
from rastrum.correction.ink import StaffInk
from rastrum.correction.piece import Piece
from rastrum.correction.staves import agree_on_grouping, agree_on_names
from rastrum.correction.steps import correct_bars, correct_joins
from rastrum.errors import RastrumError
from rastrum.notation.joining import System, join_systems
from rastrum.notation.model import Mark, MarkKind, Measure, Score, Staff
from rastrum.notation.pagination import bar_labels
from rastrum.notation.playback.orchestration import assign_instruments
from rastrum.notation.signatures import drawn_bars
from rastrum.notation.slicing import copied
from rastrum.transcription.doubts import (
    bar_confidences,
    find_doubts,
    gather_evidence,
    gather_notes,
    reader_findings,
)
from rastrum.transcription.jumps import jump_remarks, move_jumps_to_barlines
from rastrum.transcription.paper import join_pages
from rastrum.transcription.pieces import heading_marks, piece_slices, tidy_heading
from rastrum.transcription.remarks import UNREAD, provenance, score_remarks, structure_remarks
from rastrum.transcription.results import PlacedSystem, ReadSystem, Transcription
from rastrum.transcription.structure import doubt_structure


def assemble(
    systems: Sequence[ReadSystem],
    remarks: Sequence[str] = (),
    costs: Costs | None = None,
    instruments: Sequence[str] = (),
) -> Transcription:
    """Join the systems, and let them outvote each other's misreadings.

    `remarks` follow those on structure. `instruments` name the parts that have no name, from the top.
    """
    if all(system.is_missing for system in systems):
        raise RastrumError("no music was found")
    score, placed = _join(systems)
    findings = reader_findings(placed)
    ink = _ink_by_bar(placed)
    pieces = [
        Piece(score, [system.bars for system in placed[own]], findings, ink, costs or Costs())
        for own in piece_slices(systems)
    ]
    as_read = copied(score)
    for piece in pieces:
        correct_bars(piece)
    evidence = gather_evidence(pieces, placed)
    notes = gather_notes(pieces, as_read)
    _write_notices(score, placed)
    move_jumps_to_barlines(score)
    correct_joins(score, pieces)
    remarks = [*remarks, *assign_instruments(score, instruments), *jump_remarks(score)]
    score.source = provenance(systems)
    labels = bar_labels(score)
    remarks = [*structure_remarks(labels, doubt_structure(score, placed, findings)), *remarks]
    confidences = bar_confidences(score, placed, evidence, findings)
    doubts = find_doubts(confidences, findings, notes)
    return Transcription(
        score, [*remarks, *score_remarks(labels, placed, doubts)], placed, confidences, doubts, evidence
    )


def _join(systems: Sequence[ReadSystem]) -> tuple[Score, list[PlacedSystem]]:
    # Correction may part a multi-bar rest that the page shows as one.
    systems = [replace(s, drawn=[own.start for own in drawn_bars(s.draft.score)]) for s in systems]
    drafts = [system.draft.score for system in systems]
    for draft in drafts:
        _as_printed(draft)
        tidy_heading(draft)
    agree_on_grouping(drafts)
    score, bars, places = join_systems([System(s.draft.score, s.draft.staves) for s in systems])
    if not score.staves:
        score.staves = [Staff([Measure() for _ in systems])]
    first = next(system.draft.score for system in systems if not system.is_missing)
    score.titles, score.composers, score.lyricists = first.titles, first.composers, first.lyricists
    join_pages(score, list(zip(drafts, bars, strict=True)))
    placed = [PlacedSystem(*entry) for entry in zip(systems, bars, places, strict=True)]
    agree_on_names(score, zip(drafts, places, (system.opens_piece for system in systems), strict=True))
    return score, placed


def _ink_by_bar(systems: Sequence[PlacedSystem]) -> dict[tuple[int, int], StaffInk]:
    """By bar and staff."""
    ink: dict[tuple[int, int], StaffInk] = defaultdict(StaffInk)
    for read, bars, places in systems:
        drawn = (bars.start + own for own in read.drawn)
        spans = dict(zip(drawn, pairwise([0, *read.bar_ends]), strict=False))
        for place, own in zip(places, read.ink, strict=False):
            ink |= {(bar, place): StaffInk(own.symbols, spans.get(bar, (0, 0))) for bar in bars}
    return ink


def _as_printed(system: Score) -> None:
    """Whatever its label says, a system is one line, and its staves can be seen."""
    system.breaks = set()
    for staff in system.staves:
        staff.hidden = False
        for measure in staff.measures:
            measure.hidden = False


def _write_notices(score: Score, systems: Sequence[PlacedSystem]) -> None:
    """Later headings, and a warning above each system that was not read, where a proofreader will see it."""
    first = next(system for system in systems if not system.read.is_missing)
    for system in systems:
        marks = heading_marks(system.read.draft.score) if system is not first else []
        marks += [Mark(0, MarkKind.WORDS, UNREAD, above=True)] if system.read.failure else []
        column = (staff.measures[system.bars.start] for staff in score.staves)
        next(measure for measure in column if not measure.hidden).marks[:0] = marks
