"""Score files from one format to another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from rastrum.errors import OnError, RastrumError, handing_errors, naming
from rastrum.notation.chords import spell_chords
from rastrum.notation.files import SUFFIXES, read_file, read_scores
from rastrum.notation.formats import FORMATS, Format, format_of
from rastrum.notation.model import Reading, Score
from rastrum.notation.slicing import copied
from rastrum.outputs import check_writable, kept_remark, write_output


@dataclass(frozen=True)
class Converted:
    source: Path
    output: Path
    remarks: list[str]  # what was mended in reading, what the output cannot hold, and where an old file went


def convert(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path,
    to: str | None = None,
    lyrics: bool = True,
    on_error: OnError = None,
    chords: str | None = None,
) -> list[Converted]:
    """Convert files, and the scores in folders.

    With `to`, `output` is a folder that gets a file for each input. Without, its extension names the format.
    A file that fails raises an error, unless `on_error` takes it; the others are then still converted.
    `chords` names the way to spell chord symbols. A different file in an output's place is kept as NAME.1.bak.
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    return list(convert_each(paths, Path(output), to, lyrics, on_error, chords))


def load(path: str | Path, tune: int | None = None) -> Score:
    """The score in a MusicXML, ABC, kern or LMXE file. Of an ABC book, `tune` says which, from 1."""
    scores = read_scores(Path(path))
    if (tune is None and len(scores) > 1) or (tune is not None and not 1 <= tune <= len(scores)):
        raise RastrumError(
            f"{path}: it holds {len(scores)} tune{'s' * (len(scores) > 1)}; choose one by its number"
        )
    return scores[(tune or 1) - 1]


def save(score: Score, path: str | Path, chords: str | None = None) -> list[str]:
    """Write a score in the format that the extension of `path` names, with chord symbols spelt as `chords`.

    Returns remarks: what the format cannot hold, and where a different file in its place was moved to.
    """
    path = Path(path)
    return write_book(path, [Reading(copied(score), [])], path, output_format(path, None), chords).remarks


def score_files(inputs: Sequence[Path]) -> list[Path]:
    files: list[Path] = []
    for path in inputs:
        found = (
            sorted(p for p in path.rglob("[!.]*") if p.suffix.lower() in SUFFIXES)
            if path.is_dir()
            else [path]
        )
        if not found:
            raise RastrumError(f"{path}: the folder holds no scores ({', '.join(SUFFIXES)})")
        files += found
    return list(dict.fromkeys(files))


def convert_each(
    inputs: Sequence[Path],
    output: Path,
    to: str | None,
    lyrics: bool,
    on_error: OnError,
    chords: str | None,
) -> Iterator[Converted]:
    """As `convert`, giving each file as soon as it is written."""
    files = score_files(inputs)
    files = [file for file in files if not _is_earlier_output(file, inputs, output, to)] or files
    if to is None and len(files) > 1:
        raise RastrumError(
            f"{output}: one file cannot hold {len(files)} inputs; name a folder and a format (--to)"
        )
    target = output_format(output, to)
    names = OutputNames(files)
    for source in tqdm(files, unit="file", leave=False, disable=None if len(files) > 1 else True):
        with handing_errors(on_error):
            readings = read_file(source) if lyrics else read_without_lyrics(source)
            books = [readings] if target.holds_several else [[reading] for reading in readings]
            for number, book in enumerate(books, 1):
                path = output / (source.stem + target.suffix) if to else output
                path = path.with_stem(f"{path.stem}-{number}") if len(books) > 1 else path
                yield write_book(source, book, names.claim(path), target, chords)


def _is_earlier_output(file: Path, inputs: Sequence[Path], output: Path, to: str | None) -> bool:
    """Whether a file that was found in an input folder lies where this conversion writes."""
    if file in inputs:
        return False
    if to in FORMATS:
        return file.suffix == FORMATS[to].suffix and file.parent.resolve() == output.resolve()
    return file.resolve() == output.resolve()


def output_format(output: Path, to: str | None) -> Format:
    """The format that `to` or else the extension names. Raises where `output` cannot be written."""
    if to is not None and to not in FORMATS:
        raise RastrumError(f"'{to}' is not a format: choose from {', '.join(FORMATS)}")
    if to and output.exists() and not output.is_dir():
        raise RastrumError(f"{output}: it is a file, but with --to the output is a folder")
    target = FORMATS[to] if to else format_of(output)
    check_writable(output, is_folder=bool(to))
    return target


class OutputNames:
    """No output replaces an input, or another output of the same run."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._inputs = {path.resolve() for path in inputs}
        self._taken: set[str] = set()

    def claim(self, path: Path) -> Path:
        if path.resolve() in self._inputs:
            raise RastrumError(f"{path}: it is an input, so it is not overwritten")
        free, copy = path, 1
        while str(free).casefold() in self._taken or free.resolve() in self._inputs:
            copy += 1
            free = path.with_stem(f"{path.stem}_{copy}")
        self._taken.add(str(free).casefold())
        return free


def write_book(
    source: Path, book: list[Reading], path: Path, target: Format, chords: str | None
) -> Converted:
    data, remarks = book_bytes(source, book, target, chords)
    if kept := write_output(path, data, warn=False):
        remarks.append(kept_remark(path, kept))
    return Converted(source, path, remarks)


def book_bytes(
    source: Path, book: list[Reading], target: Format, chords: str | None
) -> tuple[bytes, list[str]]:
    """The file that holds `book`, and the remarks on it."""
    remarks = []
    for number, (score, repairs) in enumerate(book, 1):
        spell_chords(score, chords)
        lost = target.losses(score)
        found = repairs + ([f"{target.title} cannot hold {', '.join(lost)}"] if lost else [])
        remarks += [f"tune {number}: {remark}" for remark in found] if len(book) > 1 else found
    with naming(str(source)):
        return target.write([reading.score for reading in book]), remarks


def read_without_lyrics(path: Path) -> list[Reading]:
    readings = read_file(path)
    for staff in (staff for reading in readings for staff in reading.score.staves):
        for measure in staff.measures:
            for event in measure.events():
                event.lyrics = ()
    return readings
