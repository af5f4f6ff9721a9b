"""Distributions over a corpus's systems, gathered without reading a picture."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc
from tqdm import tqdm

from rastrum.corpus.sign_counts import count_signs
from rastrum.corpus.storage import Folder
from rastrum.corpus.verify import read_columns

_BINS = 16


def gather_statistics(corpus: Folder, manifest: dict[str, Any]) -> dict[str, Any]:
    """`measures` has quantiles and a histogram of each number; `categories` and `signs` count systems."""
    measures: dict[str, Counter[int]] = defaultdict(Counter)
    categories: dict[str, Counter[str]] = defaultdict(Counter)
    signs: Counter[str] = Counter()
    shards = [name for name in manifest["files"] if name.startswith("data/")]
    for shard in tqdm(shards, desc="Counting", unit=" shards", delay=2):
        columns = ["abc", "staves", "symbols", "style", "score_id", "variant", "page"]
        table = read_columns(corpus, shard, columns)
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
