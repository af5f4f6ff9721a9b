"""How many files of a test suite convert with their notes intact.

    python benchmarks/conformance.py FOLDER...

The notes are read by other programs than ours. MusicXML goes to ABC and back, and music21 reads both ends.
Each ABC tune goes to MusicXML, which is compared with what abc2xml makes of it.
"""

import argparse
import contextlib
import io
import warnings
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

from converter21.abc import abc2xml
from lxml import etree
from music21 import converter, harmony, note

from rastrum.errors import RastrumError
from rastrum.notation.abc.books import split_tunes
from rastrum.notation.abc.reader import read_abc
from rastrum.notation.abc.writer import write_abc
from rastrum.notation.files import MUSICXML_SUFFIXES, read_scores
from rastrum.notation.musicxml.document import parse_document
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.text import read_text


def notes(musicxml: bytes) -> list[list[tuple[str, Fraction]]]:
    """For each staff, its pitches in order of time with their lengths. Tied notes count as one."""
    staves = []
    for part in converter.parseData(musicxml, format="musicxml").parts:
        found = []
        for chord in part.flatten().notes:
            if not isinstance(chord, harmony.Harmony):
                for head in chord.notes if hasattr(chord, "notes") else [chord]:
                    name = head.displayName if isinstance(head, note.Unpitched) else head.nameWithOctave
                    length = Fraction(chord.quarterLength).limit_denominator(4096)
                    found.append((Fraction(chord.offset), name, length))
        staves.append([(name, length) for _, name, length in sorted(found)])
    return staves


def verdicts(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix == ".abc":
        for number, tune in enumerate(split_tunes(read_text(path)), 1):
            ours = write_musicxml(read_abc(write_abc(read_abc(tune).score)).score)
            try:
                with contextlib.redirect_stderr(io.StringIO()):
                    theirs = notes(ElementTree.tostring(abc2xml.getXmlDocs(tune)[0]))
            except Exception:
                yield f"{path.name}, tune {number}", "no reference"
                continue
            yield f"{path.name}, tune {number}", "intact" if notes(ours) == theirs else "different"
        return
    try:
        ours = write_musicxml(read_abc(write_abc(read_scores(path)[0])).score)
    except RastrumError as error:
        yield str(error).removeprefix(f"{path.parent}/"), "refused"
        return
    try:
        theirs = notes(etree.tostring(parse_document(path.read_bytes(), path.name)))
    except Exception:
        yield path.name, "no reference"
        return
    yield path.name, "intact" if notes(ours) == theirs else "different"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    warnings.simplefilter("ignore")
    for folder in parser.parse_args().folders:
        counts: Counter[str] = Counter()
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (*MUSICXML_SUFFIXES, ".abc")):
            for name, verdict in verdicts(path):
                counts[verdict] += 1
                if verdict != "intact":
                    print(f"  {verdict}: {name}")
        print(
            f"{folder.name}: {counts['intact'] / counts.total():.1%} intact of {counts.total()}",
            dict(counts),
            flush=True,
        )


if __name__ == "__main__":
    main()
