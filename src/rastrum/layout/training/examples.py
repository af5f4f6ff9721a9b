"""Pages whose boxes are known, prepared just as pages are when they are read, and their folder in YOLO's format."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch
from PIL import Image

from rastrum.corpus.schema import Corpus, Row
from rastrum.imaging.crops import Grey, cut, rescale
from rastrum.imaging.degradation import degrade
from rastrum.imaging.frames import Points, bounds
from rastrum.imaging.pages import read_pages
from rastrum.imaging.scan_recipe import ScanRecipe
from rastrum.layout.corpus_pages import page_picture, sample_pages
from rastrum.layout.detector import BoxKind, network_picture
from rastrum.layout.labels import PICTURE, LabelledPage, SystemBoxes
from rastrum.layout.levelling import LevelPage, level_page
from rastrum.layout.model import Box

_SPACES = 5.0, 8.0  # pixels a staff space at which pages are degraded
# What real collections hold and an engraver's pages do not, as shares of the training pages.
_INVERTED = 0.2
_WITHOUT_MUSIC = 0.03
_SPREADS = 0.05
_WITH_TABLATURE = 0.05
_TRIMMED = 0.3
_SIDE = np.linspace(0, 1, 7)


@dataclass(frozen=True)
class PageExample:
    name: str
    page: LevelPage
    boxes: list[tuple[BoxKind, Box]]  # in pixels of the level page


@dataclass(frozen=True)
class _Sheet:
    image: Grey
    kinds: list[BoxKind]
    outlines: Points  # [box, point, 2]: boxes bend with the paper


def engraved_examples(
    corpus: Corpus, split: str, count: int, recipe: ScanRecipe, seed: int, varied: bool = False
) -> Iterator[PageExample]:
    """Degraded pages. `varied` ones are for training: there are `count` of them however small the corpus."""
    random = Random(f"{seed} {split}")
    previous = None
    for number, row in enumerate(sample_pages(corpus, split, count, seed, repeat=varied)):
        space = random.uniform(*_SPACES)
        sheet = _sheet(rescale(page_picture(row), space / row["staff_space"]), _systems(row), space)
        if varied:
            sheet, previous = _vary(sheet, previous, space, random)
        outlines = torch.from_numpy(sheet.outlines.reshape(1, -1, 2))
        worn = degrade(torch.tensor(sheet.image)[None], space, recipe, random.getrandbits(32), outlines)
        assert worn.points is not None
        sheet = _Sheet(worn.images[0].numpy(), sheet.kinds, worn.points.numpy().reshape(sheet.outlines.shape))
        yield _example(f"engraved-{split}-{number}", sheet, inverted=varied and random.random() < _INVERTED)


def annotated_examples(pages: Sequence[LabelledPage]) -> Iterator[PageExample]:
    for page in pages:
        if annotation := page.settled:
            picture = next(read_pages(page.folder / PICTURE)).image
            yield _example(
                f"annotated-{page.folder.name}", _sheet(picture, annotation.systems), inverted=False
            )


def write_examples(
    folder: Path, part: str, examples: Iterable[PageExample], size: tuple[int, int], repeats: int = 1
) -> int:
    """Add examples to the `train` or `val` part, and return how many examples there were."""
    images, labels = folder / "images" / part, folder / "labels" / part
    for path in (images, labels):
        path.mkdir(parents=True, exist_ok=True)
    count = 0
    for example in examples:
        count += 1
        picture, factors = network_picture(example.page.ink, size)
        lines = []
        for kind, box in example.boxes:
            x0, y0, x1, y1 = np.multiply(box, factors) / (size * 2)
            lines.append(
                f"{kind.value} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"
            )
        for copy in range(repeats):
            Image.fromarray(picture).save(images / f"{example.name}-{copy}.png", compress_level=1)
            (labels / f"{example.name}-{copy}.txt").write_text("".join(lines))
    return count


def describe_dataset(folder: Path, has_validation: bool) -> Path:
    """Write the file by which Ultralytics knows the folder."""
    path = folder / "data.yaml"
    names = [kind.name.lower() for kind in BoxKind]
    parts = {"train": "images/train", "val": "images/val" if has_validation else "images/train"}
    path.write_text(json.dumps({"path": str(folder.absolute()), **parts, "channels": 1, "names": names}))
    return path


def _systems(row: Row) -> list[SystemBoxes]:
    return [SystemBoxes.model_validate(system) for system in row["systems"]]


def _sheet(image: Grey, systems: Sequence[SystemBoxes], space: float = 0.0) -> _Sheet:
    kinds, outlines = [], []
    for system in systems:
        for kind, box in [(BoxKind.SYSTEM, system.box), *((BoxKind.STAFF, staff) for staff in system.staves)]:
            x0, y0, x1, y1 = np.multiply(box, image.shape[::-1] * 2)
            if y1 - y0 < space:  # a one-line staff takes the room of five
                y0, y1 = y0 - 2 * space, y1 + 2 * space
            kinds.append(kind)
            outlines.append([(x0 + (x1 - x0) * along, y) for y in (y0, y1) for along in _SIDE])
    return _Sheet(image, kinds, np.array(outlines, float).reshape(-1, 2 * len(_SIDE), 2))


def _vary(sheet: _Sheet, previous: _Sheet | None, space: float, random: Random) -> tuple[_Sheet, _Sheet]:
    """What to train on, and the plain sheet, which may face the next one in a spread."""
    chance = random.random()
    if chance < _WITHOUT_MUSIC or not sheet.kinds:
        return _prose(sheet, space, random), sheet
    if chance < _WITHOUT_MUSIC + _SPREADS and previous:
        return _spread(sheet, previous), sheet
    if chance < _WITHOUT_MUSIC + _SPREADS + _WITH_TABLATURE:
        return _with_tablature(sheet, space, random), sheet
    if chance > 1 - _TRIMMED:
        return _trimmed(sheet, space, random), sheet
    return sheet, sheet


def _prose(sheet: _Sheet, space: float, random: Random) -> _Sheet:
    image = np.full_like(sheet.image, 255)
    height, width = image.shape
    size, top = space * random.uniform(0.05, 0.12), random.uniform(0.05, 0.4) * height
    for y in np.arange(top, random.uniform(top, height), size * random.uniform(34, 60)):
        words = "".join(random.choices("aaeeiioulnrstmhdgpb    ", k=round(0.045 * width / size)))
        cv2.putText(
            image, words, (width // 10, round(y)), cv2.FONT_HERSHEY_COMPLEX, size, (0,), 1, cv2.LINE_AA
        )
    return _Sheet(image, [], sheet.outlines[:0])


def _with_tablature(sheet: _Sheet, space: float, random: Random) -> _Sheet:
    """In each system of several staves, tablature takes the last one's place. It is in the system, and is no staff."""
    image, outlines, kinds = sheet.image.copy(), sheet.outlines.copy(), [*sheet.kinds, BoxKind.SYSTEM]
    lines, pitch = random.choice((4, 6, 6)), space * random.uniform(1.2, 1.5)
    two_staves_end = [BoxKind.STAFF, BoxKind.STAFF, BoxKind.SYSTEM]
    replaced = [
        index for index in range(1, len(sheet.kinds)) if kinds[index - 1 : index + 2] == two_staves_end
    ]
    for index in replaced:
        left, top, right, bottom = map(round, bounds(sheet.outlines[index]))
        reach = round(2.5 * space)
        image[top - reach : bottom + reach, left + 2 : right + reach] = 255
        rows = np.round((top + bottom + pitch * np.arange(1 - lines, lines, 2)) / 2).astype(int).tolist()
        for row in rows:
            cv2.line(image, (left, row), (right, row), (0,))
        for x in range(left + round(5 * space), right - reach, round(space * random.uniform(2.5, 5))):
            for row in random.sample(rows, random.choice((1, 1, 2, 3))):
                corner, fret = (x, row + round(pitch / 2.5)), str(random.randrange(10))
                cv2.putText(image, fret, corner, cv2.FONT_HERSHEY_SIMPLEX, pitch / 26, (0,), 1, cv2.LINE_AA)
        for x in np.linspace(left, right, random.randint(4, 6)).astype(int).tolist():
            cv2.line(image, (x, rows[0]), (x, rows[-1]), (0,))
        # Six lines reach lower than the five did.
        system = max(earlier for earlier in range(index) if kinds[earlier] == BoxKind.SYSTEM)
        system_bottom = outlines[system, len(_SIDE) :, 1]
        system_bottom[:] = system_bottom.clip(min=rows[-1] + pitch / 2)
    kept = [index for index in range(len(sheet.kinds)) if index not in replaced]
    return _Sheet(image, [kinds[index] for index in kept], outlines[kept])


def _spread(left: _Sheet, right: _Sheet) -> _Sheet:
    height, width = left.image.shape
    factor = height / right.image.shape[0]
    facing = rescale(right.image, factor)
    outlines = np.vstack([left.outlines, right.outlines * factor + (width, 0)])
    return _Sheet(np.hstack([left.image, facing]), left.kinds + right.kinds, outlines)


def _trimmed(sheet: _Sheet, space: float, random: Random) -> _Sheet:
    """With other margins: from almost none to those of a page on a large scanner bed."""
    x0, y0, x1, y1 = bounds(sheet.outlines)
    left, top, right, bottom = (space * (3 + 35 * random.random() ** 3) for _ in range(4))
    box = round(x0 - left), round(y0 - top), round(x1 + right), round(y1 + bottom)
    return _Sheet(cut(sheet.image, box), sheet.kinds, sheet.outlines - box[:2])


def _example(name: str, sheet: _Sheet, inverted: bool) -> PageExample:
    page = level_page(sheet.image)
    if inverted:
        page = page.half_turned()
    kinds = [BoxKind.INVERTED_SYSTEM if inverted and kind == BoxKind.SYSTEM else kind for kind in sheet.kinds]
    boxes = map(bounds, page.frame.to_level(sheet.outlines).clip(0, page.frame.size))
    return PageExample(
        name, page, [(kind, box) for kind, box in zip(kinds, boxes, strict=True) if box[3] > box[1]]
    )
