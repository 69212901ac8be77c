"""A network's weights in the model file."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from arcwise.models.model_file import State
from arcwise.models.neural.devices import seeded

_Network = TypeVar("_Network", bound=nn.Module)


def to_state(network: nn.Module) -> State:
    weights = network.state_dict().items()
    return State({}, {k: v.cpu().numpy() for k, v in weights if v.is_floating_point()})


def restored(build: Callable[[], _Network], state: State) -> _Network:
    """What `build` makes, with these weights. A forged size is refused before it takes memory."""
    with seeded(0):
        with torch.device("meta"):
            outline = build().state_dict()
        shapes = {name: v.shape for name, v in outline.items() if v.is_floating_point()}
        if odd := shapes.keys() ^ state.arrays.keys():
            raise ValueError(f"the weights do not fit the network, at {min(odd)}")
        for name, shape in shapes.items():
            values = state.arrays[name]
            is_right = values.dtype == np.float32 and values.size == shape.numel()
            if not is_right or values.shape != (shape or (1,)) or not np.isfinite(values).all():
                raise ValueError(f"{name} is not finite float32 of shape {tuple(shape)}")
        network = build()
    for name, target in network.state_dict().items():
        if name in shapes:
            target.copy_(torch.tensor(state.arrays[name]).view(target.shape))
    return network.eval()
