"""Effects that move ink. Each gives an offset in pixels, from a place in the result to its source."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from rastrum.imaging.effects.fields import Dose, coordinates


class Mesh(NamedTuple):
    """Nodes over the picture, in pixels from its middle."""

    x: Tensor  # [w]
    y: Tensor  # [h, 1]
    width: int
    height: int


Offset = tuple[Tensor | float, Tensor | float]


def make_mesh(ink: Tensor, space: float) -> Mesh:
    height, width = ink.shape[-2:]
    step = max(space / 2, 4)
    x, y = coordinates(ink.new_empty(ceil(height / step) + 1, ceil(width / step) + 1))
    return Mesh(x * (width - 1) / 2, y * (height - 1) / 2, width, height)


def skew(mesh: Mesh, dose: Dose) -> Offset:
    angle = dose.amount.deg2rad()
    cos, sin = angle.cos() - 1, angle.sin()
    return mesh.x * cos - mesh.y * sin, mesh.x * sin + mesh.y * cos


def slant(mesh: Mesh, dose: Dose) -> Offset:
    return mesh.y * dose.amount.deg2rad().tan(), 0


def squeeze(mesh: Mesh, dose: Dose) -> Offset:
    # Toward the left edge, where a padded strip starts.
    return (mesh.x + mesh.width / 2) * dose.amount, 0


def shrink(mesh: Mesh, dose: Dose) -> Offset:
    x, y = dose.signed() * mesh.width / 2, dose.signed() * mesh.height / 2
    return (mesh.x - x) * dose.amount, (mesh.y - y) * dose.amount


def perspective(mesh: Mesh, dose: Dose) -> Offset:
    tilt_x, tilt_y = dose.signed() * dose.amount, dose.signed() * dose.amount
    depth = 1 + (mesh.x * tilt_x / mesh.width + mesh.y * tilt_y / mesh.height) * 2
    # Scaled by the nearest corner's depth, so that no part of the page leaves the picture.
    scale = (1 + tilt_x.abs() + tilt_y.abs()) / depth - 1
    return mesh.x * scale, mesh.y * scale


def curve(mesh: Mesh, dose: Dose) -> Offset:
    """A bow, or a page that falls away into the binding at either side."""
    across = mesh.x / mesh.width * 2
    binding = ((across * dose.signed().sign() + 1) / 2) ** 5
    shape = torch.where(dose.uniform() < 0.5, across**2 - 0.5, binding - 0.2)
    return 0, shape * dose.amount * dose.space * (1 + dose.signed() * mesh.y / mesh.height)


def wobble(mesh: Mesh, dose: Dose) -> Offset:
    nodes = ceil(mesh.height / dose.size) + 1, ceil(mesh.width / dose.size) + 1
    shape = len(mesh.y), len(mesh.x)
    noise = torch.cat([dose.signed(*map(min, nodes, shape)) for _ in "xy"], 1)
    smooth = interpolate(noise, shape, mode="bicubic", align_corners=True) * dose.amount * dose.space
    # Half as much up and down, where a small step is another pitch.
    return smooth[:, :1], smooth[:, 1:] / 2


def ledger_spacing(mesh: Mesh, dose: Dose) -> Offset:
    """For a strip: ledger lines stand wider than its staff's, which is itself a little off its grid."""
    nodes = ceil(mesh.width / dose.size) + 1
    along = interpolate(dose.signed(1, nodes), (1, len(mesh.x)), mode="bilinear", align_corners=True)
    stretch = dose.amount * (1 + 0.4 * along)
    outside = (mesh.y.abs() - 2 * dose.space).clamp(0, 4 * dose.space) * mesh.y.sign()
    return 0, dose.signed() * 0.12 * dose.space + dose.signed() * 0.02 * mesh.y - outside * stretch / (
        1 + stretch
    )


# A note's pitch is its place among the lines, so its point stays where these take its ink away.
KEEP_POINTS = ("ledger_spacing",)
WARPS: dict[str, Callable[[Mesh, Dose], Offset]] = {
    "skew": skew,
    "slant": slant,
    "squeeze": squeeze,
    "shrink": shrink,
    "perspective": perspective,
    "curve": curve,
    "ripple": wobble,
    "wobble": wobble,
    "ledger_spacing": ledger_spacing,
}


def warp(ink: Tensor, mesh: Mesh, offsets: Tensor) -> Tensor:
    """Resample once, for the sum of all offsets: [B, 2, h, w]."""
    x = (offsets[:, 0] + mesh.x) * (2 / mesh.width)
    y = (offsets[:, 1] + mesh.y) * (2 / mesh.height)
    grid = interpolate(torch.stack([x, y], 1), ink.shape[-2:], mode="bilinear", align_corners=True)
    # Bilinear sampling would leave thin lines visibly softer than any scan has them.
    return grid_sample(ink, grid.permute(0, 2, 3, 1), mode="bicubic", align_corners=False).clamp_(0, 1)


def follow(points: Tensor, mesh: Mesh, offsets: Tensor) -> Tensor:
    """Where points [B, N, 2] go. Offsets lead backwards, so this solves moved + offset(moved) = point."""
    moved = points
    for _ in range(16):
        x, y = (moved - 0.5).unbind(-1)
        grid = torch.stack([x / max(mesh.width - 1, 1), y / max(mesh.height - 1, 1)], -1) * 2 - 1
        offset = grid_sample(offsets, grid[:, None], padding_mode="border", align_corners=True)
        moved = moved.lerp(points - offset[:, :, 0].transpose(1, 2), 0.7)
    return moved
