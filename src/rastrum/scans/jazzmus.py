"""JAZZMUS: photographs of handwritten lead sheets, with a box around each staff and the page's kern."""

import ast
import html
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from rastrum.corpus.records import Reject
from rastrum.corpus.rights import Terms
from rastrum.corpus.schema import MANIFEST
from rastrum.corpus.storage import Folder
from rastrum.corpus.works import describe_content, work_keys
from rastrum.digests import digest, uniform
from rastrum.errors import RastrumError, naming
from rastrum.imaging.crops import Grey, PixelBox, cut
from rastrum.imaging.png import decode_grey
from rastrum.layout.detector import Detector
from rastrum.notation.kern.reader import read_kern
from rastrum.notation.model import Score
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import excerpt
from rastrum.scans.crops import cropped_system
from rastrum.scans.samples import Piece, ScannedSystem
from rastrum.scans.writing import write_corpus

TERMS = Terms(
    "CC-BY-NC-4.0", "JAZZMUS (Martinez-Sevilla, Foscarin, Garcia-Iasci, Rizo, Calvo-Zaragoza, Widmer)"
)
VALIDATION_SHARE, TEST_SHARE = 0.1, 0.2
_TITLE = re.compile(r"<(?:movement|work)-title>([^<]+)<")
_AFTER_TUNE = re.compile(r"(?i)[-_ ]version[-_ ]?\d.*|\.(?:jpe?g|png|pdf)$")
_CORNERS = ("fromX", "fromY", "toX", "toY")


class JazzmusSheet(NamedTuple):
    file: Path
    row: int  # in that file, from 0
    score: Score
    systems: list[range]  # the bars of each line
    boxes: list[PixelBox]  # from the top
    piece: str  # the same for all copies of one tune
    split: str = "train"


def import_release(release: Path, output: Path, seed: int = 0, replace: bool = False) -> dict[str, Any]:
    """Write the release's staff regions as a corpus, and return its manifest.

    It replaces an earlier import, however that named its sheets and pieces; other scans only with `replace`.
    """
    replace |= list((Folder(output).read_json(MANIFEST) or {}).get("sources", ())) == ["jazzmus"]
    sheets, pictures, detector = read_release(release, seed), _Pictures(), Detector()
    with tqdm(
        desc="Cutting regions", total=sum(len(sheet.boxes) for sheet in sheets), unit=" regions"
    ) as bar:
        pieces = []
        for sheet in sheets:
            name = f"jazzmus/{sheet.file.name}#{sheet.row + 1}"
            pieces.append(
                Piece(name, sheet.piece, sheet.split, name, *TERMS, _samples(sheet, pictures, detector, bar))
            )
        return write_corpus(pieces, output, ["jazz-kern"], replace=replace)


def read_release(release: Path, seed: int = 0) -> list[JazzmusSheet]:
    """The sheets of a Parquet file, or of a folder of them, each with its split. No picture is read."""
    files = release_files(release)
    sheets = [_sheet(file, number, row) for file in files for number, row in enumerate(_annotations(file))]
    splits = split_pieces([sheet.piece for sheet in sheets], seed)
    return [sheet._replace(split=splits[sheet.piece]) for sheet in sheets]


def release_files(release: Path) -> list[Path]:
    files = sorted(release.rglob("[!.]*.parquet")) if release.is_dir() else [release]
    if not files or not release.exists():
        raise RastrumError(f"{release}: no Parquet file of JAZZMUS is here")
    return files


def split_pieces(pieces: Sequence[str], seed: int = 0) -> dict[str, str]:
    """Each piece's split: 20% test and 10% validate. As in the paper, one with several copies is trained on."""
    copies = Counter(pieces)
    single = sorted((piece for piece in copies if copies[piece] == 1), key=lambda piece: uniform(seed, piece))
    held_out = ["test"] * int(TEST_SHARE * len(copies)) + ["validation"] * int(VALIDATION_SHARE * len(copies))
    return dict.fromkeys(copies, "train") | dict(zip(single, held_out, strict=False))


def _annotations(file: Path) -> list[dict[str, Any]]:
    try:
        columns = pq.read_schema(file).names
    except pa.ArrowInvalid as error:
        raise RastrumError(f"{file}: not a whole Parquet file") from error
    if not {"image", "annotation"} <= set(columns):
        raise RastrumError(f"{file}: not JAZZMUS, which has the columns image and annotation")
    wanted = [name for name in ("annotation", "regions") if name in columns]
    return list(pq.read_table(file, columns=wanted).to_pylist())


def _parsed(value: Any) -> Any:
    """The release has JSON in some copies, and Python's spelling of it in others."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return json.loads(value)
    return ast.literal_eval(value)


def _sheet(file: Path, number: int, row: dict[str, Any]) -> JazzmusSheet:
    with naming(f"{file}, row {number + 1}"):
        try:
            annotation = _parsed(row["annotation"])
            regions = annotation.get("systems") or _parsed(row["regions"])
            regions = sorted(regions, key=lambda region: float(region["bounding_box"]["fromY"]))
            edges = ([round(float(region["bounding_box"][name])) for name in _CORNERS] for region in regions)
            boxes = [(x0, y0, x1, y1) for x0, y0, x1, y1 in edges]
            score = read_kern(annotation["encodings"]["**kern"], forgiving=True).score
            if len(score.systems()) != len(regions) and all("**kern" in region for region in regions):
                score = _joined([region["**kern"] for region in regions])
            title = _TITLE.search(annotation["encodings"].get("musicxml") or "")
        except (KeyError, TypeError, ValueError, SyntaxError, AttributeError, RecursionError) as error:
            raise RastrumError(f"not an annotation of JAZZMUS ({error!r:.100})") from error
    score.titles = [html.unescape(title[1]).strip()] if title else score.titles
    systems = score.systems()
    make_printed(score)
    return JazzmusSheet(file, number, score, systems, boxes, _piece(str(annotation.get("name") or ""), score))


def _piece(name: str, score: Score) -> str:
    """The release names a sheet `blue-skies_version_2`. One without a name goes by its title, or else its melody."""
    if tune := re.sub(r"[\W_]+", "", _AFTER_TUNE.sub("", name)).casefold():
        return digest("name", tune)
    keys = work_keys("", score.titles, "", "")
    return digest(keys[-1] if keys else describe_content(score).melodies)


def _joined(regions: list[str]) -> Score:
    """One score of the regions' kern. Each region restates the metre, which the page does not."""
    score = read_kern("\n".join(re.sub(r"(?m)^!!.*", "", text) for text in regions), forgiving=True).score
    for staff in score.staves:
        metre = None
        for measure in staff.measures:
            measure.metre, metre = (None if measure.metre == metre else measure.metre), measure.metre or metre
    return score


def _samples(
    sheet: JazzmusSheet, pictures: "_Pictures", detector: Detector, bar: "tqdm[Any]"
) -> Iterator[ScannedSystem | Reject]:
    page = pictures.read(sheet)
    for index, box in enumerate(sheet.boxes):
        bar.update()
        if len(sheet.systems) != len(sheet.boxes):
            yield Reject("system_count", f"{len(sheet.boxes)} boxes for {len(sheet.systems)} lines", index)
            continue
        height, width = (0, 0) if page is None else page.shape
        x0, y0, x1, y1 = max(box[0], 0), max(box[1], 0), min(box[2], width), min(box[3], height)
        if page is None or x0 >= x1 or y0 >= y1:
            yield Reject("picture", "the picture is damaged, or the box lies outside it", index)
        elif picture := cropped_system(cut(page, (x0, y0, x1, y1)), len(sheet.score.staves), detector):
            fractions = x0 / width, y0 / height, x1 / width, y1 / height
            bars = sheet.systems[index]
            yield ScannedSystem(picture, excerpt(sheet.score, bars), 0, index, fractions, sheet.score, bars)
        else:
            yield Reject("staff_count", "no staff was found in the box", index)


class _Pictures:
    """The files' pictures, read in one pass for as long as they are asked for in their order."""

    def __init__(self) -> None:
        self._last: tuple[Path | None, int] = None, -1
        self._rows: Iterator[pa.RecordBatch] = iter(())

    def read(self, sheet: JazzmusSheet) -> Grey | None:
        file, row = self._last
        if file != sheet.file or row >= sheet.row:
            self._rows, row = pq.ParquetFile(sheet.file).iter_batches(1, columns=["image"]), -1
        self._last = sheet.file, sheet.row
        image = next(islice(self._rows, sheet.row - row - 1, None))["image"][0].as_py() or {}
        with suppress(RastrumError):
            return decode_grey(image.get("bytes") or b"")
        return None
