"""How much worse pages are read from each kind of file than from a clean picture, and at what cost.

    python benchmarks/page_captures.py PAGE... [--model MODEL] [--only NAME] [--keep DIR]

Each PAGE is a PDF or picture of one page, with NAME.musicxml beside it. The photographs are simulated, in
captures.py. Lyrics, fingerings and part names are left out of both sides. A page takes about 40 CPU seconds.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from captures import CAPTURES

from rastrum.errors import RastrumError
from rastrum.evaluation.comparison import EvaluateParams, evaluate
from rastrum.imaging.pages import read_pages
from rastrum.layout.segmentation import segment_page
from rastrum.layout.straightening import system_pictures
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.transcription.files import load_transcriber

SCORING = EvaluateParams(ignore={"lyrics", "fingerings", "part-names"})


def prepared(file, detector):
    """The number of staves in each system, and the CPU seconds from the file to the systems' pictures."""
    start = time.process_time()
    [page] = read_pages(file)
    pictures = list(system_pictures(page.image, segment_page(page.image, detector), 10))
    return [len(picture.staves) for picture in pictures], time.process_time() - start


def measure(kind, pages, transcriber, folder):
    right, seconds = 0, 0.0
    for part in ("read", "true"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for number, (path, image, staves) in enumerate(pages):
        file = folder / f"{number}{Path(kind).suffix}"
        CAPTURES[kind](image, file)
        found, spent = prepared(file, transcriber.detector)
        right, seconds = right + (found == staves), seconds + spent
        try:
            reading = write_musicxml(transcriber.read(read_pages(file)).score)
        except RastrumError:
            reading = b""  # counts as wholly wrong
        (folder / "read" / f"{number}.musicxml").write_bytes(reading)
        (folder / "true" / f"{number}.musicxml").write_bytes(path.with_suffix(".musicxml").read_bytes())
    error = evaluate(folder / "read", folder / "true", None, SCORING).metrics["omr_ned"]
    return f"{kind} | {right} of {len(pages)} | {error:.1f} | {seconds / len(pages):.2f}"


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", type=Path, help="In place of the shipped recogniser.")
@click.option("--only", multiple=True, type=click.Choice(list(CAPTURES)))
@click.option("--keep", type=Path, help="A folder for the files and their readings.")
def main(paths, model, only, keep):
    transcriber = load_transcriber(model)
    pages = [(path, next(read_pages(path)).image, prepared(path, transcriber.detector)[0]) for path in paths]
    print("file | pages with the same systems | OMR-NED | CPU s a page before the recogniser")
    with TemporaryDirectory() as scratch:
        for kind in only or CAPTURES:
            print(measure(kind, pages, transcriber, Path(keep or scratch, kind)), flush=True)


if __name__ == "__main__":
    main()
