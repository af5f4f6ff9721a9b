"""Which inputs are scores, what each is called in the collection's folder, and which are still to be read."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from rastrum.digests import digest, file_checksum
from rastrum.imaging.pages import is_folder, list_files
from rastrum.layout.corrections import load_corrections
from rastrum.lettering import reader
from rastrum.notation.formats import FORMATS
from rastrum.transcription.collection.receipts import Receipt
from rastrum.transcription.collection.tasks import Job, Request, folded, input_checksum, input_files
from rastrum.transcription.files import score_stem

_LONGEST_STEM = 220  # bytes, which leaves room for numbers and endings

_log = logging.getLogger(__name__)


class Input(NamedTuple):
    path: Path
    stem: PurePosixPath  # the name that it asks for, from the collection's folder and without an extension


def find_inputs(given: Sequence[Path], each: bool) -> Iterator[Input]:
    """A score for each of `given`; or with `each`, for each file under them, in the same subfolders."""
    for path in given:
        if not (each and is_folder(path)) or (files := list_files([path])) == [path]:
            yield Input(path, PurePosixPath(score_stem(path)))
            continue
        top = [score_stem(path)] * (len(given) > 1)
        for file in files:
            yield Input(file, PurePosixPath(*top, *file.parts[len(path.parts) : -1], file.stem))


def plan_jobs(inputs: Iterable[Input], request: Request, earlier: Sequence[Receipt]) -> list[Job]:
    """A job for each input, done or not. An input keeps the name that it has in the `earlier` receipts."""
    suffix, resolved = FORMATS[request.to].suffix, cache(Path.resolve)
    sources: dict[Path, Input] = {}
    for own in inputs:
        source = own.path.resolve() if is_folder(own.path) else resolved(own.path.parent) / own.path.name
        sources.setdefault(source, own)
    names = _Names([receipt for receipt in earlier if receipt.name.endswith(suffix)], sources, suffix)
    receipts = [names.receipt(source, own) for source, own in sources.items()]
    for moved in (own for own in receipts if own.checksum and own.source not in names.by_source):
        moved.store(request.folder)
    numbered, settings = names.numbered(), _settings(request)
    jobs = []
    for source, receipt in zip(sources, receipts, strict=True):
        files = input_files(source)
        taken = numbered.get(folded(receipt.name), set()) - set(map(folded, receipt.scores))
        stamp, size = _stamp(files)
        jobs.append(Job(receipt, stamp, settings(files), frozenset(taken), size))
        if (pdfs := sum(file.suffix.lower() == ".pdf" for file in files)) > 1:
            _log.warning(
                "%s: its %d PDFs are read as one score; --each gives each its own", receipt.file, pdfs
            )
    return jobs


class _Names:
    """Gives each input a name of its own, on any file system."""

    def __init__(self, earlier: Sequence[Receipt], sources: Iterable[Path], suffix: str) -> None:
        self._suffix = suffix
        self.by_source = {receipt.source: receipt for receipt in earlier}
        self._taken = {folded(name) for receipt in earlier for name in (receipt.name, *receipt.scores)}
        self._copies: dict[str, int] = defaultdict(int)
        # The receipts of other inputs, one of which may be an input that has moved. By place, then by contents.
        self._others: dict[tuple[PurePosixPath, str], dict[str, list[Receipt]]] = {}
        present = set(map(str, sources))
        for receipt in earlier:
            if receipt.source not in present:
                place = PurePosixPath(receipt.name).parent, Path(receipt.source).name
                self._others.setdefault(place, {}).setdefault(receipt.checksum, []).append(receipt)

    def receipt(self, source: Path, own: Input) -> Receipt:
        known = self.by_source.get(str(source))
        if not known and (alike := self._others.get((own.stem.parent, source.name))):
            with suppress(KeyError, IndexError):
                known = alike[input_checksum(source)].pop()
        if known:
            return replace(known, file=str(own.path), source=str(source))
        return Receipt(str(own.path), str(source), self._free(own.stem))

    def numbered(self) -> dict[str, set[str]]:
        """For each name, the names in use that splitting its score would give."""
        found = defaultdict(set)
        pattern = re.compile(rf"(?s)(.*)-\d+(_\d+)*{re.escape(self._suffix)}")
        for name in self._taken:
            if match := pattern.fullmatch(name):
                found[match[1] + self._suffix].add(name)
        return found

    def _free(self, wanted: PurePosixPath) -> str:
        stem = wanted.name or "score"
        while len(os.fsencode(stem)) > _LONGEST_STEM:
            stem = stem[:-1]
        stem = str(wanted.parent / stem)
        while True:
            copy = self._copies[folded(stem)] = self._copies[folded(stem)] + 1
            name = stem + f"_{copy}" * (copy > 1) + self._suffix
            if folded(name) not in self._taken:
                self._taken.add(folded(name))
                return name


def _stamp(files: Sequence[Path]) -> tuple[str, int]:
    """A digest that changes with the files, and their bytes. Neither needs them to be read."""
    stats = []
    for file in files:
        with suppress(OSError):
            stats.append((file.name, file.stat()))
    stamp = digest([(name, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for name, own in stats])
    return stamp, sum(own.st_size for _, own in stats)


def _settings(request: Request) -> Callable[[Sequence[Path]], str]:
    """Gives the digest of all that decides a score, apart from the contents of these files of its input."""
    weights = request.model, request.detector, reader.SHIPPED
    # Corrected boxes concern the files that they name. Labels, and boxes of a file that is gone, go by pixels.
    boxes: dict[str, list[str]] = defaultdict(list)
    if request.boxes:
        corrections = load_corrections(request.boxes)
        boxes[""] = [repr(label.annotations) for label in corrections.labels]
        for page in corrections.pages:
            boxes[page.file.name if page.file.exists() else ""].append(repr(page))
    shared = digest(
        version("rastrum"),
        list(map(file_checksum, weights)),
        request.params.model_dump(mode="json", exclude_unset=True),
        repr(request.options),
        boxes[""],
    )
    return lambda files: digest(shared, [page for file in files for page in boxes.get(file.name, ())])
