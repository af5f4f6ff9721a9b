"""A clean page as cameras, scanners and editors hand it over. The tests use these too."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pymupdf
from PIL import Image

A4_INCHES = 11.7

pillow_heif.register_heif_opener()


def at_dpi(page, dpi):
    factor = dpi * A4_INCHES / max(page.shape)
    return cv2.resize(
        page, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    )


def faded(page, paper=200, ink=95):
    return (ink + page * ((paper - ink) / 255)).astype(np.uint8)


def photographed(page, pitch=0, yaw=0, roll=0, curl=0.0, shadow=0.5, fill=0.8, size=(3000, 4000), seed=0):
    """On a grained table, by a camera that is turned by so many degrees.

    `curl` is how far the paper arches, in its widths; a page that is wider than high has two arches.
    """
    random = np.random.default_rng(seed)
    (height, width), focus = page.shape, 0.7 * np.hypot(*size)
    zoom = fill * min(size[0] / width, size[1] / height)
    turn = cv2.Rodrigues(np.radians([pitch, yaw, roll], dtype=float))[0]
    x, y = np.meshgrid(*((np.arange(0, side, 8) + 3.5 - side / 2) for side in size))
    rays, camera = np.dstack([x, y, np.full_like(x, focus)]) @ turn, np.array([0, 0, -focus / zoom]) @ turn
    arches, depth = 1 + (width > height), 0
    for _ in range(5):  # where each ray meets the paper
        places = camera + rays * ((depth - camera[2]) / rays[..., 2])[..., None]
        across = (places[..., 0] / width + 0.5).clip(0, 1)
        depth = -curl * width / arches * abs(np.sin(np.pi * arches * across))
    places = cv2.resize((places[..., :2] + (width / 2, height / 2)).astype(np.float32), size)
    table = cv2.resize(
        random.integers(50, 130, (size[1] // 12, 30), np.uint8), size, interpolation=cv2.INTER_CUBIC
    )
    picture = cv2.remap(faded(page, 225, 45), places, None, cv2.INTER_LINEAR, table, cv2.BORDER_TRANSPARENT)
    hand = 1 / (1 + np.exp(((0.8 * x + y) / size[0] - 0.15) * -120).clip(0, 1e9))
    light = (1 - shadow * hand) * (1 - 0.5 * (x**2 + y**2) / (size[0] ** 2 + size[1] ** 2))
    lit = cv2.GaussianBlur(picture, (0, 0), size[0] / 2700) * cv2.resize(light.astype(np.float32), size)
    return (lit + 4 * random.standard_normal(lit.shape, np.float32)).clip(0, 255).astype(np.uint8)


def beside(left, right):
    """An open book, with its gutter."""
    spread = np.hstack([left, right]).astype(np.float32)
    off_gutter = (np.arange(spread.shape[1]) - left.shape[1]) / left.shape[1]
    return (spread * (1 - 0.35 * np.exp(-abs(off_gutter) * 18) - 0.5 * (abs(off_gutter) < 0.002))).astype(
        np.uint8
    )


def _in_pdf(page, path):
    document = pymupdf.open()
    sheet = document.new_page(width=page.shape[1], height=page.shape[0])  # a claim of 72 dpi
    sheet.insert_image(sheet.rect, stream=cv2.imencode(".jpg", page)[1].tobytes())
    document.save(path)


def _sideways(page, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(page)).save(path, exif=exif.tobytes(), quality=80)


def _saved(change, **options):
    return lambda page, path: Image.fromarray(change(page)).save(path, **options)


CAPTURES: dict[str, Callable[[np.ndarray, Path], None]] = {
    "clean.png": _saved(lambda page: page, compress_level=1),
    "100 dpi.png": _saved(lambda page: at_dpi(page, 100), dpi=(600, 600)),
    "100 dpi.pdf": lambda page, path: _in_pdf(at_dpi(page, 100), path),
    "150 dpi.webp": _saved(lambda page: at_dpi(page, 150), method=0),
    "600 dpi 1-bit.tif": _saved(lambda page: at_dpi(page, 600) > 127, compression="group4", dpi=(72, 72)),
    "faded 16-bit.tif": _saved(lambda page: faded(page) * np.uint16(257)),
    "transparent.png": _saved(lambda page: np.dstack([0 * page, 255 - page]), compress_level=1),
    "cmyk.jpg": lambda page, path: Image.fromarray(page).convert("CMYK").save(path),
    "photo, EXIF.jpg": lambda page, path: _sideways(photographed(page, 6, -4, 2), path),
    "photo.heic": _saved(
        lambda page: photographed(page, -8, 3, 1, shadow=0.3, fill=0.95),
        quality=50,
        enc_params={"preset": "ultrafast"},
    ),
    "photo, steep.jpg": _saved(lambda page: photographed(page, -25, 12, -4, fill=0.7), quality=80),
    "photo, curled.jpg": _saved(lambda page: photographed(page, 8, 5, 1, curl=0.07), quality=80),
    "spread.jpg": _saved(lambda page: beside(np.full_like(page, 255), page), quality=80),
}
