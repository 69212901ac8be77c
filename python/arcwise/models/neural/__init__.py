"""What the PyTorch models share. Their modules import this before anything of PyTorch's."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "the neural models need PyTorch: pip install 'arcwise[torch]'", name="torch"
    ) from error
