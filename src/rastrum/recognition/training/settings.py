"""The `train` section of params.yaml."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from rastrum.params import Params
from rastrum.recognition.model.settings import ModelParams

# A preset's values stand wherever the user gives none. `small` is the defaults: minutes on a CPU.
PRESETS: dict[str, dict[str, Any]] = {
    "small": {},
    "compact": {
        "model": {
            "staff_space": 8,
            "strip_height": 144,
            "context_tokens": 128,
            "target_tokens": 1024,
            "stem_stride": 2,
            "channels": (32, 64, 128, 192),
            "blocks": (0, 1, 2, 1),
            "width": 320,
            "heads": 5,
            "encoder_layers": 2,
            "decoder_layers": 4,
            "ctc_frames": 3,
        },
        "minutes": 20,
        "batch_size": 128,
        "batch_megapixels": 32,
        "learning_rate": 1.5e-3,
        "dropout": 0.1,
        "degradation": "strips",
        "pool_size": 512,
        "workers": 8,
        "compile": True,
    },
}


_STAVES_IN_SYSTEM = 4


def _model_defaults(preset: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    defaults: dict[str, Any] = ModelParams().model_dump() | preset.get("model", {})
    if given.get("unit") == "system":  # or a quartet's label would be cut off
        defaults["target_tokens"] *= _STAVES_IN_SYSTEM
    return defaults


class TrainParams(Params):
    preset: Literal["small", "compact"] = "small"
    model: ModelParams = ModelParams()
    start_from: Path | None = None  # a checkpoint, whose model and tokenizer are then used

    # Training ends at whichever comes first, and the learning rate is scheduled to that end.
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    seed: NonNegativeInt = 0

    batch_size: PositiveInt = 8  # pictures in each process
    batches_per_step: PositiveInt = 1  # several small ones need less padding than a large one
    batch_megapixels: PositiveFloat = 2  # a batch of large pictures has fewer
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 6e-3
    weight_decay: NonNegativeFloat = 0.05
    warm_up: float = Field(0.03, ge=0, lt=1)  # share of the run
    dropout: float = Field(0, ge=0, lt=1)
    ctc_weight: NonNegativeFloat = 1

    no_context_share: float = Field(0.3, ge=0, le=1)  # of pictures, shown as if reading began there
    context_noise: float = Field(0.05, ge=0, le=1)  # share of context tokens that are made wrong
    thin_below: NonNegativeInt = 0  # tokens; a label of half as many is shown half as often
    degradation: str | None = None  # a scan recipe: its file, or the name of a shipped one
    pool_size: PositiveInt = 256  # systems that are sorted by size together

    validations: NonNegativeInt = 5  # in the whole run
    validation_systems: PositiveInt = 48

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    compile: bool = False
    workers: NonNegativeInt = 0  # processes that prepare batches
    save_seconds: NonNegativeFloat = 60  # between two saves of the state to resume from

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        preset = {"minutes": 5, **PRESETS.get(str(values.get("preset")), {})}
        if values.get("steps"):
            del preset["minutes"]
        merged = preset | values
        given = values.get("model") or {}
        if isinstance(given, dict):
            # A checkpoint brings its own model, which only the user's own words can contradict.
            merged["model"] = given if values.get("start_from") else _model_defaults(preset, given) | given
        return merged

    @model_validator(mode="after")
    def _check_end(self) -> Self:
        if self.steps is None and self.minutes is None:
            raise ValueError("give steps or minutes")
        return self
