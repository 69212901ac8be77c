"""Scores with intervals, and paired tests between systems."""

from arcwise.metrics.dependencies import attachment_scores, treebank_scores
from arcwise.metrics.evaluation import Breakdown, Category, Confusion, Evaluation
from arcwise.metrics.score import (
    Interval,
    Score,
    Summary,
    intervals,
    proportion,
    wald_interval,
    wilson_interval,
)
from arcwise.metrics.significance import Comparison, compare, compare_all, holm
from arcwise.metrics.tags import marks_spans, span_scores, tag_scores

__all__ = [
    "Breakdown",
    "Category",
    "Comparison",
    "Confusion",
    "Evaluation",
    "Interval",
    "Score",
    "Summary",
    "attachment_scores",
    "compare",
    "compare_all",
    "holm",
    "intervals",
    "marks_spans",
    "proportion",
    "span_scores",
    "tag_scores",
    "treebank_scores",
    "wald_interval",
    "wilson_interval",
]
