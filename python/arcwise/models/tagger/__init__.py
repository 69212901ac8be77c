"""A linear-chain CRF tagger over templates or feature dicts."""

from arcwise.models.tagger.folds import jackknife
from arcwise.models.tagger.model import Tagger
from arcwise.models.tagger.parameters import Feature, Sparsity
from arcwise.models.tagger.trained import Tagging

__all__ = ["Feature", "Sparsity", "Tagger", "Tagging", "jackknife"]
