"""The word aligner: Mask-Align (Chen, Sun and Liu, 2021)."""

import arcwise.models.neural  # noqa: F401  Says what to install if PyTorch is missing.
from arcwise.models.aligner.inference import Alignment
from arcwise.models.aligner.model import Aligner

__all__ = ["Aligner", "Alignment"]
