"""Open optical music recognition.

    >>> result = rastrum.transcribe("sonata.pdf")
    >>> result.save("sonata.musicxml")

Each name here is imported when it is first used, so `import rastrum` loads no library.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Or ONNX Runtime reports to its maker. It reads this once, as it starts, whichever library imports it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "transcribe": "transcription.sources",
    "transcribe_collection": "transcription.collection.run",
    "load_transcriber": "transcription.files",
    "Transcription": "transcription.results",
    "load": "notation.convert",
    "save": "notation.convert",
    "convert": "notation.convert",
    "Score": "notation.model",
    "build_corpus": "corpus.build",
    "open_corpus": "corpus.schema",
    "evaluate": "evaluation.comparison",
    "RastrumError": "errors",
}

if TYPE_CHECKING:
    from rastrum.corpus.build import build_corpus as build_corpus
    from rastrum.corpus.schema import open_corpus as open_corpus
    from rastrum.errors import RastrumError as RastrumError
    from rastrum.evaluation.comparison import evaluate as evaluate
    from rastrum.notation.convert import convert as convert
    from rastrum.notation.convert import load as load
    from rastrum.notation.convert import save as save
    from rastrum.notation.model import Score as Score
    from rastrum.transcription.collection.run import transcribe_collection as transcribe_collection
    from rastrum.transcription.files import load_transcriber as load_transcriber
    from rastrum.transcription.results import Transcription as Transcription
    from rastrum.transcription.sources import transcribe as transcribe
else:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'rastrum' has no attribute {name!r}")
        return getattr(import_module(f"rastrum.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return list(_HOMES)
