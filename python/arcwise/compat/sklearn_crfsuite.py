"""`sklearn_crfsuite.CRF`, with the same arguments, objective and attributes."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from arcwise._core import tagger as core
from arcwise.models import model_file
from arcwise.models.base import NotFittedError
from arcwise.models.options import integer, real
from arcwise.models.tagger.labels import Labels, distinct, number
from arcwise.models.tagger.parameters import Parameters
from arcwise.models.tagger.sentences import extract, paired
from arcwise.models.tagger.trained import Trained
from arcwise.models.tagger.trainers import NEVER, Recipe, checked

try:
    from sklearn.base import BaseEstimator
except ModuleNotFoundError:
    BaseEstimator = object

_CALIBRATION = {"eta": 0.1, "rate": 2.0, "samples": 1000, "candidates": 10, "max_trials": 20}
_FEATURES = {"min_freq": 0, "all_possible_states": False, "all_possible_transitions": False}

# What each algorithm takes, with CRFsuite's defaults.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "lbfgs": {"c1": 0, "c2": 1, "max_iterations": NEVER, "num_memories": 6, "epsilon": 1e-5}
    | {"period": 10, "delta": 1e-5, "linesearch": "MoreThuente", "max_linesearch": 20},
    "l2sgd": {"c2": 1, "max_iterations": 1000, "period": 10, "delta": 1e-6}
    | {f"calibration_{name}": value for name, value in _CALIBRATION.items()},
    "ap": {"max_iterations": 100, "epsilon": 0},
}
_LINE_SEARCHES = "MoreThuente", "Backtracking", "StrongBacktracking"
_OF_OTHER_ALGORITHMS = "pa_type", "c", "error_sensitive", "averaging", "variance", "gamma"


@dataclass
class TrainingLog:
    """Each iteration has `num`, `loss`, `time`, `active_features` and `feature_norm`, and with dev
    data `item_accuracy_float` and `instance_accuracy_float`."""

    featgen_num_features: int
    iterations: list[dict[str, Any]] = field(default_factory=list)
    training_seconds: float = 0

    @property
    def last_iteration(self) -> dict[str, Any] | None:
        return self.iterations[-1] if self.iterations else None


class CRF(BaseEstimator):  # type: ignore[misc]
    """`algorithm` is `lbfgs`, `l2sgd` or `ap`. As in the original, a fitted attribute is None
    before `fit`. docs/tagger.md lists the differences."""

    algorithm: str | None
    verbose: bool

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: str | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: type | None = None,
    ) -> None:
        for name, value in dict(locals()).items():
            if name != "self":
                setattr(self, name, value)
        self.training_log_: TrainingLog | None = None
        self._trained: Trained | None = None
        self._listed: dict[str, Any] = {}

    def _settings(self) -> tuple[str, dict[str, Any]]:
        name = str(self.algorithm or "lbfgs").lower()
        name = "ap" if name == "averaged-perceptron" else name
        if name not in _DEFAULTS:
            raise ValueError(f"algorithm is {self.algorithm!r}; arcwise has lbfgs, l2sgd and ap")
        if self.model_filename is not None or self.trainer_cls is not None:
            raise ValueError("model_filename and trainer_cls need CRFsuite itself; use pickle")
        settings = _FEATURES | _DEFAULTS[name]
        every = {*_FEATURES, *_OF_OTHER_ALGORITHMS}.union(*_DEFAULTS.values())
        for key in sorted(key for key in every if getattr(self, key) is not None):
            if key not in settings:
                raise ValueError(f"the algorithm {name} has no parameter {key}")
            value, default = getattr(self, key), settings[key]
            if key == "linesearch" and value not in _LINE_SEARCHES:
                raise ValueError(f"linesearch is {value!r}; expected {', '.join(_LINE_SEARCHES)}")
            if not isinstance(default, bool | str):
                value = real(key, value, -np.inf if key == "min_freq" else 0, np.inf)
            settings[key] = value
        return name, settings

    def fit(self, X: Any, y: Any, X_dev: Any = None, y_dev: Any = None) -> "CRF":
        """The dev data is only scored, into `training_log_`."""
        if (X_dev is None) != (y_dev is None):
            raise ValueError("pass both X_dev and y_dev, or neither")
        name, settings = self._settings()
        sentences, tags = paired(_unpacked(X), y)
        held_out, answers = ([], []) if X_dev is None else paired(_unpacked(X_dev), y_dev)
        labels = Labels(tuple(distinct(tags)))
        problem = core.Problem(
            extract(core.Extractor(), sentences, held_out),
            number(tags, labels.names),
            labels.constraints(),
            settings["min_freq"],
            1,
            1 if settings["all_possible_states"] else NEVER,
            "all" if settings["all_possible_transitions"] else "observed",
        )
        trainer, log = _start(problem, name, settings), TrainingLog(problem.size())
        gold = number(answers, list(dict.fromkeys([*labels.names, *distinct(answers)])))
        sentence_of = np.repeat(np.arange(len(answers)), [len(row) for row in answers])
        best, least = trainer.weights(), np.inf
        while len(log.iterations) < (int(settings["max_iterations"]) or NEVER):
            began = time.perf_counter()
            if (loss := checked(trainer.step(None))) is None:
                break
            weights = trainer.weights()
            if name != "l2sgd" or loss < least:
                best, least = weights, loss
            entry: dict[str, Any] = {"num": len(log.iterations) + 1, "loss": loss}
            entry["active_features"], entry["feature_norm"] = weights.norms()
            if answers:
                wrong = problem.tag_dev(weights) != gold
                entry["item_accuracy_float"] = 1 - float(wrong.mean())
                entry["instance_accuracy_float"] = 1 - len(set(sentence_of[wrong])) / len(answers)
            entry["time"] = time.perf_counter() - began
            log.training_seconds += entry["time"]
            log.iterations.append(entry)
            if self.verbose:
                print("Iter", entry["num"], *(f"{k}={v:.7g}" for k, v in list(entry.items())[1:]))
            if _has_converged(name, settings, log.iterations, len(sentences)):
                break
        self._trained = Trained(labels, None, Parameters.of(problem, best))
        self.training_log_, self._listed = log, {}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._trained is not None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_listed": {}}

    def _model(self) -> Trained:
        if self._trained is None:
            raise NotFittedError
        return self._trained

    def predict(self, X: Iterable[Any]) -> npt.NDArray[np.object_]:
        return np.array(self._model().tag(_unpacked(X)), dtype=object)

    def predict_single(self, xseq: Iterable[Any]) -> list[str]:
        return self._model().tag(_unpacked([xseq]))[0]

    def _marginals(self, X: Iterable[Any]) -> list[list[dict[str, float]]]:
        names = self._model().labels.names
        return [
            [dict(zip(names, row, strict=True)) for row in found.marginals.tolist()]
            for found in self._model().infer(_unpacked(X), 0, True)
        ]

    def predict_marginals(self, X: Iterable[Any]) -> npt.NDArray[np.object_]:
        return np.array(self._marginals(X), dtype=object)

    def predict_marginals_single(self, xseq: Iterable[Any]) -> list[dict[str, float]]:
        return self._marginals([xseq])[0]

    def score(self, X: Any, y: Any) -> float:
        """The share of tags that are right."""
        sentences, tags = paired(_unpacked(X), y)
        rows = zip(self._model().tag(sentences), tags, strict=True)
        return float(np.mean([a == b for row in rows for a, b in zip(*row, strict=True)]))

    def _listing(self, name: str) -> Any:
        if self._trained is not None and not self._listed:
            self._listed = _list_features(self._trained)
        return self._listed.get(name)

    @property
    def classes_(self) -> list[str] | None:
        return list(self._trained.labels.names) if self._trained else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self._trained.parameters.states.name_sizes) if self._trained else None

    @property
    def size_(self) -> int | None:
        """In bytes."""
        return len(model_file.encode("tagger", self._trained.to_state())) if self._trained else None

    @property
    def attributes_(self) -> Any:
        """Those that have a weight other than 0."""
        return self._listing("attributes")

    @property
    def state_features_(self) -> Any:
        """`{(attribute, label): weight}`"""
        return self._listing("states")

    @property
    def transition_features_(self) -> Any:
        """`{(label_from, label_to): weight}`"""
        return self._listing("transitions")


def _unpacked(X: Any) -> Any:
    """A `pycrfsuite.ItemSequence` cannot be iterated over, but lists its words' features."""
    if isinstance(X, str | bytes | dict):
        return X
    return (xseq.items() if type(xseq).__name__ == "ItemSequence" else xseq for xseq in X)


def _start(problem: core.Problem, name: str, settings: dict[str, Any]) -> core.Trainer:
    def count(key: str, least: int = 1) -> int:
        return integer(key, int(settings[key]), least)

    if name == "ap":
        return Recipe("perceptron", (), None, learning_rate=1).start(problem, 0)
    c2 = real("c2", settings["c2"], 0)
    if name == "lbfgs":
        stopping = settings["epsilon"], count("period", 0), settings["delta"]
        c1, memories = real("c1", settings["c1"], 0), count("num_memories")
        return core.lbfgs(problem, c1, c2, memories, *stopping, count("max_linesearch"))
    first = real("calibration_eta", settings["calibration_eta"], 1e-12)
    ratio = real("calibration_rate", settings["calibration_rate"], 1, 1e3)
    each_way = min(count("calibration_candidates"), count("calibration_max_trials") // 2, 20)
    rates = [first * ratio**power for power in range(each_way, -each_way - 1, -1)]
    rate = Recipe("sgd", (), None, c2=c2).calibrate(problem, 0, rates, count("calibration_samples"))
    return Recipe("sgd", (), None, c2=c2, learning_rate=rate).start(problem, 0)


def _has_converged(name: str, settings: dict[str, Any], log: list[Any], sentences: int) -> bool:
    """L-BFGS decides for itself."""
    loss: float = log[-1]["loss"]
    if name == "ap":
        return loss == 0 or bool(loss / sentences < settings["epsilon"])
    period = int(settings["period"])
    if name == "l2sgd" and 0 < period < len(log):
        return bool(log[-1 - period]["loss"] - loss < settings["delta"] * loss)
    return False


def _list_features(trained: Trained) -> dict[str, Any]:
    names, (states, _, moves, _) = trained.labels.names, trained.parameters
    attributes, moves = states.attributes(), moves.reshape(len(names), len(names))
    pairs = zip(
        states.owners().tolist(), states.outputs.tolist(), states.weights.tolist(), strict=True
    )
    return {
        "attributes": attributes,
        "states": {(attributes[owner], names[tag]): weight for owner, tag, weight in pairs},
        "transitions": {(names[i], names[j]): float(moves[i, j]) for i, j in np.argwhere(moves)},
    }
