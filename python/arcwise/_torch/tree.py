"""The tree operators."""

from typing import Any

import torch

from arcwise import _core
from arcwise._torch.distributions import Family, Given
from arcwise._torch.operators import define
from arcwise._torch.tensors import as_tensor

FAMILY = Family(
    "tree", "heads", ["Tensor scores"], ["Tensor? lengths", "bool single_root", "bool projective"]
)

_is_tree = define(
    "tree_is_tree",
    _core.tree_is_tree,
    ["Tensor heads", *FAMILY.shared[1:]],
    [],
    1,
    lambda heads, *_: heads.new_empty(heads.shape[:1], dtype=torch.bool),
)


def is_tree(given: Given) -> Any:
    heads, lengths, single_root, projective = given
    return _is_tree(heads, as_tensor("lengths", lengths), single_root, projective)
