"""The jazz experiment's grid of runs, and its section of params.yaml."""

from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pydantic import Field, PositiveInt

from rastrum.experiments.grids import SHIPPED_MODEL, GridParams, from_shipped
from rastrum.params import parse_params
from rastrum.recognition.training.train_params import TrainParams

TokenizerName = Literal["word", "medium", "character"]
Setting = Literal[
    "handwritten", "handwritten+synthetic", "pretrained+handwritten", "pretrained+handwritten+synthetic"
]

_SIZES: dict[str, dict[str, Any]] = {
    "small": {
        "most_scores": 20,
        "preset": "jazz-small",
        "pretrain": {"steps": 200, "validations": 1},
        "train": {"steps": 100, "validations": 1},
        "most_regions": 8,
    },
    "cpu": {
        "most_scores": 400,
        "preset": "transfer",
        "pretrained": SHIPPED_MODEL,
        "pretrain": {},
        "train": {},
        "settings": ("pretrained+handwritten+synthetic",),
        "most_regions": 300,
    },
    "paper": {"most_scores": None, "preset": "jazz", "pretrain": {}, "train": {}, "most_regions": None},
}


class JazzRun(NamedTuple):
    setting: Setting
    tokenizer: TokenizerName

    @property
    def pretrained(self) -> bool:
        return "pretrained" in self.setting

    @property
    def synthetic(self) -> bool:
        return "synthetic" in self.setting

    @property
    def name(self) -> str:
        return f"{self.setting}_{self.tokenizer}"


class JazzParams(GridParams):
    sizes = _SIZES

    # The data.
    jazzmus: Path | None = None  # the handwritten sheets; without it, engravings stand in for them
    tunes: Path | None = None  # lead sheets to engrave where there is no JAZZMUS; by default, from chorales
    other_music: Path | None = None  # to pretrain on; by default, the starter scores
    most_scores: PositiveInt | None  # of the tunes, and a fifth as many of the other music
    handwritten_styles: str = "handwriting"
    synthetic_styles: str = "lead-sheets"
    split_seed: int = 0
    workers: PositiveInt | None = None  # that engrave; by default, one a core

    # The runs.
    preset: str
    pretrained: Path | None = None  # a checkpoint or `shipped`, which takes the place of pretraining
    pretrain: dict[str, Any]  # keys of the `train` section
    train: dict[str, Any]
    settings: tuple[Setting, ...] = Field(get_args(Setting), min_length=1)  # what the runs learn from
    tokenizers: tuple[TokenizerName, ...] = Field(("word", "medium", "character"), min_length=1)
    most_regions: PositiveInt | None  # of the test split

    def runs(self) -> list[JazzRun]:
        """All the runs, in the order of the paper's Table 1."""
        return [JazzRun(*values) for values in dict.fromkeys(product(self.settings, self.tokenizers))]

    def training(self, section: Literal["pretrain", "train"], start: Path | None = None) -> TrainParams:
        """The training settings of `section`. A checkpoint `start` brings its own model, and gets new token tables."""
        values = {"preset": self.preset} | getattr(self, section)
        if str(start) == SHIPPED_MODEL:
            values = from_shipped(values)
        elif start:
            values |= {"start_from": start, "new_vocabulary": True, "model": {}}
        return parse_params(TrainParams, values, f"jazz.{section}")
