"""Batches of a fixed number of tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor


def by_tokens(
    sizes: Sequence[int],
    tokens: int,
    rng: np.random.Generator | None = None,
    ties: Sequence[int] = (),
) -> list[list[int]]:
    """The indices of items of like size, with at most `tokens` in a batch, padding included.

    A larger item is a batch of its own. `rng` mixes the items of equal size, and the batches.
    `ties` orders those items first: by one of two parts' sizes, it leaves neither part padding.
    """
    order = np.arange(len(sizes)) if rng is None else rng.permutation(len(sizes))
    batches: list[list[int]] = []
    keys: Sequence[Any] = list(zip(sizes, ties, strict=True)) if ties else sizes
    for item in sorted(order.tolist(), key=keys.__getitem__):
        if not batches or (len(batches[-1]) + 1) * sizes[item] > tokens:
            batches.append([])
        batches[-1].append(item)
    return batches if rng is None else [batches[i] for i in rng.permutation(len(batches))]


def padded(rows: Sequence[Sequence[Any]], fill: int, device: torch.device) -> Tensor:
    """Rows of integers as one tensor."""
    table = np.full((len(rows), max(map(len, rows))), fill, np.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table).to(device)
