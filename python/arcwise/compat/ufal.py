"""A drop-in for ufal.chu_liu_edmonds: `from arcwise.compat.ufal import chu_liu_edmonds`."""

import numpy as np
import numpy.typing as npt

from arcwise import tree


def chu_liu_edmonds(score_matrix: npt.ArrayLike) -> tuple[list[int], float]:
    """The best tree, with any number of roots, and its score. `heads[0]` is -1.

    `score_matrix` is [dependent, head], and NaN means no arc.
    """
    scores = np.fmax(score_matrix, -np.inf)
    if scores.ndim != 2 or scores.shape[0] != scores.shape[1]:
        raise ValueError(f"score_matrix has shape {scores.shape}; expected a square matrix")
    heads, total = tree.mst(scores[None], single_root=False, check=False)
    if np.isnan(total[0]):
        raise ValueError("score_matrix holds +inf, or its NaN and -inf leave no tree")
    return heads[0].tolist(), total.item()
