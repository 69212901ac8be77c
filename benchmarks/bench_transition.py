import workloads
from baselines import python_oracle, python_replay

from arcwise import transition


def test_oracle_and_replay(race):
    trees = workloads.treebank("en_ewt/train")
    batches = workloads.tree_batches(trees)

    # A tree that the system cannot build has no actions, and is replayed as an empty sentence.
    runs = [transition.oracle(*batch) for batch in batches]
    built = [n * (run[:, 0] >= 0) for run, (_, _, n) in zip(runs, batches, strict=True)]
    assert [row[row >= 0].tolist() for run in runs for row in run] == [
        python_oracle(*tree) or [] for tree in trees
    ]

    def ours():
        for batch, lengths in zip(batches, built, strict=True):
            transition.replay(transition.oracle(*batch), lengths)

    def plain_python():
        for heads, labels in trees:
            if actions := python_oracle(heads, labels):
                python_replay(actions, len(heads) - 1)

    race("transition.oracle + replay", "EWT train", ours, {"plain Python": plain_python})
