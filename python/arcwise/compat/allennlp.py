"""Drop-ins for AllenNLP's `ConditionalRandomField`, `allowed_transitions` and `decode_mst`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn

from arcwise import crf, tree
from arcwise._torch.crf import log_prob
from arcwise.nn._parameters import add_parameter
from arcwise.nn.crf import forbid

# The first letters that may open a sentence, that may close one, and that go on with a span.
_LETTERS = {
    "BIO": ("OB", "OBI", "I"),
    "IOB1": ("OI", "OBI", "B"),
    "BIOUL": ("OBU", "OLU", "IL"),
    "BMES": ("BS", "ES", "ME"),
}


def allowed_transitions(constraint_type: str, labels: Mapping[int, str]) -> list[tuple[int, int]]:
    """The permitted (from, to) pairs. The start is numbered `len(labels)`, and the end one more.

    Unlike `schemes.constraints`, this reads a label's first letter only, and a label that is no
    tag, such as padding, is simply never reached.
    """
    if constraint_type not in _LETTERS:
        raise ValueError(
            f"constraint_type is {constraint_type!r}; expected one of {', '.join(_LETTERS)}"
        )
    opening, closing, continuing = _LETTERS[constraint_type]
    inside = "BM" if constraint_type == "BMES" else "BI"

    def permits(before: str, after: str) -> bool:
        if after[0] in continuing:
            return before[0] in inside and before[1:] == after[1:]
        return after[0] in opening and (before[0] in closing or "B" in closing)

    start, end = len(labels), len(labels) + 1
    pairs = []
    for i, before in labels.items():
        pairs += [(i, j) for j, after in labels.items() if permits(before, after)]
        pairs += [(i, end)] if before[0] in closing else []
    return pairs + [(start, j) for j, after in labels.items() if after[0] in opening]


class ConditionalRandomField(nn.Module):
    """Batch first. `constraints` lists the permitted pairs, and holds in decoding only."""

    transitions: nn.Parameter
    _constraint_mask: nn.Parameter
    start_transitions: nn.Parameter
    end_transitions: nn.Parameter

    def __init__(
        self,
        num_tags: int,
        constraints: Iterable[tuple[int, int]] | None = None,
        include_start_end_transitions: bool = True,
    ) -> None:
        super().__init__()
        self.num_tags = num_tags
        self.include_start_end_transitions = include_start_end_transitions
        permitted = np.full((num_tags + 2, num_tags + 2), constraints is None)
        for pair in constraints or ():
            permitted[tuple(pair)] = True
        add_parameter(self, "transitions", nn.init.xavier_normal_, num_tags, num_tags)
        add_parameter(
            self,
            "_constraint_mask",
            lambda values: values.copy_(torch.from_numpy(permitted)),
            *permitted.shape,
        )
        self._constraint_mask.requires_grad = False
        if include_start_end_transitions:
            add_parameter(self, "start_transitions", nn.init.normal_, num_tags)
            add_parameter(self, "end_transitions", nn.init.normal_, num_tags)

    def reset_parameters(self) -> None:
        nn.init.xavier_normal_(self.transitions)
        if self.include_start_end_transitions:
            nn.init.normal_(self.start_transitions)
            nn.init.normal_(self.end_transitions)

    def forward(self, inputs: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """The log-likelihood, summed over the batch."""
        return log_prob((inputs, *self._scores(), None, mask), tags, summed=True)

    @torch.no_grad()
    def viterbi_tags(
        self, logits: Tensor, mask: Tensor | None = None, top_k: int | None = None
    ) -> list[Any]:
        """Each sequence's best `(tags, score)` or, with `top_k`, a list of up to that many."""
        forbidden, tags = self._constraint_mask == 0, self.num_tags
        parts = forbidden[:tags, :tags], forbidden[tags, :tags], forbidden[:tags, tags + 1]
        transitions, start, end = forbid(self._scores(), parts)
        batch: dict[str, Any] = {"mask": mask, "start": start, "end": end}
        if top_k is None:
            return _as_pairs(*crf.viterbi(logits, transitions, **batch))
        ranked = zip(*crf.top_k(logits, transitions, top_k, **batch), strict=True)
        return [[pair for pair in _as_pairs(*item) if pair[1] > -np.inf] for item in ranked]

    def _scores(self) -> list[Tensor]:
        if self.include_start_end_transitions:
            return [self.transitions, self.start_transitions, self.end_transitions]
        zeros = self.transitions.new_zeros(self.num_tags)
        return [self.transitions, zeros, zeros]


def _as_pairs(paths: Tensor, scores: Tensor) -> list[tuple[list[int], float]]:
    rows = zip(paths.tolist(), scores.tolist(), strict=True)
    return [([tag for tag in path if tag >= 0], score) for path, score in rows]


def decode_mst(
    energy: npt.NDArray[Any], length: int, has_labels: bool = True
) -> tuple[npt.NDArray[np.int32], npt.NDArray[np.int32] | None]:
    """The best heads and labels, with any number of roots, at the padded length.

    `energy` is [label, head, dependent], or [head, dependent] without labels. `length` counts the
    root. `heads[0]` is -1; in padding, heads are 0 and labels 1.
    """
    energy, length = np.asarray(energy), int(length)
    if energy.ndim != 2 + has_labels:
        raise ValueError(f"energy has shape {energy.shape}; expected {2 + has_labels} axes")
    if not 1 <= length <= energy.shape[-1]:
        raise ValueError(f"length is {length}; expected 1 to {energy.shape[-1]}")
    live = energy[..., :length, :length]
    scores = live.max(0) if has_labels else live
    heads = np.zeros(energy.shape[-1], np.int32)
    heads[:length] = tree.mst(scores.T[None], single_root=False).heads[0]
    if not has_labels:
        return heads, None
    labels = np.ones_like(heads)
    labels[:length] = live[:, heads[:length], np.arange(length)].argmax(0)
    return heads, labels
