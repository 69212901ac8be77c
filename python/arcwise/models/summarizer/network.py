"""The pointer-generator network. Equations are numbered as in See, Liu and Manning (2017)."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from arcwise.models.neural.batching import padded
from arcwise.models.neural.layers import BiLSTM, SharedDropout
from arcwise.models.summarizer.words import START, UNKNOWN, Example

DecoderState: TypeAlias = tuple[Tensor, Tensor]

TINY = 1e-30


class Memory(NamedTuple):
    """The encoded sources: `words` [B, N], `values` [B, N, 2H], their `keys`, and `padding`."""

    words: Tensor
    values: Tensor
    keys: Tensor
    padding: Tensor


class PointerGenerator(nn.Module):
    """`trains_coverage` is set for the final phase. Until then the coverage weights stay 0."""

    def __init__(
        self, words: int, embedding: int, hidden: int, dropout: float, copies: bool, covers: bool
    ) -> None:
        super().__init__()
        self.words, self.word_dropout = words, dropout / 3
        self.trains_coverage, self.loss_scale = False, 1.0
        self.embed = nn.Embedding(words, embedding)
        nn.init.normal_(self.embed.weight, std=0.3)
        self.dropout = SharedDropout(dropout)
        self.encoder = BiLSTM(embedding, hidden)
        self.bridge = nn.Linear(2 * hidden, 2 * hidden)
        self.decoder = nn.LSTM(embedding, hidden, batch_first=True)
        self.key, self.query = nn.Linear(2 * hidden, hidden, bias=False), nn.Linear(hidden, hidden)
        self.energy = nn.Parameter(torch.randn(hidden) / hidden**0.5)
        self.coverage = nn.Parameter(torch.zeros(hidden)) if covers else None
        self.merge, self.output = nn.Linear(3 * hidden, hidden), nn.Linear(hidden, words)
        self.gate = nn.Linear(3 * hidden + embedding, 1) if copies else None

    def _embed(self, words: Tensor) -> Tensor:
        unknown = words >= self.words
        if self.training:
            unknown |= torch.rand(words.shape, device=words.device) < self.word_dropout
        vectors: Tensor = self.dropout(self.embed(words.masked_fill(unknown, UNKNOWN)))
        return vectors

    def encode(self, examples: Sequence[Example]) -> tuple[Memory, DecoderState]:
        device = self.energy.device
        words = padded([example.source for example in examples], UNKNOWN, device)
        padding = words == UNKNOWN  # A source's unknown words have numbers of their own.
        lengths = (~padding).sum(1)
        values = self.dropout(self.encoder(self._embed(words), lengths)).contiguous()
        places = torch.stack([lengths - 1, torch.zeros_like(lengths)], 1)
        ends = values.unflatten(2, (2, -1))[
            torch.arange(len(words), device=device)[:, None], places, torch.arange(2, device=device)
        ]
        hidden, cell = self.bridge(ends.flatten(1)).float().tanh()[None].chunk(2, 2)
        memory = Memory(words, values, self.key(values), padding)
        return memory, (hidden.contiguous(), cell.contiguous())

    def read(self, words: Tensor, state: DecoderState) -> tuple[Tensor, Tensor, DecoderState]:
        """The decoder's inputs and states for `words` [B, T], and its last state."""
        inputs = self._embed(words)
        with torch.autocast(words.device.type, enabled=False):
            states, state = self.decoder(inputs, state)
        return inputs, states, state

    def attend(
        self, keys: Tensor, padding: Tensor, queries: Tensor, coverage: Tensor | None
    ) -> Tensor:
        """Equations 1, 2 and 11: [B, K, N] for K queries a source, each with its own coverage."""
        features = keys[:, None] + queries[:, :, None]
        if coverage is not None and self.coverage is not None:
            features = features.addcmul_(coverage[..., None], self.coverage)
        energies = (features.tanh_() @ self.energy).float()
        return energies.masked_fill(padding[:, None], -torch.inf).softmax(2)

    def _scores(self, inputs: Tensor, states: Tensor, contexts: Tensor) -> tuple[Tensor, Tensor]:
        """Equations 4 and 8: the logits of the vocabulary, and of p_gen."""
        both = torch.cat([states, contexts], -1)
        merged = functional.dropout(self.merge(both), self.dropout.rate, self.training)
        logits = self.output(merged).float()
        if self.gate is None:
            return logits, torch.full_like(logits[..., :1], torch.inf)
        return logits, self.gate(torch.cat([both, inputs], -1)).float()

    def distribution(
        self, memory: Memory, inputs: Tensor, states: Tensor, attention: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Equation 9: [B, K, the extended vocabulary], and each source place's part of it."""
        logits, gate = self._scores(inputs, states, attention @ memory.values)
        extra = max(int(memory.words.max()) + 1 - self.words, 0)
        generated = functional.pad(logits.softmax(2) * gate.sigmoid(), (0, extra))
        pointed = attention * (-gate).sigmoid()
        return generated.scatter_add_(2, memory.words[:, None].expand_as(pointed), pointed), pointed

    def _attend_in_turn(
        self, memory: Memory, states: Tensor, live: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The attention [B, T, N] and equation 12's loss [B, T]. The longest targets come first."""
        keys, size, steps = memory.keys, len(states), []
        coverage = torch.zeros_like(memory.padding[:, None], dtype=torch.float32)
        for queries, rows in zip(self.query(states).split(1, 1), live.sum(0).tolist(), strict=True):
            if rows < len(keys):
                keys, coverage = keys[:rows], coverage[:rows]
            given = coverage if self.trains_coverage else None
            step = self.attend(keys, memory.padding[:rows], queries[:rows], given)
            coverage = coverage + step
            steps.append(functional.pad(step, (0, 0, 0, 0, 0, size - rows)))
        attention = torch.cat(steps, 1)
        earlier = functional.pad(attention[:, :-1].cumsum(1), (0, 0, 1, 0))
        return attention, torch.minimum(attention, earlier).sum(2)

    def forward(self, examples: Sequence[Example]) -> Tensor:
        """Equations 7 and 13: the sum of each example's mean loss a word, times `loss_scale`."""
        examples = sorted(examples, key=lambda example: -len(example.target))
        memory, state = self.encode(examples)
        targets = padded([example.target for example in examples], -1, memory.words.device)
        live = targets >= 0
        previous = functional.pad(targets[:, :-1].clamp(min=0), (1, 0), value=START)
        inputs, states, _ = self.read(previous, state)
        attention, overlap = self._attend_in_turn(memory, states, live)
        logits, gate = self._scores(inputs[live], states[live], (attention @ memory.values)[live])
        # Equation 9 at the target word alone, in logarithms.
        wanted, gate = targets[live], gate[:, 0]
        losses = functional.cross_entropy(
            logits, wanted.clamp(max=self.words - 1), reduction="none"
        )
        if self.gate is not None:
            generated = -losses.masked_fill(wanted >= self.words, torch.inf)
            pointed = (attention * (memory.words[:, None] == targets[..., None])).sum(2)[live]
            losses = -torch.logaddexp(
                functional.logsigmoid(gate) + generated,
                functional.logsigmoid(-gate) + pointed.clamp(min=TINY).log(),
            )
        if self.trains_coverage:
            losses = losses + overlap[live]
        return (losses / live.sum(1, keepdim=True).expand_as(live)[live]).sum() * self.loss_scale
