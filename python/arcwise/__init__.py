"""Fast, exact kernels for structured prediction in language processing."""

from arcwise import biaffine, crf, transition, tree
from arcwise._core import VERSION as __version__
from arcwise._runtime import build_info, get_num_threads, set_num_threads

__all__ = [
    "__version__",
    "biaffine",
    "build_info",
    "crf",
    "get_num_threads",
    "set_num_threads",
    "transition",
    "tree",
]
