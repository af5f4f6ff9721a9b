"""Named sets of `train` parameters. A preset's values stand wherever the user gives none."""

from typing import Any

Preset = dict[str, Any]


def merged(preset: Preset, changes: Preset) -> Preset:
    return preset | changes | {"model": preset.get("model", {}) | changes.get("model", {})}


# The shipped recogniser.
_CPU: Preset = {
    "model": {
        "staff_space": 8,
        "strip_height": 144,
        "target_tokens": 640,
        "channels": (32, 64, 96),
        "blocks": (0, 1, 1),
        "width": 192,
        "heads": 3,
        "encoder_layers": 2,
        "decoder_layers": 3,
        "ctc_frames": 3,
        "places": "bar",
        "symbols": 192,
    },
    "minutes": 120,
    "batch_size": 6,
    "batches_per_step": 4,
    "learning_rate": 4e-3,
    "warm_up": 0.015,
    "thin_below": 110,
    "degradation": "strips",
    "pool_size": 320,
    "workers": 1,
    "validations": 22,
    "validation_systems": 60,
    "save_seconds": 120,
    "system_unit": {"model": {"target_tokens": 2560}},
}

# From a trained network to another encoding in CPU minutes. Every run sees the same staves.
_TRANSFER: Preset = {
    "freeze_convolutions": True,
    "freeze_norms": True,
    "steps": 800,
    "batch_size": 8,
    "batches_per_step": 2,
    "batch_megapixels": 4,
    "learning_rate": 4e-3,
    "validations": 3,
    "system_unit": {"batch_size": 2},  # of a quartet
}

_COMPACT: Preset = {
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
        "places": "bar",
        "symbols": 192,
    },
    "minutes": 20,
    "batch_size": 128,
    "batch_megapixels": 32,
    "learning_rate": 1.5e-3,
    "dropout": 0.1,
    "thin_below": 60,
    "degradation": "strips",
    "pool_size": 512,
    "workers": 12,
    "compile": True,
    "system_unit": {"model": {"target_tokens": 4096}},
}

# LEGATO 2, sections A.1 and A.2. The decoder's shape is that of LEGATO's published model.
_LEGATO2: Preset = {
    "model": {
        "architecture": "legato",
        "tower": "meta-llama/Llama-3.2-11B-Vision",
        "unit": "system",
        "staff_space": 10,
        "strip_height": 192,
        "context_tokens": 1024,
        "target_tokens": 1024,
        "width": 768,
        "feed_forward": 1526,
        "heads": 12,
        "key_value_heads": 6,
        "decoder_layers": 18,
    },
    "epochs": 5,
    "batch_size": 32,
    "batch_megapixels": 32,
    "optimiser": "adamw",
    "learning_rate": 3e-4,
    "schedule": "cosine",
    "weight_decay": 0,
    "no_context_share": 0,
    "context_noise": 0,
    "pool_size": 1024,
    "validations": 25,
    "validation_systems": 256,
    "workers": 4,
    "save_seconds": 600,
}

# OSSQ-OMR, sections 2.3, 3.2 and 4.1: what its two baselines share.
_OSSQ: Preset = {
    "model": {
        "staff_space": 4.5,
        "strip_height": 112,
        "strip_spaces": 16,
        "system_height": 256,
        "context_tokens": 0,
        "target_tokens": 544,
        "width": 256,
    },
    "steps": 100_000,
    "batch_size": 256,
    "batch_megapixels": 64,
    "optimiser": "adamw",
    "weight_decay": 0.01,
    "warm_up": 0,
    "degradation": "zeus",
    "pool_size": 1024,
    "validations": 20,
    "validation_systems": 512,
    "keep_best": True,
    "workers": 8,
    "system_unit": {"model": {"target_tokens": 1408}, "batch_size": 64},
}
_ZEUS = merged(
    _OSSQ,
    {
        "model": {
            "architecture": "zeus",
            "channels": (32, 64, 128, 256),
            "blocks": (2, 2, 2, 2),
            "encoder_layers": 2,
            "decoder_layers": 1,
        },
        "learning_rate": 1e-3,
        "schedule": "cosine",
        "dropout": 0.2,
    },
)
_SMT = merged(
    _OSSQ,
    {
        "model": {
            "architecture": "smt",
            "channels": (64, 128, 256),
            "blocks": (3, 3, 9),
            "heads": 4,
            "decoder_layers": 8,
        },
        "learning_rate": 1e-4,
        "schedule": "constant",
        "dropout": 0.1,
    },
)

# The jazz lead sheet paper, sections 4 and 5.1: a staff with its chord symbols, in 128 by about 1,000 pixels.
_JAZZ = merged(
    _SMT,
    {
        "model": {"staff_space": 7, "strip_height": 128, "strip_spaces": None, "max_side": 1024},
        "steps": None,
        "epochs": 100,
        "batch_size": 64,
        "learning_rate": 5e-4,
        "schedule": "cosine",
        "warm_up_steps": 150,
        "validations": 100,
        "degradation": None,
    },
)

# The same designs and pictures made small, and the optimiser that learns soonest.
_ON_A_CPU: Preset = {
    "steps": None,
    "epochs": None,
    "minutes": 5,
    "batch_size": 8,
    "batch_megapixels": 2,
    "optimiser": "muon",
    "learning_rate": 6e-3,
    "schedule": "trapezoid",
    "warm_up": 0.03,
    "warm_up_steps": 0,
    "dropout": 0,
    "degradation": None,
    "pool_size": 256,
    "validations": 5,
    "validation_systems": 48,
    "workers": 0,
    "save_seconds": 60,
    "system_unit": {"model": {"target_tokens": 1408}},
}
_SMALL_ZEUS = {"channels": (4, 12, 32, 48), "blocks": (1, 1, 1, 1), "width": 96, "encoder_layers": 1}
_SMALL_SMT = {"channels": (16, 48, 96), "blocks": (0, 1, 1), "width": 96, "decoder_layers": 2}
_SMALL_LEGATO = {
    "tower": "timm/convnext_atto.d2_in1k",
    "tile": 224,
    "context_tokens": 64,
    "width": 128,
    "feed_forward": 256,
    "heads": 4,
    "key_value_heads": 2,
    "decoder_layers": 4,
    "picture_layer_every": 2,
}

# `system_unit` holds what changes when the user asks for `model.unit: system`.
PRESETS: dict[str, Preset] = {
    "small": {"minutes": 5, "system_unit": {"model": {"target_tokens": 1536}}},
    "cpu": _CPU,
    "finetune": _CPU
    | {"minutes": 5, "learning_rate": 2e-4, "freeze_norms": True, "validations": 5, "workers": 0}
    | {"scan_share": 0.3},
    "transfer": _TRANSFER,
    "compact": _COMPACT,
    "legato2": _LEGATO2,
    # The paper says only that each of these two has about twice the parameters.
    "legato2-deep": merged(_LEGATO2, {"model": {"decoder_layers": 36}}),
    "legato2-wide": merged(
        _LEGATO2, {"model": {"width": 1152, "feed_forward": 2048, "heads": 18, "key_value_heads": 9}}
    ),
    "legato2-small": merged(_LEGATO2, _ON_A_CPU | {"model": _SMALL_LEGATO, "system_unit": {}}),
    "zeus": _ZEUS,
    "zeus-small": merged(_ZEUS, _ON_A_CPU | {"model": _SMALL_ZEUS}),
    "smt": _SMT,
    "smt-small": merged(_SMT, _ON_A_CPU | {"model": _SMALL_SMT}),
    "jazz": _JAZZ,
    "jazz-small": merged(_JAZZ, _ON_A_CPU | {"model": _SMALL_SMT}),
}
