"""Kern and MIDI, by way of MusicXML, music21 and converter21. These are slow to import, so that waits until needed."""

import contextlib
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from rastrum.errors import RastrumError
from rastrum.notation.model import Reading, Score
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.musicxml.writer import write_musicxml


def read_kern(text: str) -> Reading:
    # Humdrum forbids blank lines, which editors add all the same.
    text = "".join(f"{line.rstrip()}\n" for line in text.split("\n") if line.strip())
    # Encoders' notes on problems in their source would come out as warning signs in the music.
    text = re.sub(r"!LO:(?:TX:[^\t\n]*:problem|SIC:)[^\t\n]*", "!", text)
    if not re.search(r"(?m)^\*\*.*kern|^\*\*kern", text):
        raise RastrumError("not kern: no line opens a **kern spine")
    with _guarded("kern that cannot be read"):
        from converter21 import HumdrumConverter
        from music21.musicxml.m21ToXml import GeneralObjectExporter

        _prepare_converter21()
        parser = HumdrumConverter()
        stream = parser.parseData(text)
        # It answers a malformed file with an empty score.
        for file in parser.humdrumFileSet.humdrumFiles:
            if not file.isValid:
                raise ValueError(file.parseError)
        exporter = GeneralObjectExporter(stream)
        exporter.makeNotation = False
        stream.splitAtDurations(recurse=True)
        musicxml = exporter.parse()
    reading = read_musicxml(musicxml, "read as MusicXML")
    records = dict(reversed(re.findall(r"(?m)^!!!(\w+)[^:\n]*:[ \t]*(\S.*)", text)))
    score = reading.score
    score.titles = [records[key] for key in ("OPR", "OTL") if key in records]
    score.work = ", ".join(records[key] for key in ("OPR", "OPS", "SCT") if key in records)
    score.rights = " ".join(records[key] for key in ("YEC", "YEM") if key in records)
    return reading


def write_kern(score: Score) -> bytes:
    with _guarded("cannot be written as kern"):
        from converter21.humdrum import HumdrumWriter

        _prepare_converter21()
        writer = HumdrumWriter(_stream(score))
        writer.makeNotation = False
        text = io.StringIO()
        writer.write(text)
        return text.getvalue().encode()


def write_midi(score: Score) -> bytes:
    """At sounding pitch, with repeats played where their signs make sense."""
    with _guarded("cannot be written as MIDI"):
        from music21 import bar, harmony, repeat
        from music21.midi.translate import streamToMidiFile

        stream = _stream(score).toSoundingPitch()
        stream.remove(list(stream[harmony.ChordSymbol]), recurse=True)
        with contextlib.suppress(repeat.ExpanderException):
            stream = stream.expandRepeats()
        stream.remove(list(stream[bar.Repeat]) + list(stream[repeat.RepeatExpression]), recurse=True)
        return bytes(streamToMidiFile(stream).writestr())


def _prepare_converter21() -> None:
    from converter21 import M21Utilities
    from music21.metadata import Metadata

    M21Utilities.adjustMusic21Behavior()
    # converter21 4.0.1, the last for Python 3.11, calls this by the name that it had before music21 10.
    Metadata._convertValue = staticmethod(Metadata.convertValue)


def _stream(score: Score) -> Any:
    from music21 import converter

    return converter.parseData(write_musicxml(score), format="musicxml")


@contextlib.contextmanager
def _guarded(problem: str) -> Iterator[None]:
    """These libraries raise errors of any kind, and print remarks that mean nothing to a user."""
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    except Exception as error:
        raise RastrumError(
            f"{problem}: {' '.join(str(error).split())[:200] or type(error).__name__}"
        ) from error
