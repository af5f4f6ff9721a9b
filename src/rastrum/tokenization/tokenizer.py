"""Labels to tokens and back: BPE over bytes, as in LEGATO 2 (2.4). Plain bytes is BPE with no merges."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

import tokenizers
from pydantic import Field

from rastrum.errors import RastrumError
from rastrum.params import Params

FORMAT_VERSION = 1

# These have no spelling, so no text can turn into one.
PAD, BOS, EOS, IMAGE = range(4)
SPECIAL_TOKENS = 4

# The 243 bytes that UTF-8 uses. The BPE library works on characters, so each byte goes as its Latin-1 one.
_ALPHABET = [chr(byte) for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
BYTES_SIZE = SPECIAL_TOKENS + len(_ALPHABET)
NEWLINE = SPECIAL_TOKENS + _ALPHABET.index("\n")

# A token never spans a line end, nor two beamed groups or words.
_PIECE = r"\n| ?[^ \n]+| "
_LONGEST_TOKEN = 16


class TokenizerParams(Params):
    scheme: Literal["bpe", "bytes"] = "bpe"
    size: int = Field(
        4096, ge=BYTES_SIZE, le=65536
    )  # of bpe, special tokens included; a small text gives less


class Tokenizer:
    def __init__(self, params: TokenizerParams, merges: Sequence[Sequence[str]] = ()) -> None:
        self.params = params
        self._merges = [(left, right) for left, right in merges]
        spellings = dict.fromkeys([*_ALPHABET, *(left + right for left, right in self._merges)])
        self._bytes = [b""] * SPECIAL_TOKENS + [spelling.encode("latin-1") for spelling in spellings]
        ids = {spelling: index for index, spelling in enumerate(spellings, SPECIAL_TOKENS)}
        self._bpe = _splitting(tokenizers.models.BPE(ids, self._merges))

    @classmethod
    def train(cls, texts: Iterable[str], params: TokenizerParams) -> Self:
        if params.scheme == "bytes":
            return cls(params)
        bpe = _splitting(tokenizers.models.BPE())
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=params.size - SPECIAL_TOKENS,
            initial_alphabet=_ALPHABET,
            min_frequency=2,
            max_token_length=_LONGEST_TOKEN,
            show_progress=False,
        )
        bpe.train_from_iterator(map(_as_bytes, texts), trainer)
        return cls(params, json.loads(bpe.to_str())["model"]["merges"])

    @property
    def size(self) -> int:
        return len(self._bytes)

    def encode(self, text: str) -> list[int]:
        return list(self._bpe.encode(_as_bytes(text)).ids)

    def decode(self, tokens: Iterable[int]) -> str:
        """Special tokens are dropped, and bytes that spell no character become U+FFFD."""
        return b"".join(self._bytes[token] for token in tokens).decode(errors="replace")

    def to_json(self) -> str:
        stored = {
            "format_version": FORMAT_VERSION,
            "params": self.params.model_dump(),
            "merges": self._merges,
        }
        return json.dumps(stored)

    @classmethod
    def from_json(cls, text: str | bytes, name: str) -> Self:
        try:
            stored = json.loads(text)
            version = stored["format_version"]
            if version == FORMAT_VERSION:
                return cls(TokenizerParams.model_validate(stored["params"]), stored["merges"])
        except Exception as error:  # the BPE library raises bare Exceptions
            raise RastrumError(f"{name}: not a Rastrum tokenizer") from error
        raise RastrumError(f"{name}: format version {version}, but this Rastrum reads {FORMAT_VERSION}")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_json(path.read_bytes(), str(path))

    def __reduce__(self) -> tuple[type[Self], tuple[TokenizerParams, list[tuple[str, str]]]]:
        return type(self), (self.params, self._merges)


def _as_bytes(text: str) -> str:
    return text.encode().decode("latin-1")


def _splitting(model: tokenizers.models.BPE) -> tokenizers.Tokenizer:
    bpe = tokenizers.Tokenizer(model)
    bpe.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(_PIECE), "isolated")
    return bpe
