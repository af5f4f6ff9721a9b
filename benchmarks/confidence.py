"""How well confidence finds the wrong bars.

    python benchmarks/confidence.py FOLDER... [--model M] [--pages N]

A folder holds NAME.pdf or NAME.png beside NAME.musicxml. A bar is one staff's. It is wrong when any of its notes or
rests differs from the truth in time, length, place on the staff or printed accidental.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import LCSseq
from tqdm import tqdm

from rastrum.evaluation.samples import file_samples
from rastrum.imaging.pages import read_inputs
from rastrum.notation.files import read_scores
from rastrum.notation.model import Measure, Score
from rastrum.notation.printed import make_printed
from rastrum.transcription.doubts import DOUBTFUL
from rastrum.transcription.files import load_transcriber
from rastrum.transcription.results import Transcription


def content(measure: Measure) -> frozenset[tuple[object, ...]]:
    """Whichever voices hold them. A rest of a whole bar is as good as an empty bar."""
    return frozenset(
        (event.onset, event.duration, *head)
        for event in measure.events()
        if event.value and not event.hidden
        for head in [(note.step, note.accidental) for note in event.notes] or [()]
    )


def judged(result: Transcription, truth: Score) -> Iterator[tuple[float, bool]]:
    """Each shown bar's confidence, and whether it is wrong."""
    for index, staff in enumerate(result.score.staves):
        true = [content(m) for own in truth.staves[index : index + 1] for m in own.measures]
        blocks = LCSseq.editops(list(map(content, staff.measures)), true).as_matching_blocks()
        right = {bar for start, _, size in blocks for bar in range(start, start + size)}
        for bar, measure in enumerate(staff.measures):
            if not measure.hidden:
                yield result.confidences[index][bar], bar not in right


def row(name: str, bars: list[tuple[float, bool]]) -> str:
    confidences, wrong = map(np.array, zip(*bars, strict=True))
    # Ties are broken by chance, so that equal confidences earn nothing.
    order = np.lexsort((np.random.default_rng(0).random(len(bars)), confidences))
    tenth, doubtful = max(len(bars) // 10, 1), confidences < DOUBTFUL
    shares = (wrong, wrong[order[:tenth]], wrong[order[-tenth:]], doubtful, wrong[doubtful], doubtful[wrong])
    return " | ".join(
        [name, str(len(bars)), *(f"{share.mean():.0%}" if len(share) else "-" for share in shares)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, help="in place of the shipped recogniser")
    parser.add_argument("--pages", type=int, help="at most so many of each folder, evenly spread")
    options = parser.parse_args()
    transcriber = load_transcriber(options.model)
    print(
        "set | bars | wrong, of all | of the least sure tenth | of the surest tenth"
        " | coloured | wrong, of the coloured | coloured, of the wrong"
    )
    everything = []
    for folder in filter(Path.is_dir, options.folders):
        pictures = [sample.picture for sample in file_samples(folder) if sample.picture]
        step = -(-len(pictures) // (options.pages or len(pictures)))
        bars = []
        for picture in tqdm(pictures[::step], folder.name, leave=False, disable=None):
            (truth,) = read_scores(picture.with_suffix(".musicxml"))
            make_printed(truth)
            bars += judged(transcriber.read(read_inputs([picture])), truth)
        print(row(folder.name, bars), flush=True)
        everything += bars
    print(row("all", everything))


if __name__ == "__main__":
    main()
