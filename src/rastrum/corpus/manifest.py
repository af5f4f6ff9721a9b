"""A corpus's manifest: its counts, the error budget that they must keep, and the check of the files against it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
from tqdm import tqdm

from rastrum.corpus.records import DELIBERATE, Engraving, Rejected
from rastrum.corpus.rights import reserves_rights
from rastrum.corpus.schema import (
    CARD,
    MANIFEST,
    REJECTS,
    SPLITS,
    UNFINISHED,
    Row,
    parse_manifest,
    read_columns,
)
from rastrum.corpus.simplifications import count_simplified
from rastrum.corpus.storage import Folder
from rastrum.errors import RastrumError
from rastrum.notation.encodings import ENCODINGS
from rastrum.plugins import plugin_versions

_LICENCES_LISTED = 20
_FAULTS_SHOWN = 20


def library_versions(encodings: Sequence[str] = ()) -> dict[str, str]:
    """The versions of the Python packages that decide the bytes of a shard with these further `encodings`."""
    others = plugin_versions("encoding", (name for name in encodings if name not in ENCODINGS))
    return {name: version(name) for name in ("rastrum", "pymupdf", "pyarrow")} | others


@dataclass
class Tally:
    """What the writing of a corpus has given so far."""

    files: dict[str, Any] = field(default_factory=dict)  # the manifest's entries for its shards
    built: list[tuple[str, Engraving, int]] = field(
        default_factory=list
    )  # split, engraving and number of rows
    rejects: list[Rejected] = field(default_factory=list)
    lost: list[Row] = field(default_factory=list)  # the entries of all rows' `lost` lists
    model_labelled: int = 0  # rows of scans that had no score
    changes: list[Row] = field(
        default_factory=list
    )  # each accepted engraving's `variations` and `simplified`

    def counts(self, encodings: Sequence[str]) -> dict[str, Any]:
        """The manifest's counts and files, with how many systems each of `encodings` kept."""
        kept = [(split, engraving, rows) for split, engraving, rows in self.built if rows]
        by_source = defaultdict(list)
        for _, engraving, rows in kept:
            by_source[engraving.collection].append((engraving, rows))
        unread = sum(r.variant is None and r.reason not in DELIBERATE for r in self.rejects)
        failed = {(r.source, r.variant, r.system_index) for r in self.rejects if r.system_index is not None}
        systems = sum(rows for *_, rows in kept)
        return {
            "scores": {"accepted": len(kept), "failed": unread + len(self.built) - len(kept)},
            "systems": {"accepted": systems, "failed": len(failed)},
            "splits": {split: _sizes([(e, n) for name, e, n in kept if name == split]) for split in SPLITS},
            "sources": {name: _sizes(group) | _terms(group) for name, group in sorted(by_source.items())},
            "rejects": dict(Counter(reject.reason for reject in self.rejects).most_common()),
            "files": self.files,
            "encodings": {name: self._kept_by(name, systems) for name in encodings},
        } | (_count_changes(self.changes) if self.changes else {})

    def _kept_by(self, encoding: str, systems: int) -> dict[str, Any]:
        causes = Counter(
            loss["detail"].partition(":")[0] for loss in self.lost if loss["encoding"] == encoding
        )
        return {"kept": systems - causes.total(), "lost": dict(causes.most_common())}


def _count_changes(changes: Sequence[Row]) -> dict[str, Any]:
    simplified = [change["simplified"] for change in changes]
    return {
        "changed": {
            "varied": sum(bool(change["variations"]) for change in changes),
            "simplified": sum(any(steps.values()) for steps in simplified),
        },
        "variations": dict(
            Counter(name for change in changes for name in change["variations"]).most_common()
        ),
        "simplified": count_simplified(simplified),
    }


def _sizes(group: Sequence[tuple[Engraving, int]]) -> dict[str, Any]:
    densities = [engraving.notes / engraving.bars for engraving, _ in group]
    return {
        "works": len({engraving.work_id for engraving, _ in group}),
        "scores": len({engraving.score_id for engraving, _ in group}),
        "engravings": len(group),
        "systems": sum(rows for _, rows in group),
        "notes_per_bar": np.percentile(densities, [25, 50, 75]).round(1).tolist() if group else [],
    }


def _terms(group: Sequence[tuple[Engraving, int]]) -> dict[str, Any]:
    licences = Counter(engraving.licence for engraving, _ in group)
    # What follows PDMX's credit is each score's own.
    credits = {engraving.credit.partition("; MuseScore score")[0] for engraving, _ in group}
    notices = Counter((e.notice, reserves_rights(e.licence, e.notice)) for e, _ in group if e.notice)
    strictest_first = sorted(notices.most_common(), key=lambda pair: not pair[0][1])
    return {
        "licences": dict(licences.most_common(_LICENCES_LISTED)),
        "more_licences": max(len(licences) - _LICENCES_LISTED, 0),
        "credits": sorted(credits),
        "notices": [
            {"text": text, "engravings": engravings, "reserves_rights": reserves}
            for (text, reserves), engravings in strictest_first[:_LICENCES_LISTED]
        ],
        "more_notices": max(len(notices) - _LICENCES_LISTED, 0),
    }


def over_budget(failed: int, total: int, budget: float) -> bool:
    """Whether all failed, or more than the share `budget` of `total`, rounded up."""
    return failed > math.ceil(round(budget * total, 6)) or 0 < total == failed


def budget_fault(manifest: dict[str, Any], budget: float) -> str | None:
    """Why the counts of `manifest` fail the error budget, or None if they keep it."""
    for unit in ("scores", "systems"):
        failed, total = manifest[unit]["failed"], sum(manifest[unit].values())
        if over_budget(failed, total, budget):
            reasons = ", ".join([reason for reason in manifest["rejects"] if reason not in DELIBERATE][:3])
            return f"{failed} of {total} {unit} failed ({reasons}), over the error budget of {budget:g}"
    return None if manifest["systems"]["accepted"] else "no score was left to engrave"


def summarise(manifest: dict[str, Any]) -> str:
    """The counts of a manifest, as a few lines for the terminal."""
    lines = [
        f"{unit.capitalize()}: {count['accepted']:,} of {sum(count.values()):,} accepted "
        f"({count['accepted'] / sum(count.values()):.1%})"
        for unit in ("scores", "systems")
        for count in [manifest[unit]]
    ]
    lines += [
        f"{split}: systems {size['systems']:,}, scores {size['scores']:,}, works {size['works']:,}"
        for split, size in manifest["splits"].items()
    ]
    lines += [
        f"{name}: {count['kept']:,} systems kept ({count['kept'] / manifest['systems']['accepted']:.1%})"
        for name, count in manifest.get("encodings", {}).items()
    ]
    if changed := manifest.get("changed"):
        lines.append(
            f"Of the accepted scores, {changed['varied']:,} are varied and {changed['simplified']:,} simplified"
        )
    if manifest.get("model_labelled"):
        lines.append(f"Model-labelled: {manifest['model_labelled']:,} systems")
    if manifest["held_out_scores"]:
        lines.append(f"Held out of training: {manifest['held_out_scores']:,} scores")
    for name, source in manifest["sources"].items():
        if any(notice["reserves_rights"] for notice in source.get("notices", ())):
            lines.append(f"Scores of {name} reserve their rights: see {CARD}")
    if manifest["rejects"]:
        lines.append("Left out: " + ", ".join(f"{n:,} {reason}" for reason, n in manifest["rejects"].items()))
    return "\n".join(lines)


def verified_manifest(corpus: Folder) -> dict[str, Any]:
    """The manifest, once the files match it and no work crosses splits. The error has a line for each fault."""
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
        ids = read_columns(corpus.open(name), [f"{kind}_id" for kind in kinds])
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
