"""Fast, exact kernels for structured prediction in language processing."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from arcwise import biaffine, crf, schemes, transition, tree
from arcwise._core import VERSION as __version__
from arcwise._runtime import build_info, get_num_threads, set_num_threads

if TYPE_CHECKING:
    from arcwise._self_check import self_check

__all__ = [
    "__version__",
    "biaffine",
    "build_info",
    "crf",
    "get_include",
    "get_num_threads",
    "schemes",
    "self_check",
    "set_num_threads",
    "transition",
    "tree",
]


def get_include() -> str:
    """The folder of `arcwise.h`, for the include path of a C, C++ or Cython extension."""
    return os.path.dirname(__file__)


def __getattr__(name: str) -> Any:
    """Loads on first use all that a call of a kernel does not need."""
    if name == "self_check":
        return importlib.import_module(f"{__name__}._self_check").self_check
    if name not in ("formats", "metrics", "report", "nn", "models", "compat"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
