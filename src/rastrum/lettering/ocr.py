"""Words from the ink, read by the PP-OCR network that comes with RapidOCR."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rastrum.imaging.crops import STAFF_SPACE, Grey, cut
from rastrum.lettering.text_lines import INK, TextLine, trimmed
from rastrum.lettering.word import Word
from rastrum.onnx_sessions import Session

# RapidOCR's own classes give no letters' places, and would download a network that they do not find.
_NETWORK = "models/PP-OCRv6_rec_small.onnx"
_HEIGHT, _FRAME = 48, 8  # pixels of the network's input
_SIGNS = frozenset(" 0123456789!\"&'()*+,-./:;=?[]_#«»¡¿‘’“”–—…°º♭♮♯♩♪")
_RARE = str.maketrans("ſāēīōūđħŧĭŭŏĕ", "saeioudhtiuoe")  # mostly a letter under a slur

# In ems.
_ASCENT = 0.7
_PARTING, _MARGIN = 0.55, 0.12
_WORD_GAP = 0.45
_NARROWING = 0.8  # it reads narrow type as well, and sooner


class _Letter(NamedTuple):
    text: str
    x: float
    probability: float


class _Network(NamedTuple):
    session: Session
    codes: NDArray[np.intp]  # of the letters that it may give; the first is CTC's blank
    alphabet: list[str]


@cache
def _network() -> _Network:
    session = Session(Path(str(files("rapidocr") / _NETWORK)))
    known = ["", *session.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
    # Or it reads notes as Chinese.
    codes = [code for code, sign in enumerate(known) if not code or sign in _SIGNS or _is_latin(sign)]
    return _Network(session, np.array(codes), [known[code].translate(_RARE) for code in codes])


def _is_latin(sign: str) -> bool:
    return len(sign) == 1 and sign <= "ț" and unicodedata.name(sign, "").startswith("LATIN")


def baseline(image: Grey, line: TextLine) -> int:
    """The row at which the line's ink thins most."""
    ink = np.count_nonzero(cut(image, line) < INK, axis=1)
    ink = np.concatenate([ink, [0, 0]])
    drops = ink[:-3] + ink[1:-2] - ink[2:-1] - ink[3:]
    first = int(0.55 * line.height) - 2
    return line.y1 if first < 0 else line.y0 + first + int(drops[first:].argmax()) + 2


def _trimmed(image: Grey, line: TextLine) -> TextLine:
    """A note in a long line would make its letters too small to read. A short one does not show its letters' height."""
    return trimmed(image, line) if line.height > 2.6 * STAFF_SPACE and line.width > 3 * line.height else line


def row_metrics(image: Grey, lines: Sequence[TextLine]) -> tuple[float, float]:
    """The baseline that these lines share, and their em."""
    base = float(np.median([baseline(image, line) for line in lines]))
    return base, max(6.0, float(np.percentile([base - line.y0 for line in lines], 80))) / _ASCENT


def read_row(image: Grey, lines: Sequence[TextLine]) -> list[Word]:
    """The words of lines on one baseline, from the left. They are read side by side, without what lies between."""
    lines = [_trimmed(image, line) for line in lines]
    base, size = row_metrics(image, lines)
    top = min(round(base - (_ASCENT + _MARGIN) * size), *(line.y0 - 1 for line in lines))
    bottom = max(round(base + (1 - _ASCENT + _MARGIN / 2) * size), *(line.y1 + 1 for line in lines))
    parting = round(_PARTING * size)
    starts = np.cumsum([parting // 2, *(line.width + parting for line in lines)]).tolist()
    strip = np.full((bottom - top, starts[-1]), 255, np.uint8)
    for line, start in zip(lines, starts, strict=False):
        piece = cut(image, (line.x0 - 1, line.y0 - 1, line.x1 + 1, line.y1 + 1))
        strip[line.y0 - 1 - top : line.y1 + 1 - top, start - 1 : start + line.width + 1] = piece
    letters = _letters(strip)
    words: list[Word] = []
    for line, (start, stop) in zip(lines, pairwise(starts), strict=True):
        inside = (own for own in letters if start <= own.x + parting / 2 < stop)
        own = [letter._replace(x=letter.x - start) for letter in inside]
        level = min(max(baseline(image, line), base - 2), base + 2)
        words += _words(own, cut(image, line) < INK, line, level, size)
    return words


def _letters(strip: Grey) -> list[_Letter]:
    session, codes, alphabet = _network()
    frames = max(2, round(_NARROWING * strip.shape[1] * _HEIGHT / len(strip) / _FRAME))
    method = cv2.INTER_CUBIC if len(strip) < _HEIGHT else cv2.INTER_AREA
    picture = cv2.resize(strip, (frames * _FRAME, _HEIGHT), interpolation=method).astype(np.float32)
    probabilities = session.run(None, {"x": np.tile(picture / 127.5 - 1, (1, 3, 1, 1))})[0][0][:, codes]
    best, letters = probabilities.argmax(axis=1), []
    edges = [0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), len(best)]
    for start, stop in pairwise(edges):
        if code := best[start]:
            x = (start + stop) / 2 * strip.shape[1] / len(best)
            letters.append(_Letter(alphabet[code], x, float(probabilities[start:stop, code].max())))
    return letters


def _words(
    letters: list[_Letter], ink: NDArray[np.bool_], line: TextLine, base: float, size: float
) -> Iterator[Word]:
    """The network tells roughly where a letter is, and the blank columns between two letters where each ends."""
    spaced = [
        before.text == " " for before, letter in pairwise([*letters[:1], *letters]) if letter.text != " "
    ]
    letters = [letter for letter in letters if letter.text != " "]
    if not letters:
        return
    inked = np.flatnonzero(ink.any(axis=0)).tolist()
    blanks = [(left + 1, right) for left, right in pairwise(inked) if right > left + 1]
    gaps: list[tuple[float, float]] = []
    for one, other in pairwise(letters):
        between = [own for own in blanks if one.x - 1 < sum(own) / 2 < other.x + 1 and own not in gaps]
        middle = (one.x + other.x) / 2
        gaps.append(max(between, key=lambda own: own[1] - own[0], default=(middle, middle)))
    lefts, rights = [0, *(right for _, right in gaps)], [*(left for left, _ in gaps), line.width]
    spans = [(line.x0 + left, line.x0 + max(left, right)) for left, right in zip(lefts, rights, strict=True)]
    breaks = [
        index
        for index, (left, right) in enumerate(gaps, 1)
        if spaced[index] or (right - left > _WORD_GAP * size and letters[index].text.isalnum())
    ]
    whole = Word("".join(letter.text for letter in letters), line, base, size, tuple(spans))
    for start, stop in pairwise([0, *breaks, len(letters)]):
        certainty = np.exp(np.mean(np.log([letter.probability + 1e-6 for letter in letters[start:stop]])))
        yield whole.part(start, stop)._replace(confidence=float(certainty))
