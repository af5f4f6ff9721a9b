"""The tokenizer stage."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.schema import row_labels, training_corpora
from rastrum.outputs import OutputFolder
from rastrum.tokenization.schemes import find_scheme
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams

TOKENIZER = "tokenizer.json"


def train_tokenizer(
    corpus: Path | Sequence[Path], output: Path, params: TokenizerParams | None = None
) -> Tokenizer:
    """Learn a tokenizer from the labels of the training split alone, and write it in the folder `output`."""
    params = params or TokenizerParams()
    folder = OutputFolder(output)
    scheme = find_scheme(params.scheme)
    encoding = scheme.encoding
    corpora = training_corpora(corpus, encoding)
    # A staff's label has words that its system's lacks, such as LMXE's `single`.
    units = ["system", "staff"] if scheme.split else [scheme.unit]

    def labels() -> Iterator[str]:
        columns = [encoding, *["staves"] * ("staff" in units)]
        rows = (row for each in corpora for row in each.rows("train", columns))
        for row in tqdm(rows, "Reading labels", unit=" systems"):
            for unit in units:
                yield from row_labels(row, encoding, unit) or ()

    tokenizer = Tokenizer.train(labels(), params)
    folder.write(TOKENIZER, tokenizer.to_json())
    return tokenizer
