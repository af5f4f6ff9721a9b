"""The parts of the network. Shapes: B pictures, T tokens, N features of a picture, H heads of width D."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

KeysValues = tuple[Tensor, Tensor]  # each [B, H, length, D]
Turn = tuple[Tensor, Tensor]  # cosines and sines, each [B or 1, 1, length, D]


def ink(images: Tensor) -> Tensor:
    """Grey bytes [B, height, width] as [B, 1, height, width], with paper at 0 and black at 1."""
    return 1 - images[:, None].float() / 255


class Convolution(nn.Module):
    """A convolution with batch norm. Its weight is kept as a matrix, which is how Muon treats it."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: tuple[int, int] = (1, 1)) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.weight = nn.Parameter(torch.empty(outputs, kernel * kernel * inputs))
        nn.init.kaiming_uniform_(self.weight, a=math.sqrt(5))
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        # This view is already in the channels-last order that both CPUs and GPUs are fastest in.
        weight = self.weight.view(len(self.weight), self.kernel, self.kernel, -1).permute(0, 3, 1, 2)
        x = functional.conv2d(x, weight, None, self.stride, (self.kernel - self.stride[0] + 1) // 2)
        normed: Tensor = self.norm(x.contiguous(memory_format=torch.channels_last))
        return normed


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(Convolution(channels, channels), nn.ReLU(), Convolution(channels, channels))

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.body(x))


def sinusoids(positions: Tensor, count: int, fastest: float, slowest: float) -> tuple[Tensor, Tensor]:
    """Cosines and sines [..., count] of the positions, at speeds given in radians a position."""
    speeds = torch.linspace(math.log(fastest), math.log(slowest), count, device=positions.device).exp()
    angles = positions.float()[..., None] * speeds
    return angles.cos(), angles.sin()


def turn(positions: Tensor, head_width: int, fastest: float = 1, slowest: float = 0.003) -> Turn:
    """Rotary positions for [B, length]. Half of each head does not turn, and matches on content alone."""
    cos, sin = sinusoids(positions[:, None], head_width // 4, fastest, slowest)
    one, zero = torch.ones_like(cos), torch.zeros_like(sin)
    return torch.cat([cos, one, cos, one], -1), torch.cat([-sin, zero, sin, zero], -1)


def turned(x: Tensor, by: Turn | None) -> Tensor:
    if by is None:
        return x
    return x * by[0].to(x.dtype) + x.roll(x.shape[-1] // 2, -1) * by[1].to(x.dtype)


def split_heads(x: Tensor, heads: int) -> Tensor:
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)


def extended(past: KeysValues | None, new: KeysValues) -> KeysValues:
    return new if past is None else (torch.cat([past[0], new[0]], 2), torch.cat([past[1], new[1]], 2))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    @torch.no_grad()
    def start_near(self, strength: float = 5) -> None:
        """Make half of the heads begin by attending where the rotary positions of query and key agree."""
        for projection in (self.query, self.key):
            bias = projection.bias.view(self.heads, -1)
            turning = bias.shape[1] // 4
            bias[: (self.heads + 1) // 2, :turning] = math.sqrt(strength * bias.shape[1] ** 0.5 / turning)

    def keys_values(self, x: Tensor, by: Turn | None) -> KeysValues:
        return turned(split_heads(self.key(x), self.heads), by), split_heads(self.value(x), self.heads)

    def forward(
        self, x: Tensor, by: Turn | None, source: KeysValues, mask: Tensor | None, causal: bool = False
    ) -> Tensor:
        query = turned(split_heads(self.query(x), self.heads), by)
        if mask is not None and mask.is_floating_point():
            mask = mask.to(query.dtype)
        if x.is_cpu and self.training:  # faster than the fused kernel
            scores = (query * query.shape[-1] ** -0.5) @ source[0].mT
            if mask is not None:
                scores = scores + mask
            if causal:
                scores = scores + scores.new_full(scores.shape[-2:], -torch.inf).triu(1)
            mixed = scores.softmax(-1) @ source[1]
        else:
            mixed = functional.scaled_dot_product_attention(query, *source, attn_mask=mask, is_causal=causal)
        output: Tensor = self.output(mixed.transpose(1, 2).flatten(2))
        return output


def feed_forward(width: int) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(width),
        nn.Linear(width, 3 * width, bias=False),
        nn.GELU(),
        nn.Linear(3 * width, width, bias=False),
    )


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)
        self.feed_forward = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, by: Turn, mask: Tensor | None = None) -> Tensor:
        normed = self.norm(x)
        x = x.add(self.dropout(self.attention(normed, by, self.attention.keys_values(normed, by), mask)))
        return x.add(self.dropout(self.feed_forward(x)))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.text_norm = nn.LayerNorm(width)
        self.text_attention = Attention(width, heads)
        self.picture_norm = nn.LayerNorm(width)
        self.picture_attention = Attention(width, heads)
        self.feed_forward = feed_forward(width)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self,
        x: Tensor,
        turns: tuple[Turn, Turn | None],
        picture: KeysValues,
        past: KeysValues | None,
        masks: tuple[Tensor | None, Tensor | None],
    ) -> tuple[Tensor, KeysValues]:
        """`turns` and `masks` are for the text, then the picture. With no mask the text is plainly causal."""
        normed = self.text_norm(x)
        text = extended(past, self.text_attention.keys_values(normed, turns[0]))
        x = x + self.dropout(self.text_attention(normed, turns[0], text, masks[0], causal=masks[0] is None))
        x = x + self.dropout(self.picture_attention(self.picture_norm(x), turns[1], picture, masks[1]))
        return x + self.dropout(self.feed_forward(x)), text
