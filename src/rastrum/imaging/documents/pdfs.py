"""Vector and scanned PDFs."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import sqrt
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pymupdf

from rastrum.errors import RastrumError
from rastrum.imaging.crops import Grey
from rastrum.imaging.documents.limits import MAX_PAGES, MAX_PIXELS, Document, check_limit, check_shape


@contextmanager
def open_pdf(path: Path, file: BinaryIO) -> Iterator[Document]:
    def draw(index: int, pixels: float) -> Grey:
        page = document[index]
        for xref, *_ in page.get_images():
            # Or MuPDF enlarges a coarse scan in blocks.
            document.xref_set_key(xref, "Interpolate", "true")
        zoom = sqrt(pixels / (page.rect.width * page.rect.height))
        # Annotations are a player's pencil and highlighter.
        drawn = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), colorspace=pymupdf.csGRAY, annots=False)
        pymupdf.TOOLS.store_shrink(100)  # or it keeps every decoded scan
        return np.frombuffer(drawn.samples, np.uint8).reshape(drawn.height, drawn.width)

    pymupdf.TOOLS.mupdf_display_errors(False)  # it would print them among the results
    file.seek(max(0, path.stat().st_size - 4096))
    has_ending = b"%%EOF" in file.read()
    # MuPDF cannot take a name that is not UTF-8.
    source = {"filename": path} if str(path).isprintable() else {"stream": path.read_bytes()}
    try:
        with pymupdf.open(**source, filetype="pdf") as document:
            if document.needs_pass:
                raise RastrumError(f"{path}: the PDF is locked with a password")
            # MuPDF mends what it can, and would show the lost pages of a cut-off file as blank ones.
            if not document.page_count or (document.is_repaired and not has_ending):
                raise RastrumError(f"{path}: the PDF is cut off or has no pages")
            check_limit(path, document.page_count, MAX_PAGES, "pages")
            for page in document:
                check_shape(path, page.rect.width, page.rect.height)
                for _, _, width, height, *_ in page.get_images():
                    check_limit(path, width * height, MAX_PIXELS, f"pixels on page {page.number + 1}")
            yield Document(document.page_count, draw)
    except (RuntimeError, ValueError, pymupdf.mupdf.FzErrorBase) as error:
        raise RastrumError(f"{path}: the PDF is damaged or cut off") from error
