"""A corpus at a glance: distributions, which are gathered without reading a picture, and a gallery as one HTML page."""

import base64
import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image
from tqdm import tqdm

from rastrum.corpus.manifest import summarise, verified_manifest
from rastrum.corpus.schema import REJECTS, Row, open_parquet, read_columns
from rastrum.corpus.storage import Folder
from rastrum.errors import RastrumError
from rastrum.outputs import check_writable, is_sealed, sealed, write_atomically, write_output

_BINS = 16
_NOTE = r"[A-Ga-g\]z][,']*"
_CLEF = r"(?m)(?:^V:\d+ |clef=)"
# Words and names could spell anything.
_TEXTS = r'(?m)^[TCI]:.*$|"[_^][^"]*"|nm="[^"]*"'

# As patterns in a label, since reading the ABC of a whole corpus would take minutes.
SIGNS = {
    "three voices on a staff": r"\( \d+ \d+ \d+",
    "note on the other staff": r"\[I:staff ",
    "breve": rf"{_NOTE}(?:16|24)\b",
    "32nd": rf"{_NOTE}3?/4",
    "64th": rf"{_NOTE}3?/8",
    "tuplet": r"\(\d",
    "unnumbered tuplet": "!unnumbered!",
    "grace note": r"\{[^ ]",
    "cue note": "!cue!",
    "multi-bar rest": r"Z\d",
    "cross notehead": "!head-x!",
    "slash": "!head-(?:slash|beat)!",
    "bar repeat": "!bar-repeat!",
    "accidental in parentheses": "!cautionary!",
    "double sharp or flat": r"\^\^|__",
    "alto clef": rf"{_CLEF}alto(?:\W|$)",
    "tenor clef": rf"{_CLEF}tenor",
    "other C clef": rf"{_CLEF}(?:alto\d|soprano|mezzo)",
    "octave clef": rf"{_CLEF}\w+[-+](?:8|15)",
    "percussion clef": rf"{_CLEF}perc",
    "change of clef": "clef=",
    "line with no clef": r"(?m)^V:1$",
    "octave line": r"!(?:8v|15m)[ab][()]!",
    "pedal": "!ped",
    "hairpin": r"![<>][()]!",
    "fingering": r"!(?:\d|finger=[^!]*)!",
    "arpeggio": "!arpeggio",
    "arpeggio over two voices or staves": "!arpeggio-join!",
    "glissando": r"![-~][()]!",
    "one-note tremolo": "!/+!",
    "two-note tremolo": r"!trem\d!",
    "trill": r"!trill\(?!",
    "mordent": "mordent!|pralltriller!",
    "turn": "turn!",
    "accidental on an ornament": "!ornament-",
    "fermata": "fermata!",
    "repeat sign": r":\||\|:|::",
    "ending": r"\[\d",
    "segno": "!segno!",
    "coda": "!coda!",
    "rehearsal mark": r"\[P:",
    "metronome mark": r"\[Q:",
    "chord symbol": r'"[A-G][^"]*"',
}

_EXAMPLES_PER_REASON = 3
_PAGES = 6
_GENERATOR = '<meta name="generator" content="rastrum inspect">'


def gather_statistics(corpus: Folder, manifest: dict[str, Any]) -> dict[str, Any]:
    """The distributions over the systems of `corpus`, whose manifest is given.

    `measures` has quantiles and a histogram of each number; `categories` and `signs` count systems.
    """
    measures: dict[str, Counter[int]] = defaultdict(Counter)
    categories: dict[str, Counter[str]] = defaultdict(Counter)
    signs: Counter[str] = Counter()
    shards = [name for name in manifest["files"] if name.startswith("data/")]
    for shard in tqdm(shards, desc="Counting", unit=" shards", delay=2):
        columns = ["abc", "staves", "symbols", "style", "score_id", "variant", "page"]
        table = read_columns(corpus.open(shard), columns)
        symbols = table["symbols"].combine_chunks()
        is_notehead = pc.equal(symbols.flatten().field("kind"), "notehead")
        owners = pc.list_parent_indices(symbols).filter(is_notehead).to_numpy()
        noteheads = np.bincount(owners, minlength=len(table))
        staves = pc.list_value_length(table["staves"]).to_numpy()
        pages: Counter[tuple[object, ...]] = Counter()
        places = zip(*(table[column].to_pylist() for column in ("score_id", "variant", "page")), strict=True)
        for place, count in zip(places, noteheads.tolist(), strict=True):
            pages[place] += count
        measures["staves per system"].update(staves.tolist())
        measures["noteheads per staff"].update((noteheads // np.maximum(staves, 1)).tolist())
        measures["noteheads per system"].update(noteheads.tolist())
        measures["noteheads per page"].update(pages.values())
        measures["characters per label"].update(pc.utf8_length(table["abc"]).to_pylist())
        signs.update(count_signs(table["abc"]))
        for text, count in Counter(table["style"].to_pylist()).items():
            style = json.loads(text)
            for name in ("engraver", "music_font", "text_font"):
                categories[name.replace("_", " ")][style[name]] += count
    # Rows from scans list no symbols.
    return {
        "measures": {name: _distribution(counts) for name, counts in measures.items() if any(counts)},
        "categories": {name: dict(counts.most_common()) for name, counts in categories.items()},
        "signs": dict(signs.most_common()),
    }


def _distribution(counts: Mapping[int, int]) -> dict[str, Any]:
    values, weights = np.array(list(counts)), np.array(list(counts.values()))
    points = np.percentile(values, [5, 50, 95, 99], weights=weights, method="inverted_cdf").tolist()
    width = int(points[3]) // _BINS + 1
    # The last bin also holds the long tail.
    bins = np.bincount(np.minimum(values // width, int(points[3]) // width), weights).astype(int)
    return {
        "p5": points[0],
        "median": points[1],
        "p95": points[2],
        "max": int(values.max()),
        "bin_width": width,
        "bins": bins.tolist(),
    }


def count_signs(labels: pa.Array | pa.ChunkedArray) -> dict[str, int]:
    """For each of `SIGNS`, the number of these labels that have it."""
    music = pc.replace_substring_regex(labels, _TEXTS, '""')
    return {
        name: pc.sum(pc.match_substring_regex(music, pattern)).as_py() or 0 for name, pattern in SIGNS.items()
    }


def inspect_corpus(folder: str | Path, gallery: Path, samples: int = 30, seed: int = 0) -> dict[str, Any]:
    """Verify a corpus, write a `gallery` of `samples` random systems, and return its counts and distributions."""
    corpus = Folder(folder)
    manifest = verified_manifest(corpus)
    if gallery.exists() and _GENERATOR.encode() not in gallery.read_bytes():
        raise RastrumError(f"{gallery}: not a gallery, and would be replaced; name another file")
    check_writable(gallery)
    counts = ("scores", "systems", "splits", "sources", "rejects", "held_out_scores")
    report = {name: manifest[name] for name in counts} | gather_statistics(corpus, manifest)
    # Scans and older corpora have no such counts.
    report |= {name: manifest.get(name, {}) for name in ("changed", "variations", "simplified")}
    examples: dict[str, list[Row]] = defaultdict(list)
    for reject in map(json.loads, corpus.read(REJECTS).splitlines()):
        if len(examples[reject["reason"]]) < _EXAMPLES_PER_REASON:
            examples[reject["reason"]].append(reject)
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("gallery.html").render(
        report,
        name=PurePosixPath(corpus.root).name,
        examples=examples,
        rows=list(sample_rows(corpus, manifest, "data/", samples, seed)),
        pages=list(sample_rows(corpus, manifest, "pages/", min(samples, _PAGES), seed)),
    )
    is_own = gallery.is_file() and is_sealed(gallery.read_bytes())
    (write_atomically if is_own else write_output)(gallery, sealed(page.encode()))
    return report


def sample_rows(
    corpus: Folder, manifest: dict[str, Any], prefix: str, count: int, seed: int
) -> Iterator[Row]:
    """Random rows with their `split`, `size` and `png` in base 64. Only their row groups are read."""
    files = {name: file for name, file in manifest["files"].items() if name.startswith(prefix)}
    total = sum(file["rows"] for file in files.values())
    wanted = sorted(Random(seed).sample(range(total), min(count, total)), reverse=True)
    start = 0
    for name, file in files.items():
        end = start + file["rows"]
        if wanted and wanted[-1] < end:
            with corpus.open(name) as stream, open_parquet(stream) as shard:
                for group in range(shard.num_row_groups):
                    size = shard.metadata.row_group(group).num_rows
                    while wanted and wanted[-1] < start + size:
                        (row,) = (
                            shard.read_row_group(group, use_threads=False)
                            .slice(wanted.pop() - start, 1)
                            .to_pylist()
                        )
                        png = row["image"]["bytes"]
                        extra = {
                            "png": base64.b64encode(png).decode(),
                            "size": Image.open(io.BytesIO(png)).size,
                        }
                        yield row | extra | {"split": file["split"]}
                    start += size
        start = end


def describe(report: dict[str, Any]) -> str:
    """The report as text."""
    lines = [summarise(report)]
    lines += [
        f"{name}: {source['systems']:,} systems, {source['scores']:,} scores, "
        f"median {source['notes_per_bar'][1]:g} notes per bar"
        for name, source in report["sources"].items()
    ]
    lines += [
        f"{name.capitalize()}: median {m['median']}, 5% to 95% {m['p5']} to {m['p95']}, at most {m['max']}"
        for name, m in report["measures"].items()
    ]
    lines += [
        f"{name.capitalize()}: " + ", ".join(f"{value} {count:,}" for value, count in counts.items())
        for name, counts in report["categories"].items()
    ]
    if report["variations"]:
        lines.append("Variations: " + ", ".join(f"{name} {n:,}" for name, n in report["variations"].items()))
    for step, kinds in report["simplified"].items():
        lines += [f"Simplified in {step} (engravings, times):"] * bool(kinds)
        lines += [f"  {kind['engravings']:>6,} {kind['times']:>9,}  {kind['kind']}" for kind in kinds]
    lines += ["Systems with each sign:"] * bool(report["signs"])
    lines += [
        f"  {count / report['systems']['accepted']:6.1%} {count:>9,}  {sign}"
        for sign, count in report["signs"].items()
    ]
    return "\n".join(lines)
