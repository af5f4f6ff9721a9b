"""Scans, photographs and screenshots."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import sqrt
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from rastrum.errors import RastrumError, one_line
from rastrum.imaging.crops import Grey, rescale
from rastrum.imaging.documents.jpegs import is_cut_off
from rastrum.imaging.documents.limits import MAX_PAGES, MAX_PIXELS, Document, check_limit, check_shape

_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000", "BMP", "GIF", "PPM")
_PREVIEW_OR_MASK = 0b101  # bits of a TIFF frame's NewSubfileType

pillow_heif.register_heif_opener()


@contextmanager
def open_picture(path: Path, file: BinaryIO) -> Iterator[Document]:
    @lru_cache(1)
    def decoded(index: int) -> Grey:
        with _decoding(path):
            if picture.format in ("JPEG", "MPO") and is_cut_off(path.read_bytes()):
                raise EOFError("its last rows are missing")
            picture.seek(frames[index])
            picture.draft("L", None)  # a JPEG's colours are then not decoded at all
            return _to_grey(picture)

    def draw(index: int, pixels: float) -> Grey:
        grey = decoded(index)
        return rescale(grey, sqrt(pixels / grey.size)) if grey.size > pixels else grey

    with _decoding(path):
        picture = Image.open(file, formats=_FORMATS)
        # Other formats' further frames are animations or a camera's previews.
        frames = _tiff_pages(path, picture) if picture.format == "TIFF" else [picture.tell()]
        for frame in frames:
            picture.seek(frame)
            check_limit(path, picture.width * picture.height, MAX_PIXELS, "pixels")
            check_shape(path, *picture.size)
    with picture:
        yield Document(len(frames), draw)


def _tiff_pages(path: Path, picture: Image.Image) -> list[int]:
    assert isinstance(picture, TiffImagePlugin.TiffImageFile)
    check_limit(path, picture.n_frames, MAX_PAGES, "pages")
    pages = []
    for frame in range(picture.n_frames):
        picture.seek(frame)
        tags = picture.tag_v2
        starts = tags.get(Tag.StripOffsets, tags.get(Tag.TileOffsets, ()))
        lengths = tags.get(Tag.StripByteCounts, tags.get(Tag.TileByteCounts, ()))
        # Found only while decoding, this would cost the pages before, and libtiff would print it too.
        if max(map(sum, zip(starts, lengths, strict=False)), default=0) > path.stat().st_size:
            raise EOFError(f"page {frame + 1} goes past the end of the file")
        if not tags.get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK:
            pages.append(frame)
    return pages or [0]


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    try:
        # Of size, for which there is a limit here, and of faulty metadata.
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnidentifiedImageError as error:
        raise RastrumError(
            f"{path}: neither a PDF nor a picture ({', '.join(_FORMATS)}), or one that is damaged or cut off"
        ) from error
    except Image.DecompressionBombError as error:
        raise RastrumError(f"{path}: more pixels than the limit of {MAX_PIXELS:,}") from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, KeyError, RuntimeError) as error:
        raise RastrumError(f"{path}: the picture is damaged or cut off: {one_line(error)}") from error


def _to_grey(picture: Image.Image) -> Grey:
    tags = picture.tag_v2 if isinstance(picture, TiffImagePlugin.TiffImageFile) else {}
    across, down = (float(tags.get(tag) or 1) for tag in (Tag.XResolution, Tag.YResolution))
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these to 8 bits
        deep = np.array(picture, np.float32)
        if "transparency" in picture.info:
            deep[deep == picture.info["transparency"]] = 2**16 - 1
        grey = np.asarray(deep.clip(0) * (255 / (float(deep.max()) or 1)), np.uint8)
        return 255 - grey if tags.get(Tag.PhotometricInterpretation) == 0 else grey
    if picture.has_transparency_data:
        clear = picture.convert("RGBA")
        picture = Image.new("L", picture.size, "white")
        picture.paste(clear.convert("L"), mask=clear.getchannel("A"))
    grey = np.asarray(picture.getchannel("L") if picture.mode == "LAB" else picture.convert("L"))
    # The one claim of resolution that is believed: a fax's pixels are twice as high as they are wide.
    if picture.mode == "1" and 1.9 < across / down < 2.2:
        return np.asarray(cv2.resize(grey, None, fx=1, fy=across / down), np.uint8)
    return grey
