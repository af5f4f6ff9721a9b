"""`rastrum build` against the usual recipe (one MuseScore run a score, then xml2abc), and 2 cores against 1.

python benchmarks/build_speed.py SONGS_FOLDER QUARTETS_FOLDER [--sources FOLDER...]

--sources also times the plain and the varied recipes on a sample of each folder.
"""

import argparse
import shutil
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from build_runs import build_command, link_scores, measure, sample_scores

from rastrum.corpus.manifest import summarise
from rastrum.corpus.schema import Corpus


def usual_recipe(musescore: str, source: Path, output: Path) -> list[list[object]]:
    """It only makes pages and whole-score ABC: no systems, boxes, audit or Parquet."""
    output.mkdir()
    scores = sorted(source.iterdir())
    pages = [[musescore, "-r", 150, "-o", output / f"{path.stem}.png", path] for path in scores]
    xml2abc = distribution("converter21").locate_file("converter21/abc/xml2abc.py")
    return pages + [[sys.executable, xml2abc, "-o", output, path] for path in scores]


def against_usual(scores: list[Path], musescore: str, work: Path) -> None:
    source = link_scores(scores, work / "scores")
    usual = measure(usual_recipe(musescore, source, work / "usual"), cores=1, status=None)
    one, two = (measure([build_command(source, work / str(n), n)], cores=n) for n in (1, 2))
    manifest = Corpus(work / "1").manifest
    if "musescore" not in manifest["tools"] or manifest["files"] != Corpus(work / "2").manifest["files"]:
        sys.exit("the two builds must both use MuseScore, and give the same files")
    pages, labels = (len(list((work / "usual").glob(glob))) for glob in ("*.png", "*.abc"))
    our_pages = {tuple(row.values()) for row in Corpus(work / "1").rows(columns=["score_id", "page"])}
    print(f"The usual recipe made {pages} pages and {labels} ABC files; rastrum, {len(our_pages)} pages.")
    print(summarise(manifest))
    for name, usage in [("usual recipe", usual), ("rastrum, 1 core", one), ("rastrum, 2 cores", two)]:
        print(f"{name:18}{usage.cpu:8.1f} s CPU{usage.wall:8.1f} s wall")
    print(f"Against the usual, CPU time: {usual.cpu / one.cpu:.2f}x ({usual.cpu / two.cpu:.2f}x on 2 cores)")
    print(f"2 cores against 1, wall time: {one.wall / two.wall:.2f}x")


def by_source(folders: list[Path], count: int, seed: int, work: Path) -> None:
    """Whole builds on one core, each with its start."""
    print("source | recipes | scores | systems | CPU s | ms a system")
    for number, folder in enumerate(folders):
        source = link_scores(sample_scores(folder, count, seed), work / f"source-{number}")
        for recipes in ("plain", "varied"):
            output = work / f"{recipes}-{number}"
            cpu = measure([build_command(source, output, 1, recipes)], cores=1).cpu
            systems = sum(split["systems"] for split in Corpus(output).manifest["splits"].values())
            print(
                folder.name,
                recipes,
                count,
                systems,
                f"{cpu:.1f}",
                f"{1000 * cpu / systems:.1f}",
                sep=" | ",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("songs_folder", type=Path)
    parser.add_argument("quartets_folder", type=Path)
    parser.add_argument("--songs", type=int, default=90)
    parser.add_argument("--quartets", type=int, default=9)
    parser.add_argument(
        "--sources", type=Path, nargs="+", default=[], metavar="FOLDER", help="of MusicXML, kern or ABC"
    )
    parser.add_argument("--scores", type=int, default=30, help="from each of --sources")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--musescore", default=shutil.which("mscore3") or "mscore")
    args = parser.parse_args()
    scores = sample_scores(args.songs_folder, args.songs, args.seed)
    scores += sample_scores(args.quartets_folder, args.quartets, args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        if scores:
            print(f"{args.songs} songs and {args.quartets} quartets, seed {args.seed}")
            against_usual(scores, args.musescore, Path(scratch))
        if args.sources:
            by_source(args.sources, args.scores, args.seed, Path(scratch))


if __name__ == "__main__":
    main()
