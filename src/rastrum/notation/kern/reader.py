"""Kern to the score model, by way of converter21 and MusicXML. It is slow to import, so that waits until needed."""

import contextlib
import io
import re
import warnings

from rastrum.errors import RastrumError
from rastrum.notation.model import Mark, MarkKind, Measure, Reading
from rastrum.notation.musicxml.reader import read_musicxml
from rastrum.notation.settling import sort_marks

# converter21 gives a metronome mark as words, with SMuFL's glyphs for the note and its dot.
_BEATS = {"\ueca2": 1, "\ueca3": 2, "\ueca5": 4, "\ueca7": 8, "\ueca9": 16}
_METRONOME = re.compile(
    rf"(?:\(\s?)?(?:M\. ?M\. ?)?([{''.join(_BEATS)}])\s?(\uecb7)?\s*=\s*(\d+(?:[-–]\d+)?)\.?\)?"
)


def read_kern(text: str) -> Reading:
    # Humdrum forbids blank lines, which editors add all the same.
    text = "".join(f"{line.strip()}\n" for line in text.split("\n") if line.strip())
    # Encoders' notes on problems in their source would come out as warning signs in the music.
    text = re.sub(r"!LO:(?:TX:[^\t\n]*:problem|SIC:)[^\t\n]*", "!", text)
    if not re.search(r"(?m)^\*\*.*kern|^\*\*kern", text):
        raise RastrumError("not kern: no line opens a **kern spine")
    # converter21 raises errors of any kind, and prints remarks that mean nothing to a user.
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            musicxml = _as_musicxml(text)
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise RastrumError(f"kern that cannot be read: {cause}") from error
    reading = read_musicxml(musicxml, "read as MusicXML")
    records = dict(reversed(re.findall(r"(?m)^!!!(\w+)[^:\n]*:[ \t]*(\S.*)", text)))
    score = reading.score
    score.titles = [records[key] for key in ("OPR", "OTL") if key in records]
    score.work = ", ".join(records[key] for key in ("OPR", "OPS", "SCT") if key in records)
    score.source = records.get("SMS", "")
    score.rights = " ".join(records[key] for key in ("YEC", "YEM") if key in records)
    for measure in (measure for staff in score.staves for measure in staff.measures if measure.marks):
        _find_metronome_marks(measure)
    return reading


def _find_metronome_marks(measure: Measure) -> None:
    for mark in list(measure.marks):
        if mark.kind is MarkKind.WORDS and (found := _METRONOME.search(mark.text)):
            beat = f"3/{2 * _BEATS[found[1]]}" if found[2] else f"1/{_BEATS[found[1]]}"
            mark.text = " ".join(mark.text.replace(found[0], " ").split())
            measure.marks = [
                other
                for other in measure.marks
                if (other is not mark or mark.text)
                and not (other.kind is MarkKind.TEMPO and other.hidden and other.onset == mark.onset)
            ]
            measure.marks.append(Mark(mark.onset, MarkKind.TEMPO, f"{beat}={found[3]}", True))
            sort_marks(measure)


def _as_musicxml(text: str) -> bytes:
    from converter21 import HumdrumConverter, M21Utilities
    from music21.metadata import Metadata
    from music21.musicxml.m21ToXml import GeneralObjectExporter

    M21Utilities.adjustMusic21Behavior()
    # converter21 4.0.1, the last for Python 3.11, calls this by the name that it had before music21 10.
    Metadata._convertValue = staticmethod(Metadata.convertValue)
    parser = HumdrumConverter()
    stream = parser.parseData(text)
    # It answers a malformed file with an empty score.
    for file in parser.humdrumFileSet.humdrumFiles:
        if not file.isValid:
            raise ValueError(file.parseError)
    exporter = GeneralObjectExporter(stream)
    exporter.makeNotation = False
    stream.splitAtDurations(recurse=True)
    return bytes(exporter.parse())
