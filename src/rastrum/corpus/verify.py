"""Checks that a corpus is what its manifest says, and that no work crosses splits."""

from collections import defaultdict

import pyarrow.parquet as pq
from tqdm import tqdm

from rastrum.corpus.schema import REJECTS, Corpus
from rastrum.corpus.storage import Folder


def find_faults(corpus: Corpus) -> list[str]:
    """One line a fault."""
    folder = Folder(corpus.folder)
    faults = []
    splits: dict[tuple[str, str], set[str]] = defaultdict(set)
    for name, file in tqdm(corpus.manifest["files"].items(), desc="Verifying", unit=" files", delay=2):
        path = corpus.folder / name
        checksum = folder.sha256(name)
        if checksum != file["sha256"]:
            faults.append(f"{path}: {'its checksum differs from the manifest' if checksum else 'missing'}")
            continue
        kinds = ["score", "work"] if name.startswith("data/") else ["score"]
        ids = pq.read_table(path, columns=[f"{kind}_id" for kind in kinds])
        if ids.num_rows != file["rows"]:
            faults.append(f"{path}: {ids.num_rows} rows, where the manifest says {file['rows']}")
        for kind in kinds:
            for value in ids[f"{kind}_id"].unique().to_pylist():
                splits[kind, value].add(file["split"])
    if folder.sha256(REJECTS) != corpus.manifest.get("rejects_sha256"):
        faults.append(f"{corpus.folder / REJECTS}: missing, or its checksum differs from the manifest")
    return faults + [
        f"{corpus.folder}: {kind} {value} is in {' and '.join(sorted(found))}"
        for (kind, value), found in splits.items()
        if len(found) > 1
    ]
