"""The share of systems that each encoding brings back, whole and staff by staff."""

import argparse
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from random import Random

from rastrum.notation.convert import score_files
from rastrum.notation.encodings import ENCODINGS, RoundTripError, encode_system
from rastrum.notation.files import read_scores
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt

BARS = 5  # in a system, where a file has no breaks of its own


def systems(paths):
    for path in paths:
        score = read_scores(path)[0]
        breaks = score.breaks or set(range(BARS, score.bar_count, BARS))
        make_printed(score)
        score.breaks = breaks
        yield from ((f"{path.name}, from bar {bars.start + 1}", score, bars) for bars in score.systems())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scores", type=int, default=40, help="a random sample of this many")
    parser.add_argument("--every", type=int, default=2, help="take one system in this many")
    parser.add_argument(
        "--encodings", nargs="+", choices=ENCODINGS, default=["lmxe", "kern", "plain-abc", "abc"]
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    paths = score_files([arguments.folder])
    paths = Random(arguments.seed).sample(paths, min(arguments.scores, len(paths)))
    total, seconds, lost = 0, Counter(), {name: Counter() for name in arguments.encodings}
    for place, score, bars in islice(systems(paths), 0, None, arguments.every):
        total += 1
        for name, causes in lost.items():
            start = time.process_time()
            try:
                encode_system(excerpt(score, bars), name)
            except RoundTripError as error:
                causes[str(error).partition(":")[0]] += 1
                print(f"{name}: {place}: {error}", flush=True)
            seconds[name] += time.process_time() - start
    print(f"\n{total:,} systems of {len(paths)} scores\n")
    print("| Encoding | Kept | Lost | CPU ms a system |\n|---|---|---|---|")
    for name, causes in lost.items():
        kept = f"{1 - causes.total() / total:.2%}"
        print(f"| {name} | {kept} | {dict(causes) or 0} | {1000 * seconds[name] / total:.1f} |")


if __name__ == "__main__":
    main()
