"""The share of systems that pass the audit in each engraver, under the varied recipes."""

import argparse
from collections import Counter
from pathlib import Path
from random import Random

from rastrum.corpus.rows import RowJob, RowParams, engrave_rows
from rastrum.engraving.recipes import load_recipes
from rastrum.engraving.variants import make_variant
from rastrum.errors import RastrumError
from rastrum.notation.files import SUFFIXES, read_scores
from rastrum.notation.printed import make_printed


def sample(folder, bars, seed):
    """Whole scores, until they have that many bars."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in SUFFIXES)
    for path in Random(seed).sample(paths, len(paths)):
        try:
            score = read_scores(path)[0]
            make_printed(score)
        except RastrumError as error:
            print(f"not read: {error}")
            continue
        yield path.name, score
        bars -= score.bar_count
        if bars <= 0:
            return


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--bars", type=int, default=2000, help="from each folder")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    recipes = load_recipes()
    print("| Folder | Engraver | Scores | Lost scores | Systems | Pass | Reasons |\n" + "|---" * 7 + "|")
    for folder in arguments.folders:
        scores = list(sample(folder, arguments.bars, arguments.seed))
        for engraver in ("musescore", "verovio"):
            variants = (make_variant(recipes, score, arguments.seed, name, 0) for name, score in scores)
            jobs = [
                RowJob(score, style.model_copy(update={"engraver": engraver})) for score, style in variants
            ]
            passed, lost, reasons = 0, 0, Counter()
            for result in engrave_rows(jobs, RowParams()):
                passed += len(result.rows)
                lost += not result.rows
                reasons.update(reject.reason for reject in result.rejects)
            systems = passed + reasons.total()
            cells = folder.name, engraver, len(jobs), lost, systems, f"{passed / systems:.1%}", dict(reasons)
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
