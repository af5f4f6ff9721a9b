"""A PDMX release: PDMX.csv beside mxl.tar.gz, or beside the folder that it unpacks to."""

import io
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
from pyarrow import csv

from rastrum.corpus.records import Origin, Rejected, SourceFile, one_line
from rastrum.corpus.settings import Source
from rastrum.corpus.sources.files import read_member, source_members
from rastrum.corpus.storage import Folder
from rastrum.errors import RastrumError
from rastrum.text import decode_text

CREDIT = "PDMX (Long, Novack, Berg-Kirkpatrick and McAuley, 2025)"
TABLE = "PDMX.csv"
_MUSIC = ("mxl.tar.gz", "mxl.tar", "mxl")
_DETAILS = ("metadata", "license", "song_name", "title", "composer_name", "artist_name", "best_path")


class Release(NamedTuple):
    folder: Folder
    table: str


def find_release(url: str) -> Release | None:
    """The release may be named by its folder, its table or its archive of scores."""
    parent, name = posixpath.split(url)
    if name.lower().endswith(".csv"):
        return Release(Folder(parent or "."), name)
    folder = Folder((parent or ".") if name in _MUSIC else url)
    return Release(folder, TABLE) if folder.exists(TABLE) else None


def pdmx_files(name: str, release: Release, source: Source) -> Iterator[SourceFile | Rejected]:
    music = next(filter(release.folder.exists, _MUSIC), None)
    if music is None:
        raise RastrumError(f"{release.folder}: {release.table} has no mxl.tar.gz beside it")
    wanted: dict[str, Origin] = {}
    # A benchmark may list an upload that is filtered out here, while another of the same piece stays.
    filtered_ids: dict[str, list[str]] = defaultdict(list)
    for row in _read_table(release, source.pdmx_subsets):
        path = posixpath.normpath(row["mxl"] or row["path"])
        ids = [row["path"], PurePosixPath(row["metadata"]).stem]
        outside = [subset for subset in source.pdmx_subsets if row[f"subset:{subset}"].lower() != "true"]
        if outside or not row["mxl"]:
            filtered_ids[row["best_path"] or row["path"]] += [*ids, PurePosixPath(path).stem]
            yield Rejected(f"{name}/{path}", "pdmx_subset", f"not in {', '.join(outside or ['mxl'])}")
            continue
        composer = row["composer_name"] or row["artist_name"]
        title, group = row["song_name"] or row["title"], row["best_path"] or row["path"]
        credit = f"{CREDIT}; MuseScore score {ids[1]}" if ids[1] else CREDIT
        wanted[path] = Origin(f"{name}/{path}", row["license"], credit, title, composer, group, tuple(ids))
    for member in source_members(f"{release.folder}/{music}", source.limits):
        if isinstance(member, Rejected):
            continue
        if origin := wanted.pop(f"mxl/{member.path}" if music == "mxl" else member.path, None):
            aliases = (*origin.aliases, *filtered_ids.pop(origin.group, ()))
            yield read_member(member, origin._replace(aliases=tuple(filter(None, aliases))), source.limits)
    for origin in wanted.values():
        yield Rejected(origin.source, "missing", f"listed in {release.table}, but not in {music}")


def _read_table(release: Release, subsets: tuple[str, ...]) -> Iterator[dict[str, str]]:
    name = f"{release.folder}/{release.table}"
    needed = ["path", "mxl", *(f"subset:{subset}" for subset in subsets)]
    columns = [*needed, *_DETAILS]
    data = decode_text(release.folder.read(release.table), name).encode()
    header = data[: data.find(b"\n")].decode().replace('"', "").strip()
    # A spreadsheet may have saved it with its own separator.
    separator = max(",;\t", key=header.count)
    if missing := [column for column in needed if column not in header.split(separator)]:
        raise RastrumError(f"{name}: not PDMX's table: it has no column {', '.join(missing)}")
    types = dict.fromkeys(columns, pa.string())
    try:
        for batch in csv.open_csv(
            io.BytesIO(data),
            parse_options=csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            convert_options=csv.ConvertOptions(
                include_columns=columns, include_missing_columns=True, column_types=types
            ),
        ):
            for row in batch.to_pylist():
                yield {key: "" if value in (None, "NA") else value.strip() for key, value in row.items()}
    except pa.ArrowInvalid as error:
        raise RastrumError(f"{name}: {one_line(error)}") from error
