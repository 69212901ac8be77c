"""Parameters that are initialised even in a model that was built on the meta device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Initialiser = Callable[[Tensor], object]


def add_parameter(
    module: nn.Module, name: str, initialise: Initialiser, *shape: int, **placement: Any
) -> None:
    # Registration comes first, as some loaders move a parameter to the meta device there.
    module.register_parameter(name, nn.Parameter(torch.empty(shape, **placement)))
    values = module.get_parameter(name).detach()
    if values.is_meta:
        module._parameters[name] = _placeholder_type(initialise)(values)
    else:
        initialise(values)


def _placeholder_type(initialise: Initialiser) -> type[nn.Parameter]:
    """`from_pretrained` and `to_empty` give memory to a parameter with `empty_like`, and then
    initialise only the modules that they know. So here `empty_like` gives initial values."""

    class Placeholder(nn.Parameter):
        @classmethod
        def __torch_function__(cls, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = nn.Parameter.__torch_function__(func, (), args, kwargs or {})
            if func is torch.empty_like and args[0].is_meta:
                initialise(result.detach())
            return result

    return Placeholder


def small_uniform(values: Tensor) -> None:
    nn.init.uniform_(values, -0.1, 0.1)
