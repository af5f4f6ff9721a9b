"""Time and memory of `rastrum build` at two sizes, and what they come to for all of PDMX.

python benchmarks/build_scaling.py FOLDER... [--longest SCORE]
"""

import argparse
import tempfile
from pathlib import Path

from build_runs import build_command, link_scores, measure, sample_scores

from rastrum.corpus.schema import Corpus

PDMX_SCORES = {"PDMX, default subsets": 77_321, "PDMX, all": 254_077}


def run(name: str, scores: list[Path], args: argparse.Namespace) -> tuple[float, int, int]:
    """Return CPU seconds, systems and bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        source, output = link_scores(scores, Path(scratch, "scores")), Path(scratch, "corpus")
        command = build_command(source, output, args.workers, args.recipes)
        usage = measure([command], args.workers, watch_memory=True)
        manifest = Corpus(output).manifest
    systems = manifest["systems"]["accepted"]
    size = sum(file["bytes"] for path, file in manifest["files"].items() if path.startswith("data/"))
    print(
        f"{name}: {systems:,} systems ({manifest['systems']['failed']:,} failed), "
        f"{size / 1e6:,.0f} MB, {usage.cpu:.1f} s CPU, {usage.wall:.1f} s wall; "
        f"peak memory {usage.worker_bytes >> 20} MiB a worker, {usage.driver_bytes >> 20} MiB the driver",
        flush=True,
    )
    return usage.cpu, systems, size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="drawn from in proportion to their sizes")
    parser.add_argument("--sizes", type=int, nargs=2, default=[150, 1500])
    parser.add_argument("--longest", type=Path, help="a very long score, to build by itself")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--recipes", default="plain")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    counts = [len([*folder.rglob("*.mxl"), *folder.rglob("*.musicxml")]) for folder in args.folders]
    results = []
    for size in args.sizes:
        shares = [round(size * count / sum(counts)) for count in counts]
        scores = [
            path
            for folder, share in zip(args.folders, shares, strict=True)
            for path in sample_scores(folder, share, args.seed)
        ]
        results.append(run(f"{len(scores):,} scores", scores, args))
    (small_cpu, small_systems, _), (cpu, systems, size) = results
    print(f"{systems / small_systems:.1f}x the systems took {cpu / small_cpu:.1f}x the CPU time")
    seconds, megabytes = cpu / len(scores), size / 1e6 / len(scores)
    for name, count in PDMX_SCORES.items():
        print(
            f"{name}, at this rate: {count:,} x {seconds:.3f} s = {count * seconds / 3600:.1f} "
            f"core-hours; {count:,} x {megabytes:.2f} MB = {count * megabytes / 1000:.0f} GB"
        )
    if args.longest:
        run(args.longest.name, [args.longest], args)


if __name__ == "__main__":
    main()
