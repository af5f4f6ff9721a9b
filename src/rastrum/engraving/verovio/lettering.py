"""Text in any typeface, in the room that Verovio leaves for Times."""

from functools import cache
from typing import Any, NamedTuple

import pymupdf

from rastrum.engraving.typefaces import find_face

_TIMES = {(False, False): "tiro", (True, False): "tibo", (False, True): "tiit", (True, True): "tibi"}
_SAMPLE = "Allegro ma non troppo, sempre dolce"


class Pen:
    """One face of a family. A family without a bold or an italic gets an imitation."""

    def __init__(self, family: str, bold: bool, italic: bool) -> None:
        face = find_face(family, bold, italic)
        self.font: Any = pymupdf.Font(fontfile=face.file) if face else pymupdf.Font(_TIMES[bold, italic])
        self.shear = 0.2 if face and italic and not face.italic else 0.0
        self.overstrike = 0.03 if face and bold and face.weight < 150 else 0.0
        self._advances: dict[str, float] = {}

    def width(self, text: str) -> float:
        """At size 1."""
        for letter in set(text) - self._advances.keys():
            self._advances[letter] = self.font.text_length(letter, 1)
        return sum(self._advances[letter] for letter in text)


@cache
def pen(family: str, bold: bool = False, italic: bool = False) -> Pen:
    """With no family, Times."""
    return Pen(family, bold, italic)


def breadth(family: str) -> float:
    """How much wider than Times a family runs."""
    return pen(family).width(_SAMPLE) / pen("").width(_SAMPLE)


class Lettering(NamedTuple):
    pen: Pen
    text: str
    x: float
    y: float  # of the baseline
    size: float
    squeeze: float = 1
