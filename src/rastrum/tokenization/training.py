"""The tokenizer stage."""

from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams

TOKENIZER = "tokenizer.json"


def train_tokenizer(corpus: Path, output: Path, params: TokenizerParams | None = None) -> Tokenizer:
    """Learn a tokenizer from the labels of the training split alone, and write it in the folder `output`."""
    shards = Corpus(corpus)
    if not shards.shards("train"):
        raise RastrumError(f"{corpus}: the train split is empty")

    def labels() -> Iterator[str]:
        for row in tqdm(shards.rows("train", ["abc"]), "Reading labels", unit=" systems"):
            yield row["abc"]

    tokenizer = Tokenizer.train(labels(), params or TokenizerParams())
    output.mkdir(parents=True, exist_ok=True)
    (output / TOKENIZER).write_text(tokenizer.to_json(), encoding="utf-8")
    return tokenizer
