"""The layers that all networks are built of.

Shapes: B pictures, T tokens, N features of a picture, H heads of width D.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

KeysValues = tuple[Tensor, Tensor]  # each [B, H, length, D]
Rope = tuple[Tensor, Tensor]  # rotary position embeddings: cosines and sines, each [B or 1, 1, length, D]
# Which tokens [B, 1, T, all tokens] and which features [B, 1, 1, N] may be seen, as flags or as what is added to the
# scores. Training gives neither: its text is padded on the right, and its pictures have one size.
Masks = tuple[Tensor | None, Tensor | None]
NO_MASKS: Masks = None, None
Layers = Sequence[KeysValues]  # one for each decoder layer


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
        bias, norm = None, self.norm
        if (
            folded := self.training and not norm.training
        ):  # a frozen norm costs nothing as part of the weights
            assert norm.running_mean is not None
            assert norm.running_var is not None
            scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
            weight, bias = weight * scale[:, None, None, None], norm.bias - norm.running_mean * scale
        x = functional.conv2d(x, weight, bias, self.stride, (self.kernel - self.stride[0] + 1) // 2)
        x = x.contiguous(memory_format=torch.channels_last)
        return x if folded else norm(x)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(Convolution(channels, channels), nn.ReLU(), Convolution(channels, channels))

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(x + self.body(x))


def _frequencies(count: int, fastest: float, slowest: float, device: torch.device) -> Tensor:
    return torch.linspace(math.log(fastest), math.log(slowest), count, device=device).exp()


def sinusoids(positions: Tensor, count: int, fastest: float, slowest: float) -> Tensor:
    """[..., 2 * count]: the cosines and then the sines of the positions, at frequencies in radians a position."""
    angles = positions.float()[..., None] * _frequencies(count, fastest, slowest, positions.device)
    return torch.cat([angles.cos(), angles.sin()], -1)


def make_rope(positions: Tensor, head_width: int, fastest: float = 1, slowest: float = 0.003) -> Rope:
    """Rotary embeddings of positions [B, length]. Half of each head does not rotate, and matches on content alone."""
    count = head_width // 4
    frequencies = functional.pad(_frequencies(count, fastest, slowest, positions.device), (0, count))
    angles = positions.float()[:, None, :, None] * torch.cat([-frequencies, frequencies])
    return angles.cos(), angles.sin()


def apply_rope(x: Tensor, rope: Rope | None) -> Tensor:
    """Rotate queries or keys [B, H, length, D]."""
    if rope is None:
        return x
    return x * rope[0].to(x.dtype) + torch.cat(x.chunk(2, -1)[::-1], -1) * rope[1].to(x.dtype)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """[B, length, H * D] to [B, H, length, D]."""
    return torch.unflatten(x, -1, (heads, -1)).transpose(1, 2)


def extended(past: KeysValues | None, new: KeysValues) -> KeysValues:
    """A key/value cache with the new tokens at its end."""
    return new if past is None else (torch.cat([past[0], new[0]], 2), torch.cat([past[1], new[1]], 2))


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Attention scores under either kind of mask."""
    if mask is None:
        return scores
    return scores + mask if mask.is_floating_point() else scores.masked_fill(~mask, -torch.inf)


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
            rotating = bias.shape[1] // 4
            bias[: (self.heads + 1) // 2, :rotating] = math.sqrt(strength * bias.shape[1] ** 0.5 / rotating)

    def keys_values(self, x: Tensor, rope: Rope | None) -> KeysValues:
        return apply_rope(split_heads(self.key(x), self.heads), rope), split_heads(self.value(x), self.heads)

    def forward(
        self,
        x: Tensor,
        rope: Rope | None,
        source: KeysValues,
        mask: Tensor | None,
        causal: bool = False,
        past: KeysValues | None = None,
    ) -> Tensor:
        """Attend from `x` [B, T, width] to `past` and then `source`, as if they were joined."""
        query = apply_rope(split_heads(self.query(x), self.heads), rope)
        if mask is not None and mask.is_floating_point():
            mask = mask.to(query.dtype)
        scale = query.shape[-1] ** -0.5
        if past:  # joining them would copy the whole cache at each step
            scores = torch.cat([query @ keys.mT * scale for keys, _ in (past, source)], -1)
            weights = torch.split(
                masked(scores, mask).softmax(-1), [past[1].shape[2], source[1].shape[2]], -1
            )
            mixed = weights[0] @ past[1] + weights[1] @ source[1]
        elif (x.is_cpu and self.training) or torch.compiler.is_exporting():  # faster than the fused kernel
            scores = masked((query * scale) @ source[0].mT, mask)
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

    def forward(self, x: Tensor, rope: Rope, mask: Tensor | None = None) -> Tensor:
        normed = self.norm(x)
        x = x.add(self.dropout(self.attention(normed, rope, self.attention.keys_values(normed, rope), mask)))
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
        ropes: tuple[Rope, Rope | None],
        picture: KeysValues,
        past: KeysValues | None,
        masks: Masks,
    ) -> tuple[Tensor, KeysValues]:
        """The states [B, T, width] after this layer, and the keys and values of these tokens alone.

        `ropes` and `masks` are for the text, then the picture. With no mask the text is plainly causal.
        """
        normed = self.text_norm(x)
        text = self.text_attention.keys_values(normed, ropes[0])
        x = x + self.dropout(self.text_attention(normed, ropes[0], text, masks[0], masks[0] is None, past))
        x = x + self.dropout(self.picture_attention(self.picture_norm(x), ropes[1], picture, masks[1]))
        return x + self.dropout(self.feed_forward(x)), text


def token_positions(tokens: Tensor, seen: Tensor | None) -> Tensor:
    """[B or 1, T]: the number of tokens that each sees before itself, so that padding is not counted."""
    if seen is None:
        return torch.arange(tokens.shape[1], device=tokens.device)[None]
    return seen[:, 0].sum(-1) - 1


def position_encoding(positions: Tensor, width: int, base: float = 10_000) -> Tensor:
    """Vaswani's encoding [..., width], with all cosines before all sines."""
    return sinusoids(positions, width // 2, 1, base ** (2 / width - 1))


def grid_encoding(grid: Tensor) -> Tensor:
    """The encoding of features [B, rows, columns, width]: half of it says which row, and half which column."""
    _, rows, columns, width = grid.shape
    # A picture is some tens of features across, so lower frequencies would hardly vary.
    down, along = (
        position_encoding(torch.arange(size, device=grid.device), width // 2, 100) for size in (rows, columns)
    )
    return torch.cat([down[:, None].expand(-1, columns, -1), along.expand(rows, -1, -1)], -1)
