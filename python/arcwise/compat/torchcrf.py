"""A drop-in for pytorch-crf: `from arcwise.compat.torchcrf import CRF`."""

from typing import Any

import torch
from torch import Tensor, nn

from arcwise import crf
from arcwise._torch.crf import log_prob
from arcwise.nn._loss import average
from arcwise.nn._parameters import add_parameter, small_uniform


class CRF(nn.Module):
    """Emissions are [T, B, K], or [B, T, K] with `batch_first`. A mask may have holes."""

    start_transitions: nn.Parameter
    end_transitions: nn.Parameter
    transitions: nn.Parameter

    def __init__(self, num_tags: int, batch_first: bool = False) -> None:
        if num_tags <= 0:
            raise ValueError(f"invalid number of tags: {num_tags}")
        super().__init__()
        self.num_tags, self.batch_first = num_tags, batch_first
        add_parameter(self, "start_transitions", small_uniform, num_tags)
        add_parameter(self, "end_transitions", small_uniform, num_tags)
        add_parameter(self, "transitions", small_uniform, num_tags, num_tags)

    def reset_parameters(self) -> None:
        for values in self.start_transitions, self.end_transitions, self.transitions:
            small_uniform(values)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log-likelihood, not the loss. `reduction` is none, sum, mean or token_mean."""
        emissions, tags, mask = self._batch_first(emissions, tags=tags, mask=mask)
        chains = (
            emissions,
            self.transitions,
            self.start_transitions,
            self.end_transitions,
            None,
            mask,
        )
        words = tags.numel() if mask is None else mask
        return average(log_prob(chains, tags, reduction != "none"), reduction, tags.shape[0], words)

    @torch.no_grad()
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best tags of each sequence's live positions."""
        emissions, mask = self._batch_first(emissions, mask=mask)
        start, end = self.start_transitions, self.end_transitions
        tags = crf.viterbi(emissions, self.transitions, mask=mask, start=start, end=end).tags
        return [row[row >= 0].tolist() for row in tags.cpu().numpy()]

    def _batch_first(self, emissions: Tensor, **per_word: Tensor | None) -> list[Any]:
        shape = tuple(emissions.shape)
        if len(shape) != 3 or shape[2] != self.num_tags:
            raise ValueError(
                f"emissions has shape {shape}; expected 3 axes and {self.num_tags} tags"
            )
        for name, values in per_word.items():
            if values is not None and values.shape != shape[:2]:
                raise ValueError(f"{name} has shape {tuple(values.shape)}; expected {shape[:2]}")
        tensors = emissions, *per_word.values()
        return [t if self.batch_first or t is None else t.transpose(0, 1) for t in tensors]
