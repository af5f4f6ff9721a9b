"""The benchmark's grid: the paper's nine tokenizations (its section 3.2), the runs, and their settings."""

from collections.abc import Sequence
from itertools import product
from statistics import mean, stdev
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from rastrum.corpus.build_params import SourceName
from rastrum.experiments.grids import SHIPPED_MODEL, GridParams
from rastrum.tokenization.schemes import SCHEMES
from rastrum.tokenization.tokenizer import TokenizerParams

Unit = Literal["system", "staff"]
Kind = Literal["synthetic", "scanned"]
KINDS: tuple[Kind, ...] = ("synthetic", "scanned")


class Tokenization(NamedTuple):
    format: str
    title: str
    params: TokenizerParams
    caps: dict[Unit, int]  # the longest label in tokens, for each unit at which it is used

    @property
    def encoding(self) -> str:
        return SCHEMES[self.params.scheme].encoding


def _bpe(size: int, system: int, staff: int) -> Tokenization:
    params = TokenizerParams(scheme="abc-bpe", size=size)
    return Tokenization("ABC", f"BPE-{size}", params, {"system": system, "staff": staff})


# In the order of the paper's Table 4.
TOKENIZATIONS = {
    "lmxe": Tokenization("LMXE", "LMXE", TokenizerParams(scheme="lmxe"), {"system": 800, "staff": 430}),
    "lmxe-p": Tokenization("LMXE", "LMXE-P", TokenizerParams(scheme="lmxe-p"), {"system": 790}),
    "ekern": Tokenization("kern", "EKERN", TokenizerParams(scheme="ekern"), {"system": 1100, "staff": 390}),
    "bekern": Tokenization(
        "kern", "BEKERN", TokenizerParams(scheme="bekern"), {"system": 1400, "staff": 540}
    ),
    "cabc": Tokenization("ABC", "CABC", TokenizerParams(scheme="cabc"), {"system": 1170, "staff": 500}),
    "bpe-256": _bpe(256, 640, 340),
    "bpe-512": _bpe(512, 500, 260),
    "bpe-1024": _bpe(1024, 430, 210),
    "bpe-4096": _bpe(4096, 340, 160),
}
ENCODINGS = list(dict.fromkeys(tokenization.encoding for tokenization in TOKENIZATIONS.values()))


_SIZES: dict[str, dict[str, Any]] = {
    "small": {
        "models": ("zeus-small", "smt-small"),
        "units": ("staff",),
        "tokenizations": ("lmxe", "bekern", "cabc"),
        "splits": 2,
        "train": {"steps": 40, "validations": 1},
        "max_systems": 6,
    },
    "cpu": {
        "models": (SHIPPED_MODEL,),
        "units": ("staff", "system"),
        "tokenizations": tuple(TOKENIZATIONS),
        "splits": 1,
        "train": {},
        "max_systems": 120,
    },
    "paper": {
        "models": ("zeus", "smt"),
        "units": ("system", "staff"),
        "tokenizations": tuple(TOKENIZATIONS),
        "splits": 4,
        "train": {},
        "max_systems": None,
    },
}


class QuartetRun(NamedTuple):
    model: str
    unit: Unit
    tokenization: str
    split: int  # from 1

    @property
    def name(self) -> str:
        return "_".join(map(str, self))

    @property
    def is_possible(self) -> bool:
        """The shipped encoder sees a system's staves end to end, so their label must go part by part."""
        if self.model == SHIPPED_MODEL:
            return self.unit == "staff" or self.tokenization == "lmxe-p"
        return self.unit in TOKENIZATIONS[self.tokenization].caps


class QuartetParams(GridParams):
    sizes = _SIZES
    scans: dict[SourceName, str] = Field(default_factory=dict)  # what `rastrum pair` is given, by name

    # The pool and its splits.
    max_height: PositiveFloat = 256  # in pixels, where a staff is 18 high
    cap_scale: PositiveFloat = 1  # of every tokenization's length caps
    folds: int = Field(10, ge=3)  # one is a split's test set, and one its validation set
    splits: PositiveInt
    seed: int = 0

    # The runs.
    models: tuple[SourceName, ...] = Field(min_length=1)  # presets of `rastrum train`, or `shipped`
    units: tuple[Unit, ...] = Field(min_length=1)
    tokenizations: tuple[str, ...] = Field(min_length=1)
    train: dict[str, Any]  # keys of the `train` section, for every run
    max_systems: PositiveInt | None  # of each test set; a larger one is sampled
    seconds: PositiveFloat = 30  # for musicdiff to compare one label

    @model_validator(mode="after")
    def _check(self) -> Self:
        if unknown := [name for name in self.tokenizations if name not in TOKENIZATIONS]:
            raise ValueError(f"{unknown[0]} is no tokenization; choose from {', '.join(TOKENIZATIONS)}")
        if self.splits >= self.folds:
            raise ValueError("there must be more folds than splits")
        if not self.runs():
            raise ValueError(
                "there is no run: a preset has lmxe-p only with the system unit, and `shipped` has no other there"
            )
        return self

    def cap(self, tokenization: str, unit: Unit) -> int:
        caps = TOKENIZATIONS["lmxe"].caps | TOKENIZATIONS[tokenization].caps
        return round(self.cap_scale * caps[unit])

    def runs(self) -> list[QuartetRun]:
        grid = product(self.models, self.units, self.tokenizations, range(1, self.splits + 1))
        return [run for run in dict.fromkeys(QuartetRun(*values) for values in grid) if run.is_possible]


class Spread(NamedTuple):
    """A figure over the splits."""

    mean: float
    deviation: float | None  # of a sample, so one value has none
    splits: int

    def __str__(self) -> str:
        return f"{self.mean:.1f}" + ("" if self.deviation is None else f" ({self.deviation:.1f})")


def spread(values: Sequence[float]) -> Spread:
    return Spread(mean(values), stdev(values) if len(values) > 1 else None, len(values))
