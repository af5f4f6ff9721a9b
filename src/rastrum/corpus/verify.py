"""Checks that a corpus is what its manifest says, and that no work crosses splits."""

from collections import defaultdict
from typing import Any

import pyarrow.parquet as pq
from tqdm import tqdm

from rastrum.corpus.schema import MANIFEST, REJECTS, UNFINISHED, parse_manifest
from rastrum.corpus.storage import Folder
from rastrum.errors import RastrumError

_FAULTS_SHOWN = 20


def verified_manifest(corpus: Folder) -> dict[str, Any]:
    """Raises with one line for each fault."""
    if not corpus.exists(MANIFEST):
        raise RastrumError(f"{corpus}: {UNFINISHED}")
    manifest = parse_manifest(corpus.read(MANIFEST), f"{corpus}/{MANIFEST}")
    faults = []
    splits: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name, file in tqdm(manifest["files"].items(), desc="Verifying", unit=" files", delay=2):
        checksum = corpus.sha256(name)
        if checksum != file["sha256"]:
            cause = "its checksum differs from the manifest" if checksum else "missing"
            faults.append(f"{corpus}/{name}: {cause}; `rastrum build` makes it again")
            continue
        kinds = ["score", "work"] if name.startswith("data/") else ["score"]
        ids = read_columns(corpus, name, [f"{kind}_id" for kind in kinds])
        if ids.num_rows != file["rows"]:
            faults.append(f"{corpus}/{name}: {ids.num_rows} rows, where the manifest says {file['rows']}")
        for kind in kinds:
            for value in ids[f"{kind}_id"].unique().to_pylist():
                splits[kind, value].add(file["split"])
    if corpus.sha256(REJECTS) != manifest.get("rejects_sha256"):
        faults.append(f"{corpus}/{REJECTS}: missing, or its checksum differs from the manifest")
    for (kind, value), found in splits.items():
        if len(found) > 1:
            faults.append(f"{corpus}: {kind} {value} is in {' and '.join(sorted(found))}")
    if faults:
        raise RastrumError("\n".join(faults[:_FAULTS_SHOWN]))
    return manifest


def read_columns(corpus: Folder, name: str, columns: list[str]) -> Any:
    with corpus.open(name) as file, pq.ParquetFile(file) as shard:
        return shard.read(columns, use_threads=False)
