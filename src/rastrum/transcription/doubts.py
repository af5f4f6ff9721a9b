"""How sure each bar is: the recogniser's own confidence, lowered where a musical check fails."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rastrum.notation.model import Score
from rastrum.transcription.mending.piece import Findings
from rastrum.transcription.results import Doubt, PlacedSystem

DOUBTFUL = 0.2  # a bar below this is worth a look
LIKELY_WRONG = 0.03
_WITH_FINDING = 0.1  # at most; under DOUBTFUL, so that every finding is shown
_REPAIR = re.compile(r"bar (\d+), voice (\S+): (.*)")


def reader_findings(systems: Sequence[PlacedSystem]) -> Findings:
    """The repairs that the labels needed, each at its bar."""
    findings: Findings = defaultdict(list)
    for read, bars, places in systems:
        staff_of = {
            v: place for place, staff in zip(places, read.draft.staves, strict=True) for v in staff.voices
        }
        for match in filter(None, map(_REPAIR.fullmatch, read.draft.repairs)):
            if match[2] in staff_of:
                findings[bars[min(int(match[1]), len(bars)) - 1], staff_of[match[2]]].append(match[3])
    return findings


def bar_confidences(score: Score, systems: Sequence[PlacedSystem], findings: Findings) -> list[list[float]]:
    """By staff and bar. Where the recogniser gives none, only the checks lower it from 1."""
    confidences = [[1.0] * score.bar_count for _ in score.staves]
    for read, bars, places in systems:
        for place, own in zip(places, read.confidences, strict=False):
            for bar in bars if own else ():
                # A staff that was read with too few bars has the last one's for the rest.
                confidences[place][bar] = own[min(bar - bars.start, len(own) - 1)]
        if read.failure and not any(read.confidences):
            for place in places or range(len(score.staves)):
                confidences[place][bars.start : bars.stop] = [0.0] * len(bars)
    for bar, staff in findings:
        confidences[staff][bar] = min(confidences[staff][bar], _WITH_FINDING)
    return confidences


def find_doubts(confidences: list[list[float]], findings: Findings) -> list[Doubt]:
    return [
        Doubt(bar, staff, confidence, list(dict.fromkeys(findings.get((bar, staff), ()))))
        for bar, column in enumerate(zip(*confidences, strict=True))
        for staff, confidence in enumerate(column)
        if confidence < DOUBTFUL
    ]
