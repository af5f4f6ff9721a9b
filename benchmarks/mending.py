"""What each mending rule is worth: OMR-NED with all of them, and the change without each.

    python benchmarks/mending.py FOLDER... [--model M] [--pages N]

A folder holds NAME.pdf or NAME.png beside NAME.musicxml. Each page is read once, without its text.
"""

import argparse
import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from whole_pages import IGNORED_ON_SCANS

from rastrum.correction import steps
from rastrum.correction.bars import fit_bars
from rastrum.correction.costs import Costs
from rastrum.evaluation.omr_ned import Distance, compare_in, pooled
from rastrum.evaluation.whole_pages import pictures_in
from rastrum.imaging.pages import read_inputs
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.subprocesses import Worker
from rastrum.transcription.assembly import assemble
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.results import systems_of

RULES = (
    *("agree_on_barlines", "steady_keys", "steady_metres", "fit_bars"),
    *("join_cross_staff", "mend_lines", "mend_ties", "mend_slurs"),
)
VARIANTS = {rule: {rule: lambda *_: None} for rule in RULES} | {
    "the places in fit_bars": {"fit_bars": lambda piece: fit_bars(replace(piece, costs=Costs(misaligned=0)))}
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, help="in place of the shipped recogniser")
    parser.add_argument("--pages", type=int, help="at most so many of each folder, evenly spread")
    options = parser.parse_args()
    transcriber = replace(load_transcriber(options.model), letterer=None)
    # Assembling uses the systems up.
    sets = {
        folder.name: {
            picture: pickle.dumps(systems_of(transcriber.read_pages(read_inputs([picture]))))
            for picture in pictures_in(folder, options.pages)
        }
        for folder in filter(Path.is_dir, options.folders)
    }
    with Worker() as worker, TemporaryDirectory() as scratch:

        @cache
        def distance(picture: Path, musicxml: bytes) -> Distance:
            (prediction := Path(scratch, "prediction.musicxml")).write_bytes(musicxml)
            return compare_in(worker, (prediction, picture.with_suffix(".musicxml")), 300, IGNORED_ON_SCANS)

        def error(pages: dict[Path, bytes]) -> float:
            scores = {own: assemble(pickle.loads(pages[own])).score for own in pages}
            return pooled([distance(picture, write_musicxml(score)) for picture, score in scores.items()])

        errors = list(map(error, sets.values()))
        print(" | ".join(["without", *sets, "mean"]))
        print(" | ".join(["nothing", *(f"{own:.1f}" for own in (*errors, sum(errors) / len(errors)))]))
        for name, stand_ins in VARIANTS.items():
            with patch.multiple(steps, **stand_ins):
                changes = [error(pages) - own for pages, own in zip(sets.values(), errors, strict=True)]
            print(
                " | ".join([name, *(f"{own:+.1f}" for own in (*changes, sum(changes) / len(changes)))]),
                flush=True,
            )


if __name__ == "__main__":
    main()
