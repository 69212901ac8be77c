"""All four kernels on one sentence.

python examples/quickstart.py            the embedded example
python examples/quickstart.py FOLDER     also decodes the model scores in FOLDER
"""

import argparse
import time
from pathlib import Path

import numpy as np

from arcwise import biaffine, crf, transition, tree

WORDS = ["the", "old", "man", "the", "boats"]
TAGS = ["DET", "ADJ", "NOUN", "VERB"]
LABELS = ["root", "det", "nsubj", "obj"]

# Word by word, "old" looks like an adjective and "man" like a noun. The transitions know better.
EMISSIONS = [[5, 0, 0, 0], [0, 3, 2, 0], [0, 0, 3, 2], [5, 0, 0, 0], [0, 0, 4, 1]]
TRANSITIONS = [[-4, 1, 1, -np.inf], [-4, 0, 1, -2], [-3, -1, 0, 1], [1, 0, 0, -2]]


def tag() -> list[str]:
    tags = crf.viterbi([EMISSIONS], TRANSITIONS).tags[0]
    marginals = crf.marginals([EMISSIONS], TRANSITIONS)[0]
    print(
        "Tags:",
        *(f"{w}/{TAGS[t]} ({p[t]:.2f})" for w, t, p in zip(WORDS, tags, marginals, strict=True)),
    )
    return [TAGS[number] for number in tags]


def parse(tags: list[str]) -> None:
    # A toy encoder: each position's vector is its tag, one-hot, and then its place.
    kinds = ["ROOT", *TAGS]
    one_hot = np.eye(len(kinds))[[kinds.index(kind) for kind in ["ROOT", *tags]]]
    vectors = np.hstack([one_hot, np.eye(len(one_hot))])[None]
    place = len(kinds) + np.arange(len(one_hot))

    weight = np.zeros((len(LABELS), vectors.shape[2], vectors.shape[2]))
    pairs = [("VERB", "ROOT"), ("DET", "NOUN"), ("NOUN", "VERB"), ("NOUN", "VERB")]
    for label, (dependent, head) in enumerate(pairs):
        weight[label, kinds.index(dependent), kinds.index(head)] = 5
    offsets = place[:, None] - place
    weight[:, place[:, None], place] = -0.1 * abs(offsets)
    for label, side in ("det", -1), ("nsubj", -1), ("obj", 1):
        weight[LABELS.index(label), place[:, None], place] += 0.2 * (np.sign(offsets) == side)

    heads = tree.mst(biaffine.arc_scores(vectors, vectors, weight.max(0))).heads
    labels = biaffine.label_scores(vectors, vectors, weight, heads).argmax(2)
    print("Tree:")
    for word, head, label in zip(WORDS, heads[0, 1:], labels[0, 1:], strict=True):
        print(f"  {word:6}<-{LABELS[label]:-<6} {['ROOT', *WORDS][head]}")

    actions = transition.oracle(heads, labels)
    names = ["shift", "", *(f"{side}-{label}" for label in LABELS for side in ("left", "right"))]
    print("Arc-standard:", *(names[action] for action in actions[0]))
    rebuilt = transition.replay(actions, [len(WORDS)]).heads
    print("Replayed heads:", rebuilt[0, 1:].tolist())


def first(counts: np.ndarray) -> np.ndarray:
    return np.arange(counts.max()) < counts[:, None]


def pad(flat: np.ndarray, live: np.ndarray) -> np.ndarray:
    padded = np.zeros(live.shape + flat.shape[1:], flat.dtype)
    padded[live] = flat
    return padded


def report(name: str, predicted: np.ndarray, gold: np.ndarray, seconds: float) -> None:
    right, words = (predicted == gold).sum(), len(gold)
    print(f"{name}: {right} of {words} right ({right / words:.2%}), {words / seconds:,.0f} words/s")


def decode_scores(folder: Path) -> None:
    for name in "upos", "xpos":
        data = dict(np.load(folder / f"{name}.npz"))
        live = first(data["lengths"])
        emissions = pad(data["emissions"], live)
        shared = {key: data[key] for key in ("transitions", "start", "end", "lengths")}
        began = time.perf_counter()
        tags = crf.viterbi(emissions, **shared).tags
        seconds = time.perf_counter() - began
        report(name, tags[live], data["tags"], seconds)

    data = dict(np.load(folder / "arcs.npz"))
    live = first(data["lengths"] + 1)
    scores = pad(data["scores"], live[:, :, None] & live[:, None, :])
    began = time.perf_counter()
    heads = tree.mst(scores, lengths=data["lengths"]).heads
    seconds = time.perf_counter() - began
    report("heads", heads[heads >= 0], data["heads"], seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="All four arcwise kernels on one sentence.")
    parser.add_argument("scores", nargs="?", type=Path, help="a folder of model scores to decode")
    folder = parser.parse_args().scores
    for name in "upos.npz", "xpos.npz", "arcs.npz":
        if folder and not (folder / name).is_file():
            parser.error(f"{folder} has no {name}")
    parse(tag())
    if folder:
        decode_scores(folder)
