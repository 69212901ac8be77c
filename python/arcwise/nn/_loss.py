"""What the loss functions share."""

from typing import Literal, TypeAlias

from torch import Tensor

Reduction: TypeAlias = Literal["none", "sum", "mean", "token_mean"]

IGNORE = -100


def reduce(per_item: Tensor, reduction: str, words: Tensor | int) -> Tensor:
    """`words` is their number, or a tensor that adds up to it."""
    if reduction == "none":
        return per_item
    if reduction == "sum":
        return per_item.sum()
    if reduction == "mean":
        return per_item.sum() / max(per_item.shape[0], 1)
    if reduction == "token_mean":
        count = words.long().sum().clamp(min=1) if isinstance(words, Tensor) else max(words, 1)
        return per_item.sum() / count
    raise ValueError(f"reduction is {reduction!r}; expected none, sum, mean or token_mean")
