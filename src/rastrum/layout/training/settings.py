"""The `detector` section of params.yaml."""

from typing import Any, Literal

from pydantic import Field, model_validator

from rastrum.params import Params

# A preset is a set of defaults: any key beside it wins. Those of `finetune` stand in the class.
PRESETS: dict[str, dict[str, Any]] = {
    "finetune": {},
    "scratch": {
        "start": "rastrum-yolo.yaml",
        "pages": 3000,
        "held_out_pages": 300,
        "epochs": 16,
        "learning_rate": 0.004,
        "warmup_epochs": 1,
        "freeze": 0,
    },
    # LEGATO 2, appendix A.2. It starts from a checkpoint: name yours as `start`.
    "legato2": {
        "start": "yolov8m.yaml",
        "width": 800,
        "height": 800,
        "pages": 1024,
        "held_out_pages": 204,
        "epochs": 100,
        "batch": 16,
        "learning_rate": 0.002,
        "warmup_epochs": 3,
        "freeze": 0,
        "keep_best_epoch": True,
    },
}


class DetectorParams(Params):
    preset: Literal["finetune", "scratch", "legato2"] = "finetune"
    # "shipped", a detector.onnx, an Ultralytics checkpoint (.pt), or an architecture (.yaml) with no weights.
    start: str = "shipped"
    width: int = Field(192, ge=64, le=2048, multiple_of=32)
    height: int = Field(768, ge=64, le=2048, multiple_of=32)
    pages: int = Field(96, ge=1)  # degraded pictures to train on; a small corpus is worn in several ways
    held_out_pages: int = Field(32, ge=1)
    degradation: str = "pages"  # a shipped recipe's name, or a path
    label_repeats: int = Field(4, ge=1)  # how many engraved pages an annotated one counts for
    held_out_share: float = Field(0.2, ge=0, lt=1)  # of the annotated pages
    epochs: int = Field(3, ge=1)
    batch: int = Field(8, ge=1)
    learning_rate: float = Field(0.0002, gt=0)
    final_learning_rate_factor: float = Field(0.01, gt=0, le=1)
    weight_decay: float = Field(0.0005, ge=0)
    warmup_epochs: float = Field(0.5, ge=0)
    freeze: int = Field(10, ge=0)  # the first layers stay as they are: 10 is the backbone
    keep_best_epoch: bool = False  # validate after each epoch, and keep the best instead of the last
    mixed_precision: bool = True  # where the hardware has bfloat16
    seed: int = Field(0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PRESETS.get(str(values.get("preset")), {}) | values
