"""Recognisers that differ in one thing, trained alike and scored on the same pages (LEGATO 2, 4.5 and F.3).

Some train on a changed copy of the corpus: of whole pages, or with placeholders for text.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt, StringConstraints
from tqdm import tqdm

from rastrum.corpus.schema import SYSTEM_SCHEMA, Corpus, Row, read_rows
from rastrum.corpus.writer import ShardWriter, commit, writing_corpus
from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Pair
from rastrum.evaluation.scoring import ScoringParams, score_pairs
from rastrum.evaluation.split_scoring import label_pair, read_passages
from rastrum.experiments.ablations.tables import Table, error_columns, plot_bars, write_table
from rastrum.imaging.crops import cut, shifted
from rastrum.imaging.png import image_cell
from rastrum.imaging.recipe_files import seeded
from rastrum.notation.labels import split_systems
from rastrum.outputs import OutputFolder
from rastrum.params import Params, parse_params
from rastrum.recognition.model.pictures import PICTURE_COLUMNS, SystemInput
from rastrum.recognition.reading.engines import load_recogniser
from rastrum.recognition.reading.recogniser import Recogniser
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import TokenizerParams
from rastrum.tokenization.training import TOKENIZER, train_tokenizer

RESULT = "result.json"

_SYSTEMS_ON_PAGE = 3
VariantName = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]  # it is also a folder

# One character, as LEGATO 1's is one token, and none that means anything in ABC.
PLACEHOLDER = "§"

_PAGE = ("score_id", "variant", "page")
_TEXT = re.compile(r'(?m)^(T:|C:|I:lyricist ).*|(nm=)?"([\^_]?)[^"\n]*"')
_ROW_GROUP = 32

Change = Callable[[Iterable[Row]], Iterable[Row]]


class Variant(Params):
    unit: Literal["page", "system", "staff"] = "staff"
    text: Literal["kept", "placeholder"] = "kept"
    tokenizer: TokenizerParams = TokenizerParams(size=2048)


class TrainingParams(ScoringParams):
    variants: dict[VariantName, Variant] = Field(default_factory=dict)
    train: dict[str, Any] = Field(default_factory=dict)  # the keys of `rastrum train`, for all variants
    test_pages: PositiveInt = 30


def run_variant(corpus: Path, name: str, output: Path, params: TrainingParams) -> Table:
    """Train one variant in the folder `output/variants/name`, and score it on pages of the test split."""
    from rastrum.recognition.training.stage import train_recogniser

    if name not in params.variants:
        raise RastrumError(
            f"training.variants has no '{name}'; it has {', '.join(params.variants) or 'none'}"
        )
    variant, shards, folder = params.variants[name], Corpus(corpus), output / "variants" / name
    settings = train_params(variant, params.train)
    pages = sampled_rows(shards, "test", PICTURE_COLUMNS, params.test_pages)

    def change(rows: Iterable[Row]) -> Iterable[Row]:
        rows = map(masked_row, rows) if variant.text == "placeholder" else rows
        return map(page_row, whole_pages(shards, rows)) if variant.unit == "page" else rows

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix="corpus-") as scratch:
        if variant.unit == "page" or variant.text == "placeholder":
            corpus = Path(scratch)
            write_changed(shards, change, corpus)
        tokenizer = train_tokenizer(corpus, folder, variant.tokenizer)
        checkpoint = train_recogniser(corpus, folder, settings, folder / TOKENIZER)

    pairs = read_test_pages(load_recogniser(checkpoint), pages, variant.unit == "page")
    labels = [row["abc"] for page in pages for row in page]
    tokens = sum(len(tokenizer.encode(row["abc"])) for row in change(row for page in pages for row in page))
    result = {
        "variant": name,
        "unit": variant.unit,
        "text": variant.text,
        "scheme": variant.tokenizer.scheme,
        "vocabulary": tokenizer.size,
        "tokens_per_system": round(tokens / len(labels), 1),
        "pages": len(pages),
    } | error_columns(score_pairs(pairs, len(pairs), params))
    OutputFolder(folder).write_json(RESULT, result)
    return [result]


def train_params(variant: Variant, train: dict[str, Any]) -> TrainParams:
    """The training settings of `variant`. To the network, a page is one tall system with no context."""

    def with_model(**model: object) -> TrainParams:
        given = train.get("model") or {}
        values = train | {"model": given | model if isinstance(given, dict) else given}
        return parse_params(TrainParams, values, "settings", "training.train")

    if variant.unit != "page":
        return with_model(unit=variant.unit)
    tokens = _SYSTEMS_ON_PAGE * with_model(unit="system").model.target_tokens
    return with_model(unit="system", context_tokens=0, target_tokens=tokens)


def read_test_pages(recogniser: Recogniser, pages: Sequence[list[Row]], at_once: bool) -> list[Pair]:
    """Read `pages` with their boxes given, system by system or `at_once`, and pair each with its own labels."""
    passages = [[page_row(page)] for page in pages] if at_once else pages
    pairs = []
    for page, (_, readings) in zip(pages, read_passages(recogniser, passages), strict=True):
        labels = [reading.abc for reading in readings]
        pairs.append(
            label_pair((at_once and split_systems(labels[0])) or labels, [row["abc"] for row in page])
        )
    return pairs


def compare_variants(output: Path, params: TrainingParams) -> Table:
    """The results of all the variants, in one table and one plot."""
    if not params.variants:
        raise RastrumError("training.variants names no variant")
    table = [json.loads((output / "variants" / name / RESULT).read_bytes()) for name in params.variants]
    errors = {row["variant"]: {key: row[key] for key in ("omr_ned", "low", "high")} for row in table}
    OutputFolder(output).write_metrics(errors)
    plot_bars(output, "variants", list(params.variants), table)
    return write_table(output, "variants", table)


def whole_pages(corpus: Corpus, rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The rows of each page, but for pages that may have lost a system to the audit."""
    lost = {(reject["source"], reject["variant"], reject["system_index"]) for reject in corpus.rejects()}
    for (score_id, variant, _), group in groupby(rows, itemgetter(*_PAGE)):
        page = list(group)
        around = range(page[0]["system_index"] - 1, page[-1]["system_index"] + 2)
        if not any((score_id, variant, index) in lost for index in around):
            yield page


def sampled_rows(corpus: Corpus, split: str, columns: Sequence[str], count: int) -> list[list[Row]]:
    """The rows of `count` whole pages, always the same ones."""
    rows = corpus.rows(split, list(dict.fromkeys([*_PAGE, "system_index", *columns])))
    pages = whole_pages(corpus, rows)
    if sample := nsmallest(count, pages, lambda page: seeded(*itemgetter(*_PAGE)(page[0])).random()):
        return sample
    raise RastrumError(f"{corpus.folder}: the {split} split has no whole page")


def page_row(rows: Sequence[Row]) -> Row:
    """One row for a page: its systems' pictures one above the other, and their labels in turn."""
    systems = [SystemInput.from_row(row) for row in rows]
    width = max(system.image.shape[1] for system in systems)
    pictures, staves = [], []
    top = 0
    for row, system in zip(rows, systems, strict=True):
        height = len(system.trimmed())
        pictures.append(cut(system.image, (0, 0, width, height)))
        staves += [staff | {"box": shifted(staff["box"], (0, -top, 0, 0))} for staff in row["staves"]]
        top += height
    return rows[0] | {
        "image": image_cell(np.vstack(pictures)),
        "abc": "".join(row["abc"] for row in rows),
        "system_index": rows[0]["page"],
        "staves": staves,
        "symbols": [],
    }


def masked(label: str) -> str:
    """The label with a placeholder for each title, name and word. Chord symbols are music, and stay."""

    def mask(text: re.Match[str]) -> str:
        field, name, placing = text.groups("")
        if field:
            return field + PLACEHOLDER
        return f'{name}"{placing}{PLACEHOLDER}"' if name or placing else text[0]

    return _TEXT.sub(mask, label)


def masked_row(row: Row) -> Row:
    staves = [staff | {"abc": masked(staff["abc"])} for staff in row["staves"]]
    return row | {"abc": masked(row["abc"]), "heading": masked(row["heading"]), "staves": staves}


def write_changed(corpus: Corpus, change: Change, output: Path) -> None:
    """Write a corpus of the changed train and validation rows, with no more than training needs."""
    shards = [(split, shard) for split in ("train", "validation") for shard in corpus.shards(split)]
    files: dict[str, Any] = {}
    with writing_corpus(output, "derived") as folder:
        for split, shard in tqdm(shards, "Rewriting", unit=" shards", leave=False, delay=1):
            with ShardWriter(folder, split, SYSTEM_SCHEMA, group=_ROW_GROUP) as writer:
                writer.add(change(read_rows([shard])))
            files |= writer.files
        commit(folder, {"files": files})
