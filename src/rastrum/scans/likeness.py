"""Is a page's ink where a score's notes are? Counts alone cannot tell one four-bar system from another."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from rastrum.imaging.crops import cut
from rastrum.layout.straightening import SystemPicture
from rastrum.notation.durations import QUARTER
from rastrum.notation.model import Event, Measure, Score

Weights = NDArray[np.float64]  # [staff, bar], in square staff spaces

# In staff spaces, and their squares.
_REACH = 2.5  # beyond a staff's lines
_HEAD, _STEM, _BEAM, _ACCIDENTAL, _REST, _CLEF, _METRE = 1.1, 0.5, 1.0, 1.0, 1.0, 5.0, 4.0


def inked(picture: SystemPicture, barlines: Sequence[float]) -> Weights:
    """The ink up to each barline from the one before, without staff lines, slurs and hairpins."""
    weights = []
    for left, top, _, bottom in picture.staves:
        space = (bottom - top) / 4
        strip = cut(picture.image, (0, top - _REACH * space, picture.image.shape[1], bottom + _REACH * space))
        tall = np.ones((round(0.4 * space), 1), np.uint8)
        so_far = np.cumsum(cv2.morphologyEx((strip < 128).astype(np.uint8), cv2.MORPH_OPEN, tall).sum(axis=0))
        starts = np.add([left, *barlines[:-1]], space)
        stops = np.maximum(np.subtract(barlines, space), starts)
        weights.append(
            np.diff(np.interp([starts, stops], np.arange(len(so_far)), so_far), axis=0)[0] / space**2
        )
    return np.array(weights)


def expected(system: Score, bars: Sequence[int]) -> Weights:
    """About the ink that these bars of each staff take."""
    return np.array([[_measure_ink(staff.measures[bar]) for bar in bars] for staff in system.staves])


def likeness(ink: Sequence[Weights], notes: Sequence[Weights]) -> float:
    """From -1 to 1: the correlation over the bars of a page's systems. Too few bars cannot disagree."""
    a, b = (np.concatenate([np.sqrt(weights).ravel() for weights in side]) for side in (ink, notes))
    return float(np.corrcoef(a, b)[0, 1]) if len(a) > 3 and np.ptp(a) and np.ptp(b) else 1.0


def _measure_ink(measure: Measure) -> float:
    signatures = _CLEF * len(measure.clefs) + _ACCIDENTAL * abs(measure.key.fifths if measure.key else 0)
    signatures += _METRE * bool(measure.metre and not measure.metre.hidden)
    return signatures + sum(_event_ink(event) for event in measure.events() if not event.hidden)


def _event_ink(event: Event) -> float:
    if not event.notes:
        return _REST
    beams = max(0, (QUARTER // max(event.value, 1)).bit_length() - 1)
    heads = sum(_HEAD + _ACCIDENTAL * bool(note.accidental) for note in event.notes)
    return (heads + _STEM + _BEAM * beams) * (0.5 if event.grace or event.cue else 1)
