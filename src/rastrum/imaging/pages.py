"""PDFs and pictures, as people have them, to grey pages."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

from natsort import natsorted, ns

from rastrum.errors import OnError, RastrumError, handing_errors
from rastrum.imaging.crops import Grey
from rastrum.imaging.documents.limits import MAX_BYTES, Document, Glyph, check_limit
from rastrum.imaging.page_ranges import ALL_PAGES, PageRange
from rastrum.imaging.staff_probes import rough_space

SUFFIXES = (
    *(".pdf", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif"),
    *(".avif", ".jp2", ".bmp", ".gif", ".pbm", ".pgm", ".ppm", ".pnm"),
)
OVERLAY_SUFFIX = ".overlay.jpg"  # of what `segment` draws, which is no further page

# Files' own dpi is often wrong. A page comes as A4 at about 230 dpi, or larger where its staves are small:
# in a full score, a spread, or a photograph from afar.
PAGE_PIXELS = 5_000_000
LARGEST_PAGE = 16_000_000
_LEAST_SPACE, _AMPLE_SPACE = 9.0, 11.0  # pixels between two staff lines


@dataclass(frozen=True)
class Page:
    file: Path
    number: int  # from 1
    image: Grey  # white paper
    glyphs: Sequence[Glyph] = ()  # a vector PDF's own text


def read_inputs(
    inputs: Sequence[Path], on_error: OnError = None, pages: PageRange = ALL_PAGES
) -> Iterator[Page]:
    """The pages of files and folders. With `on_error`, a file or page that cannot be read does not stop the rest.

    `pages` are those of each input; a folder's are counted on from file to file.
    """
    for given, files in _grouped(inputs):
        with handing_errors(on_error):
            for file, before in _chosen(given, files, pages):
                with handing_errors(on_error):
                    yield from _read(file, pages, before, on_error)


def read_pages(path: Path, pages: PageRange = ALL_PAGES) -> Iterator[Page]:
    """The pages of a file, one at a time. Its content decides how it is read, not its name."""
    return read_inputs([path], None, pages)


def count_pages(inputs: Sequence[Path], pages: PageRange = ALL_PAGES) -> int:
    """How many pages `read_inputs` will give. None is decoded, and a bad file has none."""
    lengths = (sum(map(_length, files)) for _, files in _grouped(inputs))
    return sum(number + 1 in pages for length in lengths for number in range(length))


def list_files(inputs: Sequence[Path]) -> list[Path]:
    """The files that `read_inputs` will open, in its order."""
    return [file for _, files in _grouped(inputs) for file in files]


def is_folder(path: Path) -> bool:
    """`Path.is_dir` raises where it may not look. Such an input is to fail in its turn."""
    return os.path.isdir(path)  # noqa: PTH112


def _grouped(inputs: Sequence[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each input with those of its files that no earlier one had."""
    seen: set[Path] = set()
    for given in _in_page_order(inputs):
        # An empty folder stands for itself, and fails in its turn.
        files = [file for file in _files_under(given) or [given] if file not in seen]
        seen.update(files)
        yield given, files


def _chosen(given: Path, files: list[Path], pages: PageRange) -> list[tuple[Path, int]]:
    """The files that hold wanted pages, each with the number of pages before it."""
    lengths = [] if pages == ALL_PAGES else list(map(_length, files))
    if not any(lengths):
        return [(file, 0) for file in files]
    # A bad file among others stands for one page, and fails if that one is wanted.
    edges = [0, *accumulate(length or 1 for length in lengths)]
    pages.check(edges[-1], given)
    return [
        (file, before)
        for file, (before, last) in zip(files, pairwise(edges), strict=True)
        if any(number + 1 in pages for number in range(before, last))
    ]


def _in_page_order(inputs: Sequence[Path]) -> Sequence[Path]:
    """As given, but for a shell's `*.png`, which puts `page10` before `page2` in any of its locales."""
    names = list(map(str, inputs))
    orders = [names, [name.casefold() for name in names], [re.sub(r"[\W_]", "", n.casefold()) for n in names]]
    if not any(keys == sorted(keys) for keys in orders):
        return inputs

    def series(path: Path) -> str:
        return re.sub("[0-9]+", "0", str(path.parent / path.stem).casefold())

    # Only names that differ in their numbers change places.
    waiting: dict[str, list[Path]] = defaultdict(list)
    for path in reversed(_naturally(inputs)):
        waiting[series(path)].append(path)
    return [waiting[series(path)].pop() for path in inputs]


def _naturally(paths: Sequence[Path]) -> list[Path]:
    return natsorted(paths, alg=ns.PATH | ns.IGNORECASE)


def _files_under(folder: Path) -> list[Path]:
    """PDFs and pictures that are not hidden, `page2` before `page10`. Broken links and locked folders fail in turn."""
    errors: list[OSError] = []
    found = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = (name for name in folders if not name.startswith("."))
        wanted = (
            name for name in names if name.lower().endswith(SUFFIXES) and not name.endswith(OVERLAY_SUFFIX)
        )
        files = (Path(parent, name) for name in wanted if not name.startswith("."))
        found += [file for file in files if os.path.isfile(file) or not os.path.exists(file)]  # noqa: PTH110, PTH113
    locked = [Path(error.filename) for error in errors if isinstance(error, PermissionError)]
    return _naturally(found + locked)


def _length(path: Path) -> int:
    with suppress(RastrumError), _opened(path) as document:
        return document.length
    return 0


def _read(path: Path, pages: PageRange, before: int, on_error: OnError) -> Iterator[Page]:
    with _opened(path) as document:
        for index in range(document.length):
            if before + index + 1 in pages:
                with handing_errors(on_error):
                    yield Page(path, index + 1, _picture(document, index), document.glyphs(index))


def _picture(document: Document, index: int) -> Grey:
    image = document.draw(index, PAGE_PIXELS)
    # A microfilm, or a screen in dark mode. In a dim photograph the staves are still darker than the paper.
    is_negative = image[::8, ::8].mean() < 100 and not rough_space(image) and bool(rough_space(~image))
    space = rough_space(~image if is_negative else image) if image.size > 0.99 * PAGE_PIXELS else None
    if space and space < _LEAST_SPACE:
        image = document.draw(index, min(image.size * (_AMPLE_SPACE / space) ** 2, LARGEST_PAGE))
    return ~image if is_negative else image


@contextmanager
def _opened(path: Path) -> Iterator[Document]:
    if is_folder(path):
        cause = (
            "there is no PDF or picture in this folder" if os.access(path, os.R_OK) else "Permission denied"
        )
        raise RastrumError(f"{path}: {cause}")
    try:
        file = path.open("rb")
    except OSError as error:
        raise RastrumError(f"{path}: {error.strerror}") from error
    with file:
        size = path.stat().st_size
        if not size:
            raise RastrumError(f"{path}: the file is empty")
        check_limit(path, size, MAX_BYTES, "bytes")
        # Some programs put a few lines before a PDF's first one.
        if re.match(rb"(\xef\xbb\xbf)?[\s -~]*%PDF-", file.read(1024)):
            from rastrum.imaging.documents.pdfs import open_pdf

            opening = open_pdf(path, file)
        else:
            from rastrum.imaging.documents.pictures import open_picture

            opening = open_picture(path, file)
        with opening as document:
            yield document
