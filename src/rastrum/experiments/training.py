"""Training a grid's run only once, however often the grid is started."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rastrum.corpus.schema import Corpus
from rastrum.corpus.storage import Folder
from rastrum.digests import digest, file_checksum
from rastrum.fingerprints import code_digest, content_digest
from rastrum.imaging.recipe_files import find_recipe
from rastrum.recognition.training.stage import CHECKPOINT, train_recogniser
from rastrum.recognition.training.train_params import SPEED_KEYS, TrainParams
from rastrum.tokenization.tokenizer import TokenizerParams
from rastrum.tokenization.training import TOKENIZER, train_tokenizer

RECORD = "run.json"  # in each run's folder


def training_key(corpora: Sequence[Path], train: TrainParams) -> str:
    """A digest of all that decides what a run learns, but for its tokenizer, which its folder's name tells."""
    settings = train.model_dump(mode="json", exclude=SPEED_KEYS)
    start = train.start_from and file_checksum(train.start_from)
    recipe = train.degradation and content_digest(find_recipe("degradations", train.degradation))
    shards = [Corpus(corpus).manifest["files"] for corpus in corpora]
    return digest(settings, start, recipe, shards, code_digest(train_once))


def train_once(
    corpora: Sequence[Path], output: Path, tokenizer: TokenizerParams, train: TrainParams
) -> dict[str, Any]:
    """Learn a tokenizer and a recogniser in the folder `output`, unless they are there. Returns the record."""
    folder, key = Folder(output), training_key(corpora, train)
    record: dict[str, Any] = folder.read_json(RECORD) or {}
    if record.get("trained") != key or not (output / CHECKPOINT).is_file():
        folder.remove(RECORD)
        train_tokenizer(corpora, output, tokenizer)
        train_recogniser(corpora, output, train, output / TOKENIZER)
        record = {"trained": key}
        folder.write_json(RECORD, record)
    return record
