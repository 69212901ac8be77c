"""Other libraries' signatures over ours: torchcrf, allennlp, ufal, stanza, supar and CRFsuite's."""

import importlib
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Loads each part on first use, as most need PyTorch."""
    if name not in ("allennlp", "sklearn_crfsuite", "stanza", "supar", "torchcrf", "ufal"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
