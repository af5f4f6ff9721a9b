"""`rastrum transcribe` against release 0.2.0, which is taken from git. Run it on two idle cores. Linux only.

    python benchmarks/reading_speed.py FOLDER... --orchestra SCORE --piano SCORE

The folders hold pages as PDFs, from which a seeded sample is drawn. Every run starts cold, in a process of its own. The
two scores are engraved here, and the orchestra's needs 22 staves. The whole takes about three minutes.
"""

import argparse
import compileall
import io
import os
import subprocess
import sys
import tarfile
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import pymupdf
from build_runs import Usage, measure

from rastrum.engraving.drawing import Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.style import Style
from rastrum.imaging.pages import Page
from rastrum.notation.files import read_scores
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from rastrum.transcription.files import load_transcriber

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "1c1f79e"
CORES = 2
ORCHESTRA_STAVES = 22
BARS = 48  # of each score, which fill a few pages
ENGRAVED_PAGES = 3


def released_source(folder: Path) -> Path:
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "src"], check=True, capture_output=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder / "src"


def transcribe(source: Path, given: Path, output: Path, *options: str, watch_memory: bool = False) -> Usage:
    """With the code under `source`, and with the threads that a user's libraries would take."""
    program = [sys.executable, "-P", "-c", "from rastrum.cli.main import main; main()"]
    environment = ["env", "-u", "OMP_NUM_THREADS", f"PYTHONPATH={source}"]
    output.unlink(missing_ok=True)
    return measure(
        [[*environment, *program, "transcribe", given, "-o", output, *options]], CORES, watch_memory
    )


def as_book(pdfs: list[Path], book: Path) -> Path:
    with pymupdf.open() as document:
        for pdf in pdfs:
            with pymupdf.open(pdf) as own:
                document.insert_pdf(own, to_page=0)
        document.save(book)
    return book


def as_pictures(pdfs: list[Path], folder: Path) -> Path:
    """A scanner's JPEGs of A4 at 300 dpi."""
    folder.mkdir()
    for number, pdf in enumerate(pdfs):
        with pymupdf.open(pdf) as document:
            zoom = 3508 / max(document[0].rect.width, document[0].rect.height)
            document[0].get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).save(
                folder / f"{number}.jpg", jpg_quality=85
            )
    return folder


def engraved(path: Path, staves: int, style: Style) -> list[tuple[Page, int]]:
    """Full pages of a score's top `staves`, each with the number of staves on it."""
    score = read_scores(path)[0]
    if len(score.staves) < staves:
        sys.exit(f"{path}: has {len(score.staves)} staves, and {staves} are needed")
    make_printed(score)
    music = excerpt(score, range(min(BARS * (1 + (staves == 2)), score.bar_count)), list(range(staves)))
    drawn = [page for pages in engrave([Job(music, style)]) for page in pages]
    return [
        (
            Page(path, number, page.rasterise(12 / page.systems[0].staves[0].space)),
            sum(len(system.staves) for system in page.systems),
        )
        for number, page in enumerate((drawn[:-1] or drawn)[:ENGRAVED_PAGES], 1)
    ]


def staff_costs(orchestra: Path, piano: Path) -> None:
    """In CPU time, of a warm process. An orchestra's paper is larger, so that its staves are as long in spaces."""
    tall = Style(page_height=600, hide_empty_staves=False)
    kinds = {"orchestra": engraved(orchestra, ORCHESTRA_STAVES, tall), "piano": engraved(piano, 2, Style())}
    transcriber, costs = load_transcriber(workers=1), {}
    transcriber.read([kinds["piano"][0][0]])
    for kind, pages in kinds.items():
        start = time.process_time()
        for page, _ in pages:
            transcriber.read([page])
        staves = [count for _, count in pages]
        costs[kind] = (time.process_time() - start) / sum(staves)
        print(f"{kind}, pages of {staves} staves: {1000 * costs[kind]:.0f} ms a staff")
    print(
        f"an orchestra's staff costs {costs['orchestra'] / costs['piano']:.2f} of a piano's (target: at most 1)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--orchestra", type=Path, required=True)
    parser.add_argument("--piano", type=Path, required=True)
    parser.add_argument("--pages", type=int, default=24, help="of the PDF, and of the folder")
    parser.add_argument("--cold", type=int, default=7, help="pages that are read each by itself")
    parser.add_argument("--longest", type=int, default=100, help="pages whose memory is measured")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pdfs = sorted(pdf for folder in options.folders for pdf in folder.rglob("*.pdf"))
    if not pdfs:
        parser.error("the folders hold no PDF")
    drawn = cycle(Random(options.seed).sample(pdfs, len(pdfs)))
    counts = options.pages, options.pages, options.cold, options.longest
    book, folder, cold, longest = (sorted(islice(drawn, count)) for count in counts)
    print(f"load average before the runs: {os.getloadavg()[0]:.1f}")

    with TemporaryDirectory() as name:
        scratch = Path(name)
        sources, output = (released_source(scratch), ROOT / "src"), scratch / "read.musicxml"
        for source in sources:  # an installed package is compiled, and its files have been opened before
            compileall.compile_dir(source, quiet=1)
            transcribe(source, cold[0], output)
        cases = {
            f"a PDF of {len(book)} pages": ([as_book(book, scratch / "book.pdf")], len(book), 2),
            f"a folder of {len(folder)} JPEGs": ([as_pictures(folder, scratch / "pages")], len(folder), 2),
            f"one page, cold, median of {len(cold)}": (cold, 1, 1),
        }
        print("input | 0.2.0: s a page | CPU s | now: s a page | CPU s | times as fast | target")
        for case, (inputs, pages, target) in cases.items():
            runs = [[transcribe(source, given, output) for source in sources] for given in inputs]
            seconds = (
                f"{median(getattr(run, clock) for run in own) / pages:.2f}"
                for own in zip(*runs, strict=True)
                for clock in ("wall", "cpu")
            )
            ratio = median(old.wall / new.wall for old, new in runs)
            print(case, *seconds, f"{ratio:.2f}", target, sep=" | ", flush=True)

        short, scores = as_book(book[:6], scratch / "short.pdf"), set()
        for workers in "1", "3":
            transcribe(sources[1], short, output, "-j", workers)
            scores.add(output.read_bytes())
        print(f"1 and 3 workers give {'the same score' if len(scores) == 1 else 'DIFFERENT SCORES'}")
        usage = transcribe(sources[1], as_book(longest, scratch / "long.pdf"), output, watch_memory=True)
        print(
            f"{len(longest)} pages: {usage.wall / len(longest):.2f} s a page, and at most "
            f"{usage.total_bytes / 1e6:.0f} MB in all processes (target: 1000)",
            flush=True,
        )
    staff_costs(options.orchestra, options.piano)


if __name__ == "__main__":
    main()
