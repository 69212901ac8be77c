"""Checks each back end of this installation against the plainest CPU kernels in float64."""

import importlib.util
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from arcwise import _core, _cuda
from arcwise._cuda import library
from arcwise._cuda.card import Card
from arcwise._cuda.transition import DeviceStates

TOLERANCE = 1e-4
TF32_TOLERANCE = 3e-3

# The name, the compiled function, and its arguments.
Case = tuple[str, Callable[..., Any], tuple[Any, ...]]


class Check(NamedTuple):
    backend: str
    function: str
    error: float
    tolerance: float
    passed: bool


def self_check() -> list[Check]:
    """Runs the kernels in float32 on each instruction set of this CPU, and on each GPU that an
    installed PyTorch or CuPy sees. An error is the largest difference from the reference, relative
    to the largest value if that is above 1.

    It changes the instruction set while it runs, so other threads' results may round differently.
    """
    before, checks = _core.get_isa(), []
    try:
        _core.set_isa("baseline")
        expected = expectations(large=True)
        for isa in _core.supported_isas():
            _core.set_isa(isa)
            checks += compare(isa, expected)
    finally:
        _core.set_isa(before)
    for name, card in _cards():
        checks += compare(name, expected, card)
    return checks


def expectations(large: bool = False) -> list[tuple[Case, Any]]:
    return [(case, case[1](*_on_arrays(_widened, case[2]))) for case in _cases(large)]


def compare(
    backend: str, expected: list[tuple[Case, Any]], card: Card | None = None
) -> list[Check]:
    errors: dict[str, float] = {}
    for (name, function, arguments), reference in expected:
        results = function(*arguments) if card is None else _run_on(card, function, arguments)
        pairs = (
            zip(results, reference, strict=True)
            if type(results) is tuple
            else [(results, reference)]
        )
        for actual, wanted in pairs:
            error = _error(card.download(actual) if card else actual, wanted)
            errors[name] = max(error, errors.get(name, 0))
    checks = []
    for name, error in errors.items():
        tolerance = _tolerance_of_products(card) if card and "biaffine" in name else TOLERANCE
        checks.append(Check(backend, name, error, tolerance, error <= tolerance))
    return checks


def _tolerance_of_products(card: Card) -> float:
    """Wider if the user has let the framework's own matrix product round to TF32."""
    values = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    with card.selected():
        product = card.download(card.multiply(card.upload(values), card.upload(values), "float32"))
    is_rounded = _error(product, _widened(values) @ _widened(values)) > 1e-5
    return TF32_TOLERANCE if is_rounded else TOLERANCE


def _error(actual: Any, expected: Any) -> float:
    finite = np.isfinite(expected)
    if (
        not np.array_equal(actual[~finite], expected[~finite])
        or not np.isfinite(actual[finite]).all()
    ):
        return np.inf
    actual, expected = actual[finite].astype(float), expected[finite].astype(float)
    return float(np.abs(actual - expected).max(initial=0) / np.abs(expected).max(initial=1))


def _on_arrays(change: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is tuple:
        return tuple([_on_arrays(change, part) for part in value])
    return change(value) if isinstance(value, np.ndarray) else value


def _widened(array: Any) -> Any:
    return array.astype(float) if array.dtype.kind == "f" else array


def _run_on(card: Card, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with card.selected():
        arguments = _on_arrays(card.upload, arguments)
    return (
        _parse(arguments[0], arguments[1], card)
        if function is _parse
        else _cuda.call(card, function, *arguments)
    )


def _cards() -> Iterator[tuple[str, Card]]:
    if not library.is_available():
        return
    found: dict[str, Card | None] = {}
    if importlib.util.find_spec("torch"):
        import torch

        from arcwise._torch import gpu

        for index in range(torch.cuda.device_count()):
            found[f"cuda:{index} (PyTorch)"] = gpu.card_for(torch.device("cuda", index))
    if importlib.util.find_spec("cupy"):
        from arcwise._cuda import cupy

        for index in range(cupy.device_count()):
            found[f"cuda:{index} (CuPy)"] = cupy.card_for(index)
    yield from ((name, card) for name, card in found.items() if card)


def _cases(large: bool) -> Iterator[Case]:
    rng = np.random.default_rng(0)

    def normal(*shape: int, scale: float = 1) -> Any:
        return rng.normal(0, scale, shape).astype(np.float32)

    # The large scale sends items to the kernels that redo them in wider arithmetic.
    for scale in 1, 3000:
        yield from _chain_cases(rng, normal(3, 20, 37, scale=scale), normal(39, 37, scale=scale))
        yield from _tree_cases(normal(3, 21, 21, scale=scale))
    if large:  # For the most shared memory that a card has, and the workspace beyond it.
        yield from _chain_cases(rng, normal(3, 4, 128), normal(130, 128))
        yield from _tree_cases(normal(3, 73, 73))
    for dtype in "float32", "float16":
        yield from _biaffine_cases(rng, normal, dtype)
    for system in "arc-standard", "arc-eager", "swap":
        yield "transition.States", _parse, (np.array([5, 0, 3] * 12), system)


def _chain_cases(rng: np.random.Generator, emissions: Any, shared: Any) -> Iterator[Case]:
    shared[rng.random(shared.shape) < 0.1] = -np.inf
    chains = (
        emissions,
        shared[:-2],
        shared[-2],
        shared[-1],
        None,
        rng.random(emissions.shape[:2]) < 0.8,
    )
    tags, weights = _core.crf_decode(chains, True)[0], np.array([1, -2, 0.5], np.float32)
    yield "crf.viterbi", _core.crf_decode, (chains, True)
    yield "crf.expected_counts", _core.crf_expected_counts, (chains, weights)
    yield "crf.log_prob", _core.crf_log_weight, (chains, tags, True)
    yield "crf gradients", _core.crf_likelihood, (chains, tags)
    for expected in weights, None:
        observed = tags[:, None], weights[:, None]
        yield (
            "crf gradients",
            _core.crf_gradient,
            (chains, expected, *observed, "nothing", *[None] * 4),
        )


def _tree_cases(scores: Any) -> Iterator[Case]:
    weights = np.array([1, -2, 0.5], np.float32)
    for projective, name in (False, "tree.mst"), (True, "tree.eisner"):
        graphs = scores, np.array([scores.shape[1] - 1, 1, 9]), True, projective
        heads, kind = _core.tree_decode(graphs, True)[0], ", projective" * projective
        yield name, _core.tree_decode, (graphs, True)
        yield f"tree.log_prob{kind}", _core.tree_log_weight, (graphs, heads, True)
        for expected in weights, None:
            observed = heads[:, None], weights[:, None]
            yield (
                f"tree gradients{kind}",
                _core.tree_gradient,
                (graphs, expected, *observed, "nothing", None),
            )


def _biaffine_cases(
    rng: np.random.Generator, normal: Callable[..., Any], dtype: str
) -> Iterator[Case]:
    dep, head, weight = (
        normal(2, *shape).astype(dtype) for shape in [(35, 40), (35, 33), (41, 34)]
    )
    lengths = np.array([34, 9])
    arcs, labels = (dep, head, weight[0], lengths), (dep, head, weight, lengths)
    heads = rng.integers(-1, 10, (2, 35))
    yield f"biaffine.arc_scores, {dtype}", _core.biaffine_arc_scores, (arcs, False)
    yield f"biaffine.pair_scores, {dtype}", _core.biaffine_pair_scores, (labels,)
    yield f"biaffine.label_scores, {dtype}", _core.biaffine_label_scores, (labels, heads)
    yield (
        f"biaffine gradients, {dtype}",
        _core.biaffine_pair_gradients,
        (labels, normal(2, 2, 35, 35)),
    )
    yield (
        f"biaffine gradients, {dtype}",
        _core.biaffine_label_gradients,
        (labels, normal(2, 35, 2), heads),
    )


def _parse(lengths: Any, system: str, card: Card | None = None) -> tuple[Any, ...]:
    """Takes the same random valid actions on every back end."""
    states = (
        DeviceStates(card, lengths, 2, None, system)
        if card
        else _core.States(lengths, 2, None, system)
    )
    rng, contexts = np.random.default_rng(0), []
    while (valid := card.download(states.valid()) if card else states.valid()).any():
        states.apply(
            np.where(valid.any(1), (valid * rng.uniform(1, 2, valid.shape)).argmax(1), -1), True
        )
        states = states.select(rng.permutation(len(states)), True)
        contexts.append(states.context())
    return *contexts, states.heads(), states.labels(), states.done()
