"""Labels to tokens and back, by any of the schemes. The default is BPE over bytes, as in LEGATO 2 (2.4).

Every vocabulary starts with the same special tokens and bytes, which spell whatever its other tokens cannot.
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import tokenizers
from pydantic import Field, field_validator

from rastrum.errors import RastrumError, naming
from rastrum.params import Params
from rastrum.tokenization.schemes import find_scheme

FORMAT_VERSION = 2

# These have no spelling, so no text can turn into one.
PAD, BOS, EOS, IMAGE = range(4)
SPECIAL_TOKENS = 4

# The 243 bytes that UTF-8 uses. The BPE library works on characters, so each byte goes as its Latin-1 one.
_ALPHABET = [chr(byte) for byte in range(0xF5) if byte not in (0xC0, 0xC1)]
BYTES_SIZE = SPECIAL_TOKENS + len(_ALPHABET)
NEWLINE = SPECIAL_TOKENS + _ALPHABET.index("\n")

_LONGEST_TOKEN = 16


class TokenizerParams(Params):
    scheme: str = "bpe"
    # Of a BPE vocabulary, special tokens included; a small text gives less.
    size: int = Field(4096, ge=BYTES_SIZE, le=65536)

    @field_validator("scheme")
    @classmethod
    def _known(cls, scheme: str) -> str:
        find_scheme(scheme)
        return scheme


class Tokenizer:
    """A vocabulary of one scheme, which turns a label into token ids and back."""

    def __init__(
        self, params: TokenizerParams, merges: Sequence[Sequence[str]] = (), pieces: Sequence[str] = ()
    ) -> None:
        """`merges` are spelt in bytes, and `pieces` as text."""
        self.params = params
        self._scheme = find_scheme(params.scheme)
        self._merges = [(left, right) for left, right in merges]
        merged = (left + right for left, right in self._merges)
        spellings = dict.fromkeys([*_ALPHABET, *merged, *map(_as_bytes, pieces)])
        self._bytes = [b""] * SPECIAL_TOKENS + [spelling.encode("latin-1") for spelling in spellings]
        # Each token's own text, before any respelling is undone. A byte of a longer character is U+FFFD.
        self.spellings = [spelling.decode(errors="replace") for spelling in self._bytes]
        self._ids = {spelling: index for index, spelling in enumerate(spellings, SPECIAL_TOKENS)}
        self._pieces = {piece: self._ids[_as_bytes(piece)] for piece in pieces}
        self._bpe = _splitting(tokenizers.models.BPE(self._ids, self._merges), self._scheme.within)

    @classmethod
    def train(cls, texts: Iterable[str], params: TokenizerParams) -> Self:
        """Learn the scheme's merges or pieces from labels."""
        scheme = find_scheme(params.scheme)
        texts = map(scheme.respell[0], texts)
        if split := scheme.split:
            return cls(params, pieces=sorted({piece for text in texts for piece in split(text)}))
        if scheme.merges is None:
            return cls(params)
        if scheme.merges == "bytes":
            return cls(params, _learn_bpe(map(_as_bytes, texts), params, _ALPHABET)["merges"])
        learnt = _learn_bpe(texts, params, [])
        characters = [piece for piece in learnt["vocab"] if len(piece) == 1]
        # A character's own bytes are merged first, so that from then on it is one token.
        spelt = (_as_bytes(character) for character in characters)
        merges = dict.fromkeys((whole[:end], whole[end]) for whole in spelt for end in range(1, len(whole)))
        later = [(_as_bytes(left), _as_bytes(right)) for left, right in learnt["merges"]]
        return cls(params, [*merges, *later], characters)

    @property
    def size(self) -> int:
        return len(self._bytes)

    @property
    def encoding(self) -> str:
        """The column of the shards whose labels it reads and writes."""
        return self._scheme.encoding

    def encode(self, text: str) -> list[int]:
        text = self._scheme.respell[0](text)
        if self._scheme.split:
            return [token for piece in self._scheme.split(text) for token in self._spell(piece)]
        if not self._scheme.fallback:
            text = "".join(filter(self._pieces.__contains__, text))
        return list(self._bpe.encode(_as_bytes(text)).ids)

    def nearest_tokens(self, other: Self) -> list[list[int]]:
        """For each of our tokens, the one or more tokens of `other` that spell it."""
        specials = [[token] for token in range(SPECIAL_TOKENS)]
        return specials + [
            [other._ids[spelling]] if spelling in other._ids else list(other._bpe.encode(spelling).ids)
            for spelling in self._ids
        ]

    def _spell(self, piece: str) -> list[int]:
        return [self._pieces[piece]] if piece in self._pieces else [self._ids[b] for b in _as_bytes(piece)]

    def decode(self, tokens: Iterable[int]) -> str:
        """The tokens' text. Special tokens are dropped, and bytes that spell no character become U+FFFD."""
        text = b"".join(self._bytes[token] for token in tokens).decode(errors="replace")
        return self._scheme.respell[1](text)

    def to_json(self) -> str:
        stored = {"params": self.params.model_dump(), "merges": self._merges, "pieces": list(self._pieces)}
        return json.dumps({"format_version": FORMAT_VERSION} | stored)

    @classmethod
    def from_json(cls, text: str | bytes, name: str) -> Self:
        """Read either format version. `name` is the file that an error blames."""
        try:
            stored = json.loads(text)
            version = stored["format_version"]
            if version in (1, FORMAT_VERSION):
                with naming(name):
                    find_scheme(stored["params"].get("scheme", "bpe"))
                params = TokenizerParams.model_validate(stored["params"])
                return cls(params, stored["merges"], stored["pieces"] if version > 1 else ())
        except RastrumError:
            raise
        except Exception as error:  # the BPE library raises bare Exceptions
            raise RastrumError(f"{name}: not a Rastrum tokenizer") from error
        raise RastrumError(f"{name}: format version {version}, but this Rastrum reads 1 and {FORMAT_VERSION}")

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_json(path.read_bytes(), str(path))

    def __reduce__(self) -> tuple[type[Self], tuple[TokenizerParams, list[tuple[str, str]], list[str]]]:
        return type(self), (self.params, self._merges, list(self._pieces))


def _as_bytes(text: str) -> str:
    return text.encode().decode("latin-1")


def _learn_bpe(texts: Iterable[str], params: TokenizerParams, alphabet: list[str]) -> dict[str, Any]:
    bpe = _splitting(tokenizers.models.BPE(), find_scheme(params.scheme).within)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=params.size - SPECIAL_TOKENS,
        initial_alphabet=alphabet,
        min_frequency=2,
        max_token_length=_LONGEST_TOKEN,
        show_progress=False,
    )
    bpe.train_from_iterator(texts, trainer)
    learnt: dict[str, Any] = json.loads(bpe.to_str())["model"]
    return learnt


def _splitting(model: tokenizers.models.BPE, within: str) -> tokenizers.Tokenizer:
    bpe = tokenizers.Tokenizer(model)
    bpe.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(within), "isolated")
    return bpe
