"""The biaffine operators."""

from typing import Any

import torch
from torch import Tensor

from arcwise import _core
from arcwise._torch.operators import define, empty_result, no_derivative
from arcwise._torch.tensors import as_tensor

_SHARED = ["Tensor dep", "Tensor head", "Tensor weight", "Tensor? lengths"]


def _empty(inputs: tuple[Any, ...], *shape: int) -> Any:
    return empty_result(inputs[:3], *shape)


def _define_gradients(kind: str, own: list[str]) -> Any:
    return define(
        f"biaffine_{kind}_gradients",
        getattr(_core, f"biaffine_{kind}_gradients"),
        _SHARED,
        ["Tensor upstream", *own],
        3,
        lambda *inputs: tuple([_empty(inputs, *tensor.shape) for tensor in inputs[:3]]),
        no_derivative("arcwise's biaffine functions have no second derivative"),
    )


_arc_gradients = _define_gradients("arc", ["Tensor? projections"])
_pair_gradients = _define_gradients("pair", [])
_label_gradients = _define_gradients("label", ["Tensor heads"])


def _fake_arcs(*inputs: Any) -> Any:
    size, width, features = inputs[1].shape
    return _empty(inputs, size, width, width), _empty(inputs, size * inputs[4], width, features)


def _fake_pairs(*inputs: Any) -> Any:
    size, width, _ = inputs[0].shape
    return _empty(inputs, size, inputs[2].shape[0], width, width)


def _arcs_backward(inputs: list[Any], kept: list[Tensor], upstream: Tensor, _: Any) -> Any:
    return dict(enumerate(_arc_gradients(*inputs[:4], upstream, kept[0] if inputs[4] else None)))


_arcs = define(
    "biaffine_arc_scores",
    _core.biaffine_arc_scores,
    _SHARED,
    ["bool keep"],
    2,
    _fake_arcs,
    _arcs_backward,
    [1],
)
_pairs = define(
    "biaffine_pair_scores",
    _core.biaffine_pair_scores,
    _SHARED,
    [],
    1,
    _fake_pairs,
    lambda inputs, _, upstream: dict(enumerate(_pair_gradients(*inputs, upstream))),
)
_labels = define(
    "biaffine_label_scores",
    _core.biaffine_label_scores,
    _SHARED,
    ["Tensor heads"],
    1,
    lambda *inputs: _empty(inputs, *inputs[0].shape[:2], inputs[2].shape[0]),
    lambda inputs, _, upstream: dict(enumerate(_label_gradients(*inputs[:4], upstream, inputs[4]))),
)


def _inputs(given: tuple[Any, ...]) -> list[Any]:
    names = "dep", "head", "weight", "lengths"
    return [as_tensor(name, given[i]) for i, name in enumerate(names)]


def arc_scores(given: tuple[Any, ...], _keep: bool) -> Any:
    dep, head, weight, lengths = _inputs(given)
    trains = dep.requires_grad or head.requires_grad or weight.requires_grad
    # A trace must come out the same with gradients and without. A GPU projects again instead.
    keep = trains and dep.is_cpu and torch.is_grad_enabled() and not torch.jit.is_tracing()
    return _arcs(dep, head, weight, lengths, keep)


def pair_scores(given: tuple[Any, ...]) -> Any:
    return _pairs(*_inputs(given))


def label_scores(given: tuple[Any, ...], heads: Any) -> Any:
    return _labels(*_inputs(given), as_tensor("heads", heads))
