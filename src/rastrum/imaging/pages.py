"""PDFs and pictures, as people have them, to grey pages."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pymupdf
from natsort import natsorted, ns
from PIL import Image, ImageOps, UnidentifiedImageError

from rastrum.errors import RastrumError
from rastrum.imaging.crops import Grey, rescale

SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".gif")
MAX_BYTES = 2_000_000_000
MAX_PAGES = 5_000
MAX_PIXELS = 160_000_000  # A3 at 900 dpi
MAX_ASPECT = 50

# A4 at about 230 dpi, which leaves an orchestral score 8 pixels a staff space. Files' own dpi is often wrong.
PAGE_PIXELS = 5_000_000
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")


@dataclass(frozen=True)
class Page:
    file: Path
    number: int  # from 1
    image: Grey  # white paper, at most about PAGE_PIXELS


def read_inputs(
    inputs: Sequence[Path], on_error: Callable[[RastrumError], object] | None = None
) -> Iterator[Page]:
    """The pages of files and folders. With `on_error`, a file that cannot be read does not stop the rest."""
    # An empty folder stands for itself, and fails in its turn.
    for path in dict.fromkeys(file for given in inputs for file in _files_under(given) or [given]):
        try:
            yield from read_pages(path)
        except RastrumError as error:
            if on_error is None:
                raise
            on_error(error)


def _files_under(folder: Path) -> list[Path]:
    """PDFs and pictures that are not hidden, `page2` before `page10`."""
    return [
        file
        for file in natsorted(folder.rglob("*"), alg=ns.PATH | ns.IGNORECASE)
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]


def read_pages(path: Path) -> Iterator[Page]:
    """The pages of a file, one at a time. Its content decides how it is read, not its name."""
    if path.is_dir():
        raise RastrumError(f"{path}: there is no PDF or picture in this folder")
    try:
        file = path.open("rb")
    except OSError as error:
        raise RastrumError(f"{path}: {error.strerror}") from error
    with file:
        size = path.stat().st_size
        if not size:
            raise RastrumError(f"{path}: the file is empty")
        _check_limit(path, size, MAX_BYTES, "bytes")
        # Some programs put a few lines before a PDF's first one.
        is_pdf = re.match(rb"(\xef\xbb\xbf)?[\s -~]*%PDF-", file.read(1024))
        images = _pdf_pages(path) if is_pdf else _picture_pages(path, file)
        for number, image in enumerate(images, 1):
            yield Page(path, number, image)


def _check_limit(path: Path, amount: float, limit: int, unit: str) -> None:
    if amount > limit:
        raise RastrumError(f"{path}: {amount:,.0f} {unit}, and the limit is {limit:,}")


def _check_shape(path: Path, width: float, height: float) -> None:
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise RastrumError(
            f"{path}: {width:g} by {height:g} is too narrow for a page (the limit is 1 to {MAX_ASPECT})"
        )


def _pdf_pages(path: Path) -> Iterator[Grey]:
    pymupdf.TOOLS.mupdf_display_errors(False)  # it would print them among the results
    try:
        with pymupdf.open(path, filetype="pdf") as document:
            if document.needs_pass:
                raise RastrumError(f"{path}: the PDF is locked with a password")
            # MuPDF mends what it can, and would show the lost pages of a cut-off file as blank ones.
            if not document.page_count or (document.is_repaired and not _has_pdf_ending(path)):
                raise RastrumError(f"{path}: the PDF is cut off or has no pages")
            _check_limit(path, document.page_count, MAX_PAGES, "pages")
            for page in document:
                _check_shape(path, page.rect.width, page.rect.height)
                for _, _, width, height, *_ in page.get_images():
                    _check_limit(path, width * height, MAX_PIXELS, f"pixels on page {page.number + 1}")
                zoom = sqrt(PAGE_PIXELS / (page.rect.width * page.rect.height))
                pixels = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY)
                pymupdf.TOOLS.store_shrink(100)  # or it keeps every decoded scan
                yield np.frombuffer(pixels.samples, np.uint8).reshape(pixels.height, pixels.width)
    except (RuntimeError, ValueError, pymupdf.mupdf.FzErrorBase) as error:
        raise RastrumError(f"{path}: the PDF is damaged or cut off") from error


def _has_pdf_ending(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4096))
        return b"%%EOF" in file.read()


def _picture_pages(path: Path, file: BinaryIO) -> Iterator[Grey]:
    with _decoding(path):
        picture = Image.open(file, formats=_FORMATS)
        # Other formats' further frames are animations or a camera's previews.
        count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    _check_limit(path, count, MAX_PAGES, "pages")
    for frame in range(count):
        with _decoding(path):
            picture.seek(frame)
            _check_limit(path, picture.width * picture.height, MAX_PIXELS, "pixels")
            _check_shape(path, *picture.size)
            grey = _to_grey(ImageOps.exif_transpose(picture))
        yield rescale(grey, sqrt(PAGE_PIXELS / grey.size)) if grey.size > PAGE_PIXELS else grey


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            yield
    except UnidentifiedImageError as error:
        raise RastrumError(f"{path}: neither a PDF nor a picture ({', '.join(_FORMATS)})") from error
    except Image.DecompressionBombError as error:
        raise RastrumError(f"{path}: more pixels than the limit of {MAX_PIXELS:,}") from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError) as error:
        raise RastrumError(f"{path}: the picture is damaged or cut off: {error}") from error


def _to_grey(picture: Image.Image) -> Grey:
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these to 8 bits
        deep = np.asarray(picture, np.float32)
        return np.asarray(deep.clip(0) * (255 / (float(deep.max()) or 1)), np.uint8)
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return np.asarray(picture.convert("L"))
