"""Our reading of pages and pictures, as the text that a model is given."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from rastrum.errors import RastrumError
from rastrum.imaging.crops import Grey
from rastrum.imaging.pages import Page
from rastrum.notation.abc.writer import write_abc
from rastrum.recognition.model.exported import SHIPPED
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.pages import Transcriber
from rastrum.understanding.cache import Cache
from rastrum.understanding.messages import Picture

# In pixels: about a page at 96 dpi.
_PAPER_WIDTH = 800
_MARGIN = 50


def transcript(pages: Iterable[Page], transcriber: Transcriber) -> str:
    score = transcriber.read(replace(page, image=_on_paper(page.image)) for page in pages).score
    score.source = ""  # it names the user's files
    return write_abc(score)


def _on_paper(image: Grey) -> Grey:
    """A snippet, trimmed to its ink as SSMR-Bench's are, on a sheet such as the detector knows."""
    height, width = image.shape
    if min(height, width) >= _PAPER_WIDTH / 2:
        return image
    paper = max(_PAPER_WIDTH, width + 2 * _MARGIN)
    below, right = max(_MARGIN, paper - height), paper - width - _MARGIN
    return np.pad(image, ((_MARGIN, below), (_MARGIN, right)), constant_values=np.percentile(image, 75))


class PictureReader:
    """Transcribes each picture once for each recogniser."""

    def __init__(self, recogniser: Path | None, cache: Cache) -> None:
        self._transcriber = load_transcriber(recogniser)
        self._cache = cache
        with (recogniser or SHIPPED).open("rb") as weights:
            self._identity = [version("rastrum"), hashlib.file_digest(weights, "sha256").hexdigest()]
        self.unread: set[str] = set()  # digests of the pictures in which no music was found

    def __call__(self, picture: Picture) -> str | None:
        abc = self._cache.get([*self._identity, picture.digest], lambda: self._read(picture))
        if abc is None:
            self.unread.add(picture.digest)
        return abc

    def _read(self, picture: Picture) -> str | None:
        try:
            return transcript([Page(Path(picture.name), 1, picture.pixels())], self._transcriber)
        except RastrumError:  # a damaged picture fails again when it is sent, and costs only its questions
            return None
