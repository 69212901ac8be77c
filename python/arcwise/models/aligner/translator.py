"""One direction of Mask-Align: a Transformer that predicts each target piece from all the rest."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from arcwise.models.neural.layers import SharedDropout

_REACH = 8  # Self-attention has a bias for each offset up to this.
_BIAS_SCALE = 4  # Adam moves every parameter at one pace, which is too slow for a bias on scores.


class Shape(NamedTuple):
    """`guided` adds position biases to attention, and starts it off comparing neighbours."""

    width: int
    feed_forward: int
    encoder_layers: int
    decoder_layers: int
    heads: int
    cross_heads: int
    guided: bool
    causal: bool
    leaky: bool
    dropout: float


def positions(length: int, width: int, device: torch.device) -> Tensor:
    """Sinusoids, [length, width]."""
    rates = 1e-4 ** (torch.arange(width // 2, device=device) / (width // 2))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], 1) / 2


class _Attention(nn.Module):
    """With `leaky`, a learned extra key and value stand for NULL."""

    def __init__(self, width: int, heads: int, leaky: bool) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        null = torch.randn(2, 1, heads, 1, width // heads) * 0.02
        self.null = nn.Parameter(null) if leaky else None

    def attend(self, states: Tensor, memory: Tensor | None, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The update to `states`, and the weights [B, heads, states, memory] without NULL's."""
        (size, length, width), normed = states.shape, self.norm(states)
        queries = self.query(normed).view(size, length, self.heads, -1).transpose(1, 2)
        pairs = self.key_value(normed if memory is None else memory)
        pairs = pairs.view(size, -1, 2, self.heads, width // self.heads).permute(2, 0, 3, 1, 4)
        live = pairs.shape[3]
        if self.null is not None:
            pairs = torch.cat([pairs, self.null.expand(-1, size, -1, -1, -1)], 3)
            bias = functional.pad(bias, (0, 1))
        keys, values = pairs
        weights = (queries @ keys.mT * keys.shape[3] ** -0.5 + bias).softmax(3)
        mixed = (weights.to(values.dtype) @ values).transpose(1, 2).flatten(2)
        return self.output(mixed), weights[..., :live]

    def pass_on(self, through: Tensor) -> None:
        """Starts off as `through` times the weighted mean of the memory."""
        self.key_value.weight.data[len(through) :] = torch.eye(len(through))
        self.output.weight.data.copy_(through)


class _SelfAttention(_Attention):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape.width, shape.heads, leaky=False)
        self.offsets = None
        if shape.guided:  # The heads start at the nearest neighbours, and then less sharply.
            head = torch.arange(shape.heads)[:, None]
            centres, slopes = (head // 2 + 1) * (head % 2 * 2 - 1), torch.where(head < 2, 2, 0.5)
            distances = (torch.arange(-_REACH, _REACH + 1) - centres).abs()
            self.offsets = nn.Parameter(-slopes * distances / _BIAS_SCALE)

    def forward(self, states: Tensor, memory: Tensor | None, visible: Tensor) -> Tensor:
        """A position that may see no other, as in a sentence of one piece, gets no update."""
        sees_any = visible.any(3, keepdim=True)
        bias = torch.where(visible | ~sees_any, 0.0, -math.inf)
        if self.offsets is not None:
            places = torch.arange(states.shape[1], device=states.device)
            offsets = (places - places[:, None]).clamp(-_REACH, _REACH) + _REACH
            bias = bias + _BIAS_SCALE * self.offsets[:, offsets]
        return self.attend(states, memory, bias)[0] * sees_any[:, 0]

    def guide(self, through: Tensor) -> None:
        self.pass_on(through)
        self.query.weight.data *= 0.1


class _CrossAttention(_Attention):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape.width, shape.cross_heads, shape.leaky)
        self.diagonal = None
        if shape.guided:
            self.diagonal = nn.Parameter(torch.ones(shape.cross_heads, 1, 1))

    def forward(
        self, states: Tensor, source: Tensor, source_live: Tensor, target_live: Tensor
    ) -> tuple[Tensor, Tensor]:
        bias = torch.where(source_live, 0.0, -math.inf)[:, None, None]
        if self.diagonal is not None:
            rows, columns = (
                (live.cumsum(1) - 0.5) / live.sum(1, keepdim=True)
                for live in (target_live, source_live)
            )
            distances = (rows[:, :, None] - columns[:, None]).abs()
            bias = bias - _BIAS_SCALE * self.diagonal * distances[:, None]
        return self.attend(states, source, bias)


def _feed_forward(shape: Shape) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(shape.width),
        nn.Linear(shape.width, shape.feed_forward),
        nn.ReLU(),
        nn.Linear(shape.feed_forward, shape.width),
    )


class Translator(nn.Module):
    """With `shape.causal`, the decoder is a translation model's: it sees earlier pieces only."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.causal, self.dropout = shape.causal, SharedDropout(shape.dropout)
        encoder = [_SelfAttention(shape) for _ in range(shape.encoder_layers)]
        decoder = [_SelfAttention(shape) for _ in range(shape.decoder_layers)]
        self.encoder, self.decoder = nn.ModuleList(encoder), nn.ModuleList(decoder)
        self.encoder_mlps = nn.ModuleList(_feed_forward(shape) for _ in encoder)
        self.decoder_mlps = nn.ModuleList(_feed_forward(shape) for _ in decoder)
        self.cross = _CrossAttention(shape)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        if shape.guided and not self.cross.query.weight.is_meta:
            self._guide(encoder, decoder, shape.width)

    def _guide(
        self, encoder: list[_SelfAttention], decoder: list[_SelfAttention], width: int
    ) -> None:
        """Starts with the circuit that training would take hours to find.

        A gap in the target attends to the source piece whose neighbours are like its own, and
        that is unlike the target's other pieces. This needs translations to have like embeddings.
        """
        same, neighbours = torch.eye(width), nn.init.orthogonal_(torch.empty(width, width), 1.5)
        encoder[0].guide(neighbours)
        decoder[-1].guide(neighbours)
        if len(decoder) > 1 and decoder[0].offsets is not None:
            decoder[0].guide(-3 * same)
            decoder[0].offsets.data[:] = torch.arange(-_REACH, _REACH + 1).abs() * -0.0375
        self.cross.pass_on(same)
        self.cross.query.weight.data += 0.6 * same
        self.cross.key_value.weight.data[:width] += 0.6 * same

    def forward(
        self, source: Tensor, source_live: Tensor, target: Tensor, target_live: Tensor
    ) -> tuple[Tensor, Tensor]:
        """From embeddings, the target's states and its attention, [B, target, source]."""
        drop, (size, length, width) = self.dropout, target.shape
        source = drop(source) + positions(source.shape[1], width, source.device)
        for attention, mlp in zip(self.encoder, self.encoder_mlps, strict=True):
            source = source + attention(source, None, source_live[:, None, None])
            source = source + drop(mlp(source))
        source = self.encoder_norm(source)

        places = positions(length, width, target.device)
        own = torch.eye(length, dtype=torch.bool, device=target.device)
        if self.causal:
            states, memory = functional.pad(drop(target), (0, 0, 1, -1)) + places, None
            visible = torch.ones_like(own).tril()[None, None]
        else:  # Static keys and values: no layer can pass a piece back to its own position.
            states, memory = places.expand(size, -1, -1), drop(target) + places
            visible = target_live[:, None, None] & ~own
        for attention, mlp in zip(self.decoder, self.decoder_mlps, strict=True):
            states = states + attention(states, memory, visible)
            if attention is self.decoder[-1]:
                update, weights = self.cross(states, source, source_live, target_live)
                states = states + update
            states = states + drop(mlp(states))
        return self.decoder_norm(states), weights.mean(1)
