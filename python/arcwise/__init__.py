"""Fast, exact kernels for structured prediction in language processing."""

import importlib
from types import ModuleType

from arcwise import biaffine, crf, schemes, transition, tree
from arcwise._core import VERSION as __version__
from arcwise._runtime import build_info, get_num_threads, set_num_threads

__all__ = [
    "__version__",
    "biaffine",
    "build_info",
    "crf",
    "get_num_threads",
    "schemes",
    "set_num_threads",
    "transition",
    "tree",
]


def __getattr__(name: str) -> ModuleType:
    """Loads on first use the parts that need PyTorch."""
    if name not in ("nn", "compat"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
