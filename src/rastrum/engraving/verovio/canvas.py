"""A page's shapes and letters, kept flat so that MuPDF paints them quickly."""

from dataclasses import dataclass, field

import numpy as np
import pymupdf
from numpy.typing import NDArray

from rastrum.engraving.verovio.lettering import Lettering


@dataclass(slots=True)
class Canvas:
    """Shapes are in Verovio's units, from the corner inside the margins."""

    unit: float  # points
    margin: float  # points, as are width and height
    width: float
    height: float
    shapes: list[str] = field(default_factory=list)  # SVG elements
    letters: list[Lettering] = field(default_factory=list)

    def rasterise(self, pixels_per_point: float) -> NDArray[np.uint8]:
        scale, shift = self.unit * pixels_per_point, self.margin * pixels_per_point
        width, height = round(self.width * pixels_per_point), round(self.height * pixels_per_point)
        svg = (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
            f'<g transform="matrix({scale} 0 0 {scale} {shift} {shift})">{"".join(self.shapes)}</g></svg>'
        )
        with pymupdf.open(stream=svg.encode(), filetype="svg") as document:
            pixmap = document[0].get_pixmap(colorspace=pymupdf.csGRAY)
        self._write(pixmap, pymupdf.mupdf.FzMatrix(scale, 0, 0, scale, shift, shift))
        return np.frombuffer(pixmap.samples_mv, np.uint8).reshape(pixmap.height, pixmap.width).copy()

    def _write(self, pixmap: pymupdf.Pixmap, matrix: pymupdf.mupdf.FzMatrix) -> None:
        # MuPDF's SVG reader knows no font files, and a PDF would embed each one again for every page.
        mupdf = pymupdf.mupdf
        text = mupdf.FzText()
        for pen, string, x, y, size, squeeze in self.letters:
            for offset in {0, pen.overstrike * size}:
                place = mupdf.FzMatrix(size * squeeze, 0, size * pen.shear, -size, x + offset, y)
                text.fz_show_string(
                    pen.font.this, place, string, 0, 0, mupdf.FZ_BIDI_LTR, mupdf.FZ_LANG_UNSET
                )
        device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap.this)
        mupdf.fz_fill_text(device, text, matrix, mupdf.fz_device_gray(), (0.0,), 1, mupdf.FzColorParams())
        device.fz_close_device()
