"""The pointer-generator summarizer (See, Liu and Manning, 2017)."""

import arcwise.models.neural  # noqa: F401  Says what to install if PyTorch is missing.
from arcwise.models.summarizer.model import Summarizer, Summary

__all__ = ["Summarizer", "Summary"]
