"""The `train` section of params.yaml."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from rastrum.params import Params
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.model.network_params import Device, NetworkParams
from rastrum.recognition.training.presets import PRESETS, merged

# These change how fast a run is, and not what it learns.
SPEED_KEYS = {"workers", "save_seconds", "compile", "device"}
_ENDS = "steps", "minutes", "epochs"


class TrainParams(Params):
    preset: str = "small"
    model: NetworkParams = NetworkParams()
    start_from: Path | None = None  # a checkpoint or `shipped`, whose model and tokenizer are then used
    new_vocabulary: bool = False  # but take the given tokenizer, and carry each token over by its spelling

    # Training ends at whichever comes first, and the learning rate is scheduled to that end.
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    epochs: PositiveFloat | None = None
    seed: NonNegativeInt = 0

    batch_size: PositiveInt = 8  # pictures in each process
    batches_per_step: PositiveInt = 1  # several small ones need less padding than a large one
    batch_megapixels: PositiveFloat = 2  # a batch of large pictures has fewer
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 6e-3
    symbol_rate: PositiveFloat = 1  # times the learning rate, for the layers of `model.symbols`
    weight_decay: NonNegativeFloat = 0.05
    schedule: Literal["trapezoid", "cosine", "constant"] = "trapezoid"
    warm_up_steps: NonNegativeInt = 0
    warm_up: float = Field(0.03, ge=0, lt=1)  # share of the run
    dropout: float = Field(0, ge=0, lt=1)
    freeze_norms: bool = False  # batch norm keeps its statistics, which a small batch would only make noisy
    freeze_convolutions: bool = False  # they keep their weights, and need no backward pass
    ctc_weight: NonNegativeFloat = 1
    symbol_weight: NonNegativeFloat = 0.4  # of the heat map and the symbols' attributes
    pointer_weight: NonNegativeFloat = 0.3

    no_context_share: float = Field(0.3, ge=0, le=1)  # of pictures, shown as if reading began there
    context_noise: float = Field(0.05, ge=0, le=1)  # share of context tokens that are made wrong
    thin_below: NonNegativeInt = 0  # tokens; a label of half as many is shown half as often
    scan_share: float = Field(0, ge=0, le=0.9)  # of the systems; corpora of scans are repeated to reach it
    degradation: str | None = None  # a scan recipe: its file, or the name of a shipped one
    pool_size: PositiveInt = 256  # systems that are sorted by size together

    validations: NonNegativeInt = 5  # in the whole run
    validation_systems: PositiveInt = 48
    keep_best: bool = False  # end with the weights of the best validation, not the last ones
    checkpoints: NonNegativeInt = 0  # evenly spaced ones to keep, among which `rastrum tune` can pick

    device: Device = "auto"
    precision: Literal["auto", "bfloat16", "float32"] = "auto"
    compile: bool = False
    workers: NonNegativeInt = 0  # processes that prepare batches
    save_seconds: NonNegativeFloat = 60  # between two saves of the state to resume from
    saved_bits: Literal[16, 32] = 32  # of each weight in the finished checkpoint
    part_mib: PositiveFloat | None = None  # its weights go into files of at most this size
    dvclive: bool = True  # the checkpoint holds the curves in any case

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        if str(values.get("start_from")) == "shipped":  # the rate of `small` would undo its training
            values = {"preset": "finetune"} | values | {"start_from": SHIPPED}
        name, given = values.get("preset", "small"), values.get("model") or {}
        if not isinstance(name, str) or name not in PRESETS:
            raise ValueError(f"there is no preset {name!r}; choose from {', '.join(PRESETS)}")
        preset = dict(PRESETS[name])
        for_systems = preset.pop("system_unit", {})
        if isinstance(given, dict) and given.get("unit") == "system":
            preset = merged(preset, for_systems)
        if any(values.get(end) for end in _ENDS):  # the user's end stands alone
            preset |= dict.fromkeys(_ENDS)
        if values.get("start_from"):
            # A checkpoint brings its own model, which only the user's own words can contradict.
            return preset | values | {"model": given}
        return merged(preset, values | {"model": given}) if isinstance(given, dict) else preset | values

    @model_validator(mode="after")
    def _check_end(self) -> Self:
        if self.steps is None and self.minutes is None and self.epochs is None:
            raise ValueError("give steps, minutes or epochs")
        return self


def without_folders(settings: dict[str, Any]) -> dict[str, Any]:
    """Dumped `TrainParams` with the names of files in place of absolute paths, for a file that may be shared."""
    paths = {key: Path(settings.get(key) or "") for key in ("start_from", "degradation")}
    return settings | {key: path.name for key, path in paths.items() if path.is_absolute()}
