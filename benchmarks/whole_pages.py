"""OMR-NED of whole pages, read with no hints, against their MusicXML.

    python benchmarks/whole_pages.py MODEL FOLDER... [--pages N]

A folder holds NAME.pdf beside NAME.musicxml. Lyrics, fingerings and part names are left out of both sides.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from lxml import etree

from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import compare_pairs, pooled
from rastrum.imaging.pages import read_inputs
from rastrum.notation.musicxml.document import parse_document
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.pages import Transcriber


def compared(musicxml: bytes) -> bytes:
    root = parse_document(musicxml, "page")
    etree.strip_elements(root, "fingering", "part-abbreviation", "group-name", "group-abbreviation")
    for name in root.iter("part-name"):
        name.text = ""
    return etree.tostring(root)


def prediction(transcriber: Transcriber, page: Path) -> bytes | None:
    try:
        return compared(write_musicxml(transcriber.read(read_inputs([page])).score))
    except RastrumError:
        return None  # counts as wholly wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--pages", type=int, help="the first so many of each folder")
    options = parser.parse_args()
    transcriber = load_transcriber(options.model)
    print("folder | pages | OMR-NED | s a page | commonest errors")
    for folder in options.folders:
        pages = sorted(folder.glob("*.pdf"))[: options.pages]
        start = time.perf_counter()
        predictions = [prediction(transcriber, page) for page in pages]
        seconds = (time.perf_counter() - start) / len(pages)
        truths = (compared(page.with_suffix(".musicxml").read_bytes()) for page in pages)
        distances = list(compare_pairs(zip(predictions, truths, strict=True), seconds=300, workers=2))
        kinds = sum((Counter(distance.kinds) for distance in distances), Counter())
        commonest = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common(3))
        print(
            f"{folder.name} | {len(pages)} | {pooled(distances):.1f} | {seconds:.1f} | {commonest}",
            flush=True,
        )


if __name__ == "__main__":
    main()
