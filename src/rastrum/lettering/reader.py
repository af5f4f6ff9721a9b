"""The line network, run by ONNX Runtime, and what it makes of a line."""

import json
import re
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from rastrum.imaging.crops import Grey, cut
from rastrum.lettering.text_lines import HEIGHT, TextLine, line_picture
from rastrum.lettering.texts import Text
from rastrum.onnx_sessions import open_network
from rastrum.params import or_shipped

FORMAT_VERSION = 1
VERSION_KEY, ALPHABET_KEY, TERMS_KEY = "rastrum_lettering_format", "alphabet", "terms"
SHIPPED = Path(__file__).with_name("reader.onnx")
WORD = re.compile(r"[^\W\d]{2,}")

_HAND = re.compile(r"[LRlr]\. ?[Hh]\.|m\. ?[dgs]\.")
_STEP = 4  # pixels; the network gives two frames for each
_NEARLY = 0.74
_LOOK_ALIKES = str.maketrans("elu", "cin")  # in worn italics


class LineReader:
    def __init__(self, weights: str | Path | None = None) -> None:
        self._session = open_network(or_shipped(weights, SHIPPED), "lettering", VERSION_KEY, FORMAT_VERSION)
        properties = self._session.get_modelmeta().custom_metadata_map
        self._alphabet: str = json.loads(properties[ALPHABET_KEY])
        self._terms: frozenset[str] = frozenset(json.loads(properties[TERMS_KEY]))
        self._by_shape = {term.translate(_LOOK_ALIKES): term for term in sorted(self._terms)}

    def read(self, image: Grey, line: TextLine) -> Text:
        picture = line_picture(image, line)
        padded = cut(picture, (0, 0, picture.shape[1] + -picture.shape[1] % _STEP + _STEP, HEIGHT))
        ink = 1 - padded[None, None].astype(np.float32) / 255
        return Text(line, self._session.run(None, {"ink": ink})[0][0], self._alphabet)

    def known_share(self, text: str) -> float:
        """Of its words' letters, those that are in musical terms."""
        if _HAND.fullmatch(text):
            return 1
        words = WORD.findall(text.lower())
        return sum(len(word) for word in words if word in self._terms) / max(1, sum(map(len, words)))

    def with_terms(self, text: str) -> str:
        """A doubtful text, with a known term in place of each word that is nearly one."""
        return WORD.sub(lambda found: self._term(found[0]), text)

    def _term(self, word: str) -> str:
        if len(word) < 3 or word.lower() in self._terms:
            return word
        # "crese" is nearer to "cres" by its letters, but the ink has five.
        alike = self._by_shape.get(word.lower().translate(_LOOK_ALIKES))
        near = [alike] if alike else get_close_matches(word.lower(), self._terms, 1, _NEARLY)
        if not near or abs(len(near[0]) - len(word)) > 1:
            return word
        return near[0].upper() if word.isupper() else near[0].capitalize() if word[0].isupper() else near[0]
