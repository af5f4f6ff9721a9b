"""The first step of a build: each source's files are parsed once, into a cache of scores and a catalogue.

A bundle is a run of files that one task parses. The cache holds a zip of scores and a catalogue for each.
"""

import hashlib
import io
import logging
import pickle
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from tqdm import tqdm

from rastrum.corpus.build_params import BuildParams, Source
from rastrum.corpus.records import DELIBERATE, CatalogueEntry, Origin, Rejected, SourceFile, real_names
from rastrum.corpus.rights import file_notices, join_notices, score_notice
from rastrum.corpus.simplifications import repair_kinds
from rastrum.corpus.sources.files import MUSESCORE_SUFFIXES, suffix
from rastrum.corpus.sources.listing import list_source, musescore_ids
from rastrum.corpus.storage import Folder, ends_chunk
from rastrum.corpus.tasks import SHARED_FOLDER, TaskRunner, TaskWorkers, check_scratch_space, failure_reason
from rastrum.corpus.works import describe_content, work_keys
from rastrum.digests import digest
from rastrum.errors import RastrumError, one_line
from rastrum.fingerprints import code_digest
from rastrum.garbage import collecting_afterwards
from rastrum.notation import model
from rastrum.notation.files import parse_readings
from rastrum.notation.inventory import inventory
from rastrum.notation.printed import make_printed
from rastrum.notation.slicing import values_of
from rastrum.subprocesses import ChildError

# A bundle is under a second's parsing. Costs are in bytes of plain MusicXML that take as long.
_BUNDLE_COST = 6e6
_COST_PER_BYTE = {".xml": 1, ".musicxml": 1, ".mxl": 25, ".abc": 30}
_COST_PER_CONVERTED_BYTE = 150
_CACHE_FILE = re.compile(r"\.?[0-9a-f]{16}\.(files|scores|json)(\.\w+\.partial)?|listing\.json")


@dataclass
class Catalogue:
    """All that is known of the sources once they are parsed."""

    entries: list[CatalogueEntry] = field(default_factory=list)
    rejects: list[Rejected] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)  # ids in the lists of held-out sources


def ingest(params: BuildParams, cache: Folder, names: Iterable[str] | None = None) -> Catalogue:
    """Bring `cache` up to date with the sources of these `names`, or with all, and return their catalogue."""
    with TaskRunner(params.workers, params.runner) as runner:
        return ingest_on(runner, params, cache, names)


def ingest_on(
    runner: TaskRunner, params: BuildParams, cache: Folder, names: Iterable[str] | None = None
) -> Catalogue:
    """As `ingest`, on a runner that serves the rest of a build too."""
    catalogue = Catalogue()
    stages = []
    for name in params.sources if names is None else names:
        if name not in params.sources:
            raise RastrumError(f"build.sources has no '{name}'; it has {', '.join(params.sources) or 'none'}")
        stages.append(_StagedSource(name, params.sources[name], cache / name))
    tasks = [task for stage in stages for task in stage.tasks]
    runner.run(
        [task for _, task in sorted(tasks, key=lambda pair: -pair[0])],
        "Parsing",
        {f"{task.cache}/{task.key}.json": len(task.origins) for _, task in tasks},
        lambda: [f"{stage.cache}/{name}" for stage in stages for name in stage.cache.names()],
    )
    for stage in stages:
        stage.collect(catalogue)
    catalogue.entries.sort()
    return catalogue


def prune_cache(cache: Folder, kept: Collection[str] = ()) -> None:
    """Delete the files of one source's cache, but for those named in `kept`."""
    for name in cache.names():
        if name not in kept and _CACHE_FILE.fullmatch(name):
            cache.remove(name)


def _check_held_out(rejects: list[Rejected]) -> None:
    """Refuse a benchmark's score that cannot be recognised, since it might be trained on."""
    for reject in rejects:
        if reject.reason not in (*DELIBERATE, "empty"):
            if not musescore_ids(reject.source):
                raise RastrumError(f"{reject.source}: cannot be held out: {reject.detail}")
            logging.getLogger(__name__).warning("%s: held out by id only: %s", reject.source, reject.detail)


class _StagedSource:
    """Reads a source in one pass, and copies what is not parsed yet to where every worker can reach it."""

    def __init__(self, name: str, source: Source, cache: Folder) -> None:
        self.cache = cache
        self.tasks: list[tuple[float, BundleTask]] = []  # each with its cost
        self._source = source
        self._cached = set(cache.names())
        self._keys: list[str] = []
        self._others: list[Rejected | str] = []
        bundle: list[SourceFile] = []
        total = 0.0
        for item in tqdm(list_source(name, source), desc=f"Listing {name}", unit=" files", delay=2):
            if not isinstance(item, SourceFile):
                self._others.append(item)
                continue
            cost = len(item.data) * _COST_PER_BYTE.get(suffix(item.origin.source), _COST_PER_CONVERTED_BYTE)
            bundle.append(item)
            total += cost
            if ends_chunk(item.origin.source, cost, total, _BUNDLE_COST):
                self._stage(bundle, total)
                bundle, total = [], 0
        if bundle:
            self._stage(bundle, total)
        if not self._keys and not self._others:
            wanted = "score or list of ids" if source.held_out else "MusicXML, kern, ABC or MuseScore file"
            raise RastrumError(f"{source.path}: no {wanted} there")

    def collect(self, catalogue: Catalogue) -> None:
        rejects = [item for item in self._others if isinstance(item, Rejected)]
        catalogue.listed |= {item for item in self._others if isinstance(item, str)}
        for key in self._keys:
            parsed = self.cache.read_json(f"{key}.json")
            if parsed is None:
                self.cache.remove(f"{key}.json")
                raise RastrumError(f"{self.cache}/{key}.json: absent or damaged; {SHARED_FOLDER}")
            catalogue.entries += map(CatalogueEntry._make, parsed["entries"])
            rejects += map(Rejected._make, parsed["rejects"])
        if self._source.held_out:
            _check_held_out(rejects)
        else:
            catalogue.rejects += rejects
        # It changes whenever the source does, which is how DVC learns that the build must run again.
        self.cache.write_json("listing.json", digest(self._keys, self._others))
        kept = {f"{key}.{kind}" for key in self._keys for kind in ("scores", "json")}
        prune_cache(self.cache, kept | {"listing.json"})

    def _stage(self, bundle: list[SourceFile], cost: float) -> None:
        seconds = self._source.limits.parse_seconds
        needs_musescore = any(suffix(file.origin.source) in MUSESCORE_SUFFIXES for file in bundle)
        key = digest(
            [(file.origin, hashlib.sha256(file.data).hexdigest()) for file in bundle],
            code_digest(BundleTask),
            seconds,
            needs_musescore and _musescore_version(),
        )
        self._keys.append(key)
        if not {f"{key}.scores", f"{key}.json"} <= self._cached:
            with self.cache.writing(f"{key}.files") as file, zipfile.ZipFile(file, "w") as files:
                for index, (_, data) in enumerate(bundle):
                    files.writestr(str(index), data)
            self.tasks.append((cost, BundleTask(self.cache, key, [file.origin for file in bundle], seconds)))


@dataclass(frozen=True)
class BundleTask:
    """Turns KEY.files, the sources' bytes, into KEY.scores and then KEY.json."""

    cache: Folder
    key: str
    origins: list[Origin]
    seconds: float

    def run(self, workers: TaskWorkers) -> None:
        entries: list[CatalogueEntry] = []
        rejects: list[Rejected] = []
        with (
            zipfile.ZipFile(io.BytesIO(self.cache.read(f"{self.key}.files"))) as files,
            self.cache.writing(f"{self.key}.scores") as file,
            zipfile.ZipFile(file, "w") as scores,
        ):
            for index, origin in enumerate(self.origins):
                data = files.read(str(index))
                try:
                    parsed = workers.call(parse_file, origin, data, seconds=self.seconds)
                except ChildError as error:
                    parsed = [Rejected(origin.source, failure_reason(error), f"reading it: {error}")]
                checksum = hashlib.sha256(data).hexdigest()
                for result in parsed:
                    if isinstance(result, Rejected):
                        rejects.append(result)
                    else:
                        member = digest(result[0].score_id, checksum)
                        entries.append(result[0]._replace(bundle=self.key, member=member))
                        scores.writestr(zipfile.ZipInfo(member), result[1])
        self.cache.write_json(f"{self.key}.json", {"entries": entries, "rejects": rejects})


@collecting_afterwards()
def parse_file(origin: Origin, data: bytes) -> list[tuple[CatalogueEntry, bytes] | Rejected]:
    """For each score in a file's `data`, its catalogue entry and its bytes for the cache, or why it is left out."""
    name = PurePosixPath(origin.source).name
    try:
        if suffix(name) in MUSESCORE_SUFFIXES:
            data, name = _from_musescore(data, name), f"{name}.musicxml"
        scores = parse_readings(data, name)
        for (score, _), notices in zip(scores, file_notices(data, name, len(scores)), strict=True):
            score.rights = join_notices([score.rights, *notices])
        results = [_catalogue(origin, *read, n if len(scores) > 1 else 0) for n, read in enumerate(scores, 1)]
    except (OSError, MemoryError):
        raise
    except RastrumError as error:
        return [Rejected(origin.source, "unreadable", one_line(error))]
    except Exception as error:
        return [Rejected(origin.source, "internal_error", one_line(repr(error)))]
    return results or [Rejected(origin.source, "empty", "it holds no score")]


def load_score(cache: Folder, bundle: str, member: str) -> model.Score:
    """The parsed score that a catalogue entry's `bundle` and `member` name in its source's `cache`."""
    try:
        with cache.open(f"{bundle}.scores") as file, zipfile.ZipFile(file) as scores:
            score: model.Score = _ModelUnpickler(io.BytesIO(zlib.decompress(scores.read(member)))).load()
    except (zipfile.BadZipFile, pickle.UnpicklingError) as error:
        raise RastrumError(f"{cache}/{bundle}.scores: damaged; delete it and build again") from error
    return score


def _musescore_version() -> str | None:
    from rastrum.engraving.musescore.driver import version

    return version()


def _from_musescore(data: bytes, name: str) -> bytes:
    from rastrum.engraving.musescore.driver import to_musicxml

    try:
        return to_musicxml(data, name)
    except RastrumError:
        check_scratch_space()
        raise


def _catalogue(
    origin: Origin, score: model.Score, repairs: list[str], tune: int
) -> tuple[CatalogueEntry, bytes] | Rejected:
    before = inventory(score)
    entry = catalogue_entry(origin, score, tune)
    if not entry.notes:
        return Rejected(entry.score_id, "empty", "it has no notes")
    simplified = {"reading": repair_kinds(repairs), "printing": before - inventory(score)}
    return entry._replace(simplified=simplified), _pickled(score)


def catalogue_entry(origin: Origin, score: model.Score, tune: int = 0) -> CatalogueEntry:
    """Describe `score`, and make it printed. `tune` counts from 1 in a file of several, and is 0 otherwise."""
    score_id = f"{origin.source}#{tune}" if tune else origin.source
    composer = score.composers[0] if score.composers else origin.composer
    keys = work_keys(score.work, score.titles, composer, "" if tune else origin.place or origin.source)
    keys += work_keys("", [origin.title], origin.composer, "") if origin.title else []
    rights = score_notice(score)
    make_printed(score)
    title, composer = real_names(score)
    content = describe_content(score)
    others = {"group": origin.group, "melodies": content.melodies, "content": content.exact}
    keys += [f"{kind}:{value}" for kind, value in others.items() if value]
    return CatalogueEntry(
        score_id=score_id,
        source=origin.source,
        licence=origin.licence,
        credit=origin.credit,
        rights=rights,
        aliases=list(origin.aliases),
        keys=keys,
        content=content.exact,
        sketch=content.sketch,
        notes=content.notes,
        bars=score.bar_count,
        title=title or one_line(origin.title),
        composer=composer or one_line(origin.composer),
    )


def _pickled(score: model.Score) -> bytes:
    """The many small objects go as rows of values, in half the time that their fields' names would take."""

    def as_row(thing: object) -> tuple[type, Any]:
        kind: type = type(thing)
        return kind, values_of(kind)(thing)

    pickler = pickle.Pickler(data := io.BytesIO(), 5)
    pickler.dispatch_table = dict.fromkeys((model.Note, model.Event, model.Mark, model.Measure), as_row)
    pickler.dump(score)
    return zlib.compress(data.getbuffer(), 1)


class _ModelUnpickler(pickle.Unpickler):
    """Loads only the model's classes, since a cache may come from someone else's DVC remote."""

    def find_class(self, module: str, name: str) -> Any:
        found = vars(model).get(name) if module == model.__name__ else None
        if not isinstance(found, type) or found.__module__ != model.__name__:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a score")
        return found
