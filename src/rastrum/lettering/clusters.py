"""Blots of ink that stand together as a word or a chord symbol does, with whatever is raised or lowered in it."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from rastrum.imaging.blots import find_blots
from rastrum.imaging.crops import STAFF_SPACE, Grey
from rastrum.lettering.text_lines import INK, TextLine

# In pixels.
_TALLEST = 4.6 * STAFF_SPACE
_SMALLEST_LETTER = 6
_LEAST_GAP, _WIDEST_GAP = 7, 14


class Cluster(NamedTuple):
    box: TextLine
    blots: tuple[TextLine, ...]  # from the left

    @classmethod
    def of(cls, blots: Sequence[TextLine]) -> "Cluster":
        return cls(reduce(TextLine.joined, blots), tuple(blots))

    @property
    def initial(self) -> TextLine:
        """The box of its first letter, which wear may have broken."""
        first = next((blot for blot in self.blots if blot.height >= _SMALLEST_LETTER), self.box)
        return reduce(TextLine.joined, (b for b in self.blots if b.x0 + b.x1 < 2 * first.x1), first)

    @property
    def is_framed(self) -> bool:
        """Whether a box or circle is drawn around it, as around a rehearsal letter."""
        frame, *others = self.blots
        return any(
            frame.x0 < own.x0 and own.x1 < frame.x1 and frame.y0 < own.y0 and own.y1 < frame.y1
            for own in others
            if own.height > max(STAFF_SPACE, 0.4 * frame.height)
        )

    @property
    def letter_count(self) -> int:
        """At least: letters that touch or overlap count as one, and specks as none."""
        letters = [blot for blot in self.blots if max(blot.width, blot.height) >= _SMALLEST_LETTER]
        return sum(all(own.x0 >= other.x1 for other in letters[:n]) for n, own in enumerate(letters))


def find_clusters(image: Grey) -> list[Cluster]:
    """From the left, in a picture of 10 pixels a staff space. What touches a staff is left out. Many are no text."""
    clusters: list[Cluster] = []
    growing: list[int] = []
    for blot in _blots(image):
        growing = [n for n in growing if blot.x0 - clusters[n].box.x1 <= _WIDEST_GAP]
        if fitting := [n for n in growing if _continues(clusters[n], blot)]:
            n = min(fitting, key=lambda n: abs(clusters[n].box.level - blot.level))
            clusters[n] = Cluster(clusters[n].box.joined(blot), (*clusters[n].blots, blot))
        elif blot.height >= _SMALLEST_LETTER:
            growing.append(len(clusters))
            clusters.append(Cluster.of([blot]))
    return clusters


def _blots(image: Grey) -> list[TextLine]:
    """Without slurs, beams, brackets and stems."""
    blots = find_blots((image < INK).astype(np.uint8))[1]
    _, _, width, height, area = blots.T
    is_line = (width > 3 * STAFF_SPACE) & (area < 3 * width) | (width > 12 * STAFF_SPACE)
    kept = blots[(height <= _TALLEST) & ~is_line & (area > 2)].tolist()
    return sorted(TextLine(x, y, x + width, y + height) for x, y, width, height, _ in kept)


def _continues(cluster: Cluster, blot: TextLine) -> bool:
    box, letter = cluster.box, max(own.height for own in (blot, *cluster.blots))
    if box.joined(blot).height > min(_TALLEST, 2.1 * letter):
        return False
    if max(blot.width, blot.height) < _SMALLEST_LETTER:  # the dot of an i, a stop, or dust
        return blot.x0 - box.x1 < 5 and box.y0 - 5 < blot.level < box.y1 + 1
    is_level = box.y0 - 0.35 * letter < blot.level < box.y1 or blot.y0 < box.level < blot.y1
    return is_level and blot.x0 - box.x1 <= max(_LEAST_GAP, 0.7 * letter)
