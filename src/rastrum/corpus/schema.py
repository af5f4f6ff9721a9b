"""What a corpus folder holds, and a reader of it that needs only pyarrow. docs/corpus.md has the format."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Literal, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from rastrum.errors import RastrumError

FORMAT_VERSION = 1
Split = Literal["train", "validation", "test"]
SPLITS: tuple[str, ...] = get_args(Split)
MANIFEST = "manifest.json"
REJECTS = "rejects.jsonl"
CARD = "README.md"
UNFINISHED = f"no {MANIFEST}, so not a finished corpus; `rastrum build` makes one"

Row = dict[str, Any]

_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_BOX = pa.list_(pa.float32())  # x0, y0, x1, y1
_SYMBOL = pa.struct([("kind", pa.string()), ("name", pa.string()), ("x", pa.float32()), ("y", pa.float32())])
# `datasets` shows the column as pictures, and infers the other features from their Arrow types.
_METADATA = {
    "huggingface": json.dumps({"info": {"features": {"image": {"_type": "Image"}}}}),
    "rastrum_format": str(FORMAT_VERSION),
}

SYSTEM_SCHEMA = pa.schema(
    [
        ("image", _IMAGE),  # grey PNG
        ("abc", pa.string()),
        ("heading", pa.string()),
        ("heading_box", _BOX),  # in pixels of the image; null without a heading
        ("score_id", pa.string()),
        ("work_id", pa.string()),
        ("variant", pa.int32()),
        ("page", pa.int32()),
        ("system_index", pa.int32()),
        ("box", _BOX),  # in fractions of the page
        ("staff_space", pa.float32()),  # in pixels
        ("staves", pa.list_(pa.struct([("box", _BOX), ("abc", pa.string())]))),  # in pixels of the image
        ("symbols", pa.list_(_SYMBOL)),
        ("source", pa.string()),
        ("licence", pa.string()),
        ("credit", pa.string()),
        ("style", pa.string()),
        # Older shards lack the columns from here on.
        ("notice", pa.string()),
        ("title", pa.string()),  # the source's own, whatever the picture shows
        ("composer", pa.string()),
        ("first_bar", pa.int32()),  # in the source, from 1
        ("last_bar", pa.int32()),
        ("variations", pa.list_(pa.string())),  # the recipe's keys that changed this engraving
    ],
    metadata=_METADATA,
)

PAGE_SCHEMA = pa.schema(
    [
        ("image", _IMAGE),
        ("score_id", pa.string()),
        ("variant", pa.int32()),
        ("page", pa.int32()),
        ("split", pa.string()),
        ("staff_space", pa.float32()),
        (
            "systems",
            pa.list_(pa.struct([("box", _BOX), ("staves", pa.list_(_BOX))])),
        ),  # fractions of the page
        ("licence", pa.string()),
        ("credit", pa.string()),
        ("notice", pa.string()),
    ],
    metadata=_METADATA,
)


def system_schema(encodings: Sequence[str] = ()) -> Any:
    """The schema of system rows, with labels in further `encodings` and a list of those that failed."""
    if not encodings:
        return SYSTEM_SCHEMA
    labels = [pa.field(name, pa.string()) for name in encodings if name != "abc"]
    place = SYSTEM_SCHEMA.get_field_index("staves")
    staves = pa.list_(pa.struct([*SYSTEM_SCHEMA.field(place).type.value_type, *labels]))
    lost = pa.field("lost", pa.list_(pa.struct([("encoding", pa.string()), ("detail", pa.string())])))
    return pa.schema([*SYSTEM_SCHEMA.set(place, pa.field("staves", staves)), *labels, lost], _METADATA)


def row_labels(row: Row, encoding: str, unit: str) -> list[str] | None:
    """The system's one label, or its staves'. None where the encoding lost this system."""
    labels = [row[encoding]] if unit == "system" else [staff[encoding] for staff in row["staves"]]
    return None if None in labels else labels


def parse_manifest(data: bytes, name: str) -> dict[str, Any]:
    """The manifest in the `data` of a file called `name`. One of another format version is refused."""
    try:
        manifest: dict[str, Any] = json.loads(data)
        version = manifest["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise RastrumError(f"{name}: not the manifest of a corpus") from error
    if version != FORMAT_VERSION:
        raise RastrumError(f"{name}: format version {version}, but this Rastrum reads {FORMAT_VERSION}")
    for file in manifest.get("files", ()):
        if not re.fullmatch(r"(data|pages)/[\w.-]+\.parquet", file):
            raise RastrumError(f"{name}: lists {file!r}, which is not the name of a shard")
    return manifest


class Corpus:
    """A finished corpus folder. Only the files that its manifest lists belong to it."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        path = self.folder / MANIFEST
        if not path.is_file():
            raise RastrumError(f"{folder}: {UNFINISHED}")
        self.manifest = parse_manifest(path.read_bytes(), str(path))

    def __repr__(self) -> str:
        return f"Corpus({str(self.folder)!r})"

    def require(self, encoding: str) -> None:
        """Raise unless the rows have labels in this encoding."""
        if encoding != "abc" and encoding not in self.manifest.get("encodings", ()):
            key = "pair.encodings" if self.manifest.get("paired") else "build.rows.encodings"
            raise RastrumError(
                f"{self.folder}: it has no {encoding} labels; make it again with {encoding} in {key}"
            )

    def shards(self, split: str | None = None) -> list[Path]:
        """The files of system rows, of one split or of all."""
        return self._files("data/", split)

    def page_shards(self, split: str | None = None) -> list[Path]:
        """The files of page rows, of one split or of all."""
        return self._files("pages/", split)

    def rows(self, split: str | None = None, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """Yield a dictionary for each system of `split`, or of all splits, with all `columns` by default.

        The rows of one engraving (`score_id` and `variant`) stand together, in order.
        """
        return read_rows(self.shards(split), columns)

    def pages(self, split: str | None = None, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """As `rows`, for the sample of whole pages."""
        return read_rows(self.page_shards(split), columns)

    def rejects(self) -> Iterator[Row]:
        """Yield a dictionary for each score or system that was left out, with its `reason`."""
        with (self.folder / REJECTS).open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)

    def _files(self, prefix: str, split: str | None) -> list[Path]:
        if split not in (None, *SPLITS):
            raise RastrumError(f"{self.folder}: no split '{split}'; there are {', '.join(SPLITS)}")
        return [
            self.folder / name
            for name, file in self.manifest["files"].items()
            if name.startswith(prefix) and split in (None, file["split"])
        ]


def open_corpus(folder: str | Path) -> Corpus:
    """Open the finished corpus in a local `folder`. The result has its `rows()`, `pages()` and `manifest`."""
    return Corpus(folder)


def training_corpora(folders: Path | Sequence[Path], encoding: str) -> list[Corpus]:
    """Open one corpus or several to learn from, and raise if one has no train rows or no labels in `encoding`.

    Scans after the first corpus need no train rows, as they may be kept for testing alone.
    """
    corpora = [Corpus(folder) for folder in ([folders] if isinstance(folders, Path) else folders)]
    for corpus in corpora:
        if any(corpus.rows("train", ["score_id"])):
            corpus.require(encoding)
        elif corpus is corpora[0] or not corpus.manifest.get("paired"):
            raise RastrumError(f"{corpus.folder}: the train split is empty")
    return corpora


def read_rows(paths: Sequence[Path], columns: Sequence[str] | None = None) -> Iterator[Row]:
    """Yield the rows of these shards as dictionaries, with all `columns` by default.

    A column that the format has gained since a shard was written is None in its rows.
    """
    for path in paths:
        try:
            with pq.ParquetFile(path) as shard:
                held = shard.schema_arrow.names
                known = (PAGE_SCHEMA if "systems" in held else SYSTEM_SCHEMA).names
                absent = dict.fromkeys(
                    name for name in columns or known if name in known and name not in held
                )
                for batch in shard.iter_batches(batch_size=64, columns=columns):
                    yield from (row | absent for row in batch.to_pylist())
        except pa.ArrowInvalid as error:
            raise RastrumError(f"{path}: not a whole Parquet file: {error}") from error


def open_parquet(file: IO[bytes]) -> Any:
    """Without reading ahead: an Arrow thread that still holds a Python file at exit aborts the process."""
    return pq.ParquetFile(file, pre_buffer=False)


def read_columns(file: IO[bytes], columns: list[str]) -> Any:
    """Some columns of an open shard, as an Arrow table. The file is closed."""
    with file, open_parquet(file) as shard:
        return shard.read(columns, use_threads=False)
