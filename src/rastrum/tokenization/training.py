"""The tokenizer stage."""

from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.schema import Corpus, row_labels
from rastrum.errors import RastrumError
from rastrum.tokenization.schemes import SCHEMES
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams

TOKENIZER = "tokenizer.json"


def train_tokenizer(corpus: Path, output: Path, params: TokenizerParams | None = None) -> Tokenizer:
    """Learn a tokenizer from the labels of the training split alone, and write it in the folder `output`."""
    shards = Corpus(corpus)
    if not shards.shards("train"):
        raise RastrumError(f"{corpus}: the train split is empty")
    params = params or TokenizerParams()
    encoding = SCHEMES[params.scheme].encoding
    shards.require(encoding)
    # A staff's label has words that its system's lacks, such as LMXE's `single`.
    units = ["system", "staff"] if SCHEMES[params.scheme].split else ["system"]

    def labels() -> Iterator[str]:
        rows = shards.rows("train", [encoding, *["staves"] * ("staff" in units)])
        for row in tqdm(rows, "Reading labels", unit=" systems"):
            for unit in units:
                yield from row_labels(row, encoding, unit) or ()

    tokenizer = Tokenizer.train(labels(), params)
    output.mkdir(parents=True, exist_ok=True)
    (output / TOKENIZER).write_text(tokenizer.to_json(), encoding="utf-8")
    return tokenizer
