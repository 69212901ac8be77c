"""The network of Dozat and Manning (2017)."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from arcwise.models.model_file import State
from arcwise.models.neural.encoder import Encoder, read_sizes
from arcwise.models.neural.layers import feed_forward
from arcwise.models.parsers.neural.inventory import Inventory
from arcwise.models.parsers.neural.network import IGNORE, Parse, ParserNetwork, summed_entropy
from arcwise.nn import Biaffine, TreeCRF

_FARTHEST = 10


def _scaled(vectors: Tensor) -> Tensor:
    """Adam moves every weight of a biaffine layer alike, which would overshoot without this."""
    scaled: Tensor = vectors * vectors.shape[2] ** -0.5
    return scaled


class BiaffineNetwork(ParserNetwork):
    """An arc also scores for its direction and length, which shortens training."""

    widest: ClassVar = {"arc": 192, "label": 64}

    def __init__(
        self,
        encoder: Encoder,
        inventory: Inventory,
        sizes: State | None,
        dropout: float,
        loss: str,
        projective: bool,
    ) -> None:
        super().__init__(encoder, inventory, sizes)
        arc_size, label_size = read_sizes(self.sizes, *self.widest)
        self.loss = loss
        self.arc_dep, self.arc_head, self.label_dep, self.label_head = (
            feed_forward(encoder.size, size, dropout)
            for size in (arc_size, arc_size, label_size, label_size)
        )
        self.offsets = nn.Linear(arc_size, 2 * _FARTHEST + 1)
        self.arcs = Biaffine(arc_size, head_bias=False)
        self.relations = Biaffine(label_size, num_labels=len(self.labels))
        self.trees = TreeCRF(projective=projective)

    def _arc_scores(self, encoded: Tensor, lengths: Tensor) -> Tensor:
        dep, head = self.arc_dep(encoded), self.arc_head(encoded)
        places = torch.arange(encoded.shape[1], device=encoded.device)
        offsets = (places - places[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        offsets[:, 0] = _FARTHEST  # No word is its own head, so the root can have that column.
        by_offset = self.offsets(dep).gather(2, offsets.expand(len(dep), -1, -1))
        scores: Tensor = self.arcs(_scaled(dep), head, lengths) + by_offset
        return scores

    def _label_scores(self, encoded: Tensor, lengths: Tensor, heads: Tensor) -> Tensor:
        dep, head = self.label_dep(encoded), self.label_head(encoded)
        scores: Tensor = self.relations(_scaled(dep), head, lengths, heads=heads)
        return scores

    def tree_loss(self, encoded: Tensor, lengths: Tensor, heads: Tensor, labels: Tensor) -> Tensor:
        scores = self._arc_scores(encoded, lengths)
        if self.loss == "tree-crf":
            permitted = self.trees.permitted_arcs(heads.masked_fill(heads < 0, IGNORE))
            arcs: Tensor = self.trees(scores, permitted, lengths, reduction="sum")
        else:
            itself = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
            arcs = summed_entropy(scores.masked_fill(itself, -torch.inf), heads)
        known = labels.masked_fill(heads < 0, -1)
        return arcs + summed_entropy(self._label_scores(encoded, lengths, heads), known)

    def parse(self, encoded: Tensor, lengths: Tensor, **options: Any) -> Parse:
        scores = self._arc_scores(encoded, lengths)
        trees = TreeCRF(projective=options["projective"])
        heads = trees.decode(scores, lengths).heads
        unfit = self.unfit_labels(heads.device)[(heads == 0).long()]
        labels = self._label_scores(encoded, lengths, heads).masked_fill_(unfit, -torch.inf)
        upos = confidences = None
        if self.inventory.upos:
            upos = self.crf.decode(*self.tag_scores(encoded, lengths)).tags
        if options.get("confidence"):
            marginals = trees.marginals(scores, lengths)
            confidences = marginals.gather(2, heads.clamp(min=0)[..., None])[:, 1:, 0]
        return Parse(heads[:, 1:], labels.argmax(2)[:, 1:], upos, confidences)
