"""Other libraries' signatures over our kernels: torchcrf, allennlp, ufal, stanza and supar."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Loads on first use the parts that need PyTorch."""
    if name not in ("allennlp", "stanza", "supar", "torchcrf", "ufal"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
