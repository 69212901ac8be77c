import numpy as np
import pytest
import workloads
from arcwise import tree
from ufal.chu_liu_edmonds import chu_liu_edmonds


@pytest.mark.parametrize("name", ["real", "dense-25", "dense-100", "dense-500", "single"])
def test_mst(race, name):
    """The peer solves the easier problem: it allows several roots."""
    batches = workloads.graphs(name)
    matrices = [
        scores[: n + 1, : n + 1].astype(np.float64)
        for batch in batches
        for scores, n in zip(batch["scores"], batch["lengths"], strict=True)
    ]
    np.testing.assert_allclose(
        np.concatenate([tree.mst(**batch, single_root=False).scores for batch in batches]),
        [chu_liu_edmonds(matrix)[1] for matrix in matrices],
        rtol=1e-6,
    )

    def ours():
        for batch in batches:
            tree.mst(**batch)

    def ufal():
        for matrix in matrices:
            chu_liu_edmonds(matrix)

    race("tree.mst", name, ours, {"ufal.chu_liu_edmonds": ufal})
