"""What the loss functions share."""

from typing import Literal, TypeAlias

from torch import Tensor

Reduction: TypeAlias = Literal["none", "sum", "mean", "token_mean"]

IGNORE = -100


def average(loss: Tensor, reduction: str, items: int, words: Tensor | int) -> Tensor:
    """`loss` is already summed, unless there is no reduction. A tensor of `words` is added up."""
    if reduction in ("none", "sum"):
        return loss
    if reduction == "mean":
        return loss / max(items, 1)
    if reduction == "token_mean":
        count = words.long().sum().clamp(min=1) if isinstance(words, Tensor) else max(words, 1)
        return loss / count
    raise ValueError(f"reduction is {reduction!r}; expected none, sum, mean or token_mean")
