"""The `train.model` section of params.yaml. docs/recogniser.md explains each setting."""

from typing import Literal, Self

from pydantic import (
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from rastrum.params import Params
from rastrum.plugins import check_name

Device = Literal["auto", "cpu", "cuda"]
_PAPERS = "legato", "smt", "zeus"
ARCHITECTURES = "native", *_PAPERS

# Pixels of the picture to one feature of the encoder.
COLUMN_WIDTH = 8
ROW_HEIGHT = 16


class NetworkParams(Params):
    """All that a checkpoint fixes: what the network is shown, and its shape."""

    architecture: str = "native"  # one of `ARCHITECTURES`, or a network that an installed package offers
    options: dict[str, JsonValue] = Field(default_factory=dict)  # such a network's own settings
    unit: Literal["staff", "system"] = "staff"
    unrolled: bool = False  # with the system unit: its staves' strips are laid end to end, as one long staff
    staff_space: PositiveFloat = 6  # pixels between two staff lines
    strip_height: PositiveInt = Field(96, multiple_of=ROW_HEIGHT)  # pixels of a staff or a heading
    strip_spaces: PositiveFloat | None = None  # only so many staff spaces of a staff's strip are shown
    system_height: PositiveInt | None = Field(None, multiple_of=32)  # pixels; a system is fitted to this
    max_side: PositiveInt = Field(2048, multiple_of=64)  # pixels; a larger picture is shrunk
    context_tokens: NonNegativeInt = 16
    target_tokens: PositiveInt = 384

    stem_stride: Literal[2, 4] = 4
    channels: tuple[PositiveInt, ...] = (24, 48, 96)  # after the stem, then after each halving
    blocks: tuple[NonNegativeInt, ...] = (0, 1, 0)  # residual blocks at each of those sizes
    width: PositiveInt = 128
    heads: PositiveInt = 4
    encoder_layers: NonNegativeInt = 1
    decoder_layers: PositiveInt = 2
    # CTC tokens that one column of a strip can hold; 0 leaves CTC out, as a system's whole picture always does.
    ctc_frames: NonNegativeInt = 2
    # Where the decoder first looks: each voice counts its own tokens, or joins the first at every barline.
    places: Literal["line", "bar"] = "line"
    # The most noteheads, rests and barlines of a staff that the decoder can point to; 0 leaves the pointer out.
    symbols: NonNegativeInt = 0

    feed_forward: PositiveInt | None = None  # its inner width, in smt and legato
    # Only legato has these.
    tower: str | None = None  # a pretrained image encoder: its name on the Hugging Face Hub, or its folder
    tile: PositiveInt = 448  # pixels
    max_tiles: PositiveInt = 4
    key_value_heads: PositiveInt | None = None
    picture_layer_every: PositiveInt = 4

    @field_validator("architecture")
    @classmethod
    def _known(cls, name: str) -> str:
        return check_name("network", name, ARCHITECTURES)

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        stages = (ROW_HEIGHT // self.stem_stride).bit_length()
        if self.architecture in ("native", "smt") and not len(self.channels) == len(self.blocks) == stages:
            raise ValueError(
                f"with stem_stride {self.stem_stride}, channels and blocks need {stages} numbers"
            )
        if self.width % (8 * self.heads):
            raise ValueError("width must be a multiple of 8 times heads")
        return self

    @model_validator(mode="after")
    def _check_architecture(self) -> Self:
        kind = self.architecture
        if kind != "legato" and self.tower:
            raise ValueError("only the legato architecture has a tower")
        if kind in ARCHITECTURES and self.options:
            raise ValueError(f"the {kind} architecture has no options")
        if self.unrolled and (kind, self.unit) != ("native", "system"):
            raise ValueError("unrolled needs the native architecture and the system unit")
        needs: dict[str, dict[str, object]] = {
            "legato": {
                "a tower": self.tower,
                "heads to be a multiple of key_value_heads": self.heads % (self.key_value_heads or 1) == 0,
                "picture_layer_every from 2 to decoder_layers": 1
                < self.picture_layer_every
                <= self.decoder_layers,
            },
            "smt": {"the last of channels to equal width": self.channels[-1:] == (self.width,)},
            "zeus": {
                "as many blocks as channels, and none 0": len(self.blocks) == len(self.channels) > 0
                and all(self.blocks),
                "an encoder layer": self.encoder_layers,
                "a system_height with the system unit": self.unit == "staff" or self.system_height,
            },
        }
        for need, met in needs.get(kind, {}).items():
            if not met:
                raise ValueError(f"the {kind} architecture needs {need}")
        return self

    @property
    def sees_strips(self) -> bool:
        return self.unit == "staff" or self.unrolled

    @property
    def uses_symbols(self) -> bool:
        return self.architecture not in _PAPERS and self.unit == "staff" and self.symbols > 0

    @property
    def heights(self) -> int:
        """The lines and spaces that a strip has room for, in a model with symbols."""
        return 2 * self.strip_height // COLUMN_WIDTH

    @property
    def uses_ctc(self) -> bool:
        return self.architecture not in _PAPERS and self.sees_strips and self.ctc_frames > 0
