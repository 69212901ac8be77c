"""The neural dependency parsers, each with its network."""

import arcwise.models.neural  # noqa: F401  Says how to install PyTorch, if it is missing.
