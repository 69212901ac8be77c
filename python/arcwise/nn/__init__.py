"""PyTorch modules on the kernels."""

try:
    from arcwise.nn.biaffine import Biaffine
    from arcwise.nn.crf import CRF
    from arcwise.nn.tree_crf import TreeCRF
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "arcwise.nn needs PyTorch: pip install 'arcwise[torch]'", name="torch"
    ) from error

__all__ = ["CRF", "Biaffine", "TreeCRF"]
