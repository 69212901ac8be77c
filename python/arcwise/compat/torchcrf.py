"""A drop-in for pytorch-crf: `from arcwise.compat.torchcrf import CRF`."""

from typing import Any

import torch
from torch import Tensor, nn

from arcwise import crf
from arcwise.nn._loss import reduce
from arcwise.nn._parameters import parameter, small_uniform


class CRF(nn.Module):
    """Emissions are [T, B, K], or [B, T, K] with `batch_first`. A mask may have holes."""

    def __init__(self, num_tags: int, batch_first: bool = False) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        super().__init__()
        self.num_tags, self.batch_first = num_tags, batch_first
        self.start_transitions = parameter(small_uniform, num_tags)
        self.end_transitions = parameter(small_uniform, num_tags)
        self.transitions = parameter(small_uniform, num_tags, num_tags)

    def reset_parameters(self) -> None:
        for values in self.start_transitions, self.end_transitions, self.transitions:
            small_uniform(values)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood, not the loss. `reduction` is none, sum, mean or token_mean."""
        batch = self._batch(emissions, mask)
        log_prob = crf.log_prob(tags=self._per_word("tags", tags, emissions), **batch)
        return reduce(log_prob, reduction, tags.numel() if mask is None else mask)

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence's live positions."""
        rows = crf.viterbi(**self._batch(emissions, mask)).tags.cpu().numpy()
        return [row[row >= 0].tolist() for row in rows]

    def _batch(self, emissions: Tensor, mask: Tensor | None) -> dict[str, Any]:
        if emissions.ndim != 3 or emissions.shape[2] != self.num_tags:
            shape = tuple(emissions.shape)
            raise ValueError(
                f"emissions has shape {shape}; expected 3 axes, the last of {self.num_tags}"
            )
        return {
            "emissions": emissions if self.batch_first else emissions.transpose(0, 1).contiguous(),
            "mask": None if mask is None else self._per_word("mask", mask, emissions),
            "transitions": self.transitions,
            "start": self.start_transitions,
            "end": self.end_transitions,
        }

    def _per_word(self, name: str, values: Tensor, emissions: Tensor) -> Tensor:
        if values.shape != emissions.shape[:2]:
            shapes = tuple(values.shape), tuple(emissions.shape[:2])
            raise ValueError(f"{name} has shape {shapes[0]}; expected {shapes[1]}, like emissions")
        return values if self.batch_first else values.T
