"""A constrained CRF on a pretrained token classifier.

    python examples/transformers_ner.py TRAIN TEST [--encoder NAME] [--epochs N]

The files hold one word and its BIO tag a line, with a blank line after each sentence, as WNUT-17
does. They may be gzipped. This needs `torch` and `transformers`.
"""

import argparse
import gzip
import itertools
import random

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from arcwise import nn, schemes

Sentence = tuple[list[str], list[str]]


def read(path: str) -> list[Sentence]:
    sentences = []
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as lines:
        for has_words, group in itertools.groupby(map(str.split, lines), bool):
            if has_words:
                rows = list(group)
                # A span that opens with I- would break the constraints, so it is rewritten.
                spans = schemes.to_spans([row[-1] for row in rows], "BIO")
                sentences.append(
                    ([row[0] for row in rows], schemes.to_tags(spans, len(rows), "BIO"))
                )
    if not sentences:
        raise SystemExit(f"{path} holds no sentences")
    return sentences


class Tagger(torch.nn.Module):
    def __init__(self, encoder: str, labels: list[str]) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
        self.classifier = AutoModelForTokenClassification.from_pretrained(
            encoder, num_labels=len(labels)
        )
        self.crf = nn.CRF(len(labels), schemes.constraints(labels, "BIO"))

    def forward(self, batch: list[Sentence]) -> tuple[torch.Tensor, torch.Tensor]:
        """The emissions, and a mask that is true at each word's first piece."""
        split, unknown = self.tokenizer.tokenize, self.tokenizer.unk_token
        words = [[word if split(word) else unknown for word in sentence] for sentence, _ in batch]
        pieces = self.tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        mask = [
            [word not in (None, before) for before, word in itertools.pairwise([None, *owners])]
            for owners in map(pieces.word_ids, range(len(batch)))
        ]
        return self.classifier(**pieces).logits, torch.tensor(mask)


def batches(sentences: list[Sentence], size: int = 16) -> list[list[Sentence]]:
    ordered = sorted(sentences, key=lambda sentence: len(" ".join(sentence[0])))
    return [ordered[first : first + size] for first in range(0, len(ordered), size)]


def train(tagger: Tagger, labels: list[str], sentences: list[Sentence], epochs: int) -> None:
    groups = [
        {"params": tagger.classifier.parameters()},
        {"params": tagger.crf.parameters(), "lr": 5e-3},
    ]
    optimiser, work = torch.optim.AdamW(groups, lr=5e-5, fused=True), batches(sentences)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(work))
    tagger.train()
    for epoch in range(1, epochs + 1):
        random.shuffle(work)
        total = 0.0
        for batch in work:
            emissions, mask = tagger(batch)
            tags = torch.full(mask.shape, -100)
            tags[mask] = torch.tensor([labels.index(tag) for _, gold in batch for tag in gold])
            loss = tagger.crf(emissions, tags)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(work):.3f}", flush=True)


@torch.inference_mode()
def evaluate(tagger: Tagger, labels: list[str], sentences: list[Sentence]) -> None:
    tagger.eval()
    right = found = wanted = 0
    for batch in batches(sentences):
        for row, (_, gold) in zip(tagger.crf.decode(*tagger(batch)).tags, batch, strict=True):
            spans = schemes.to_spans([labels[tag] for tag in row[row >= 0]], "BIO")
            gold_spans = schemes.to_spans(gold, "BIO")
            right += len(set(spans) & set(gold_spans))
            found, wanted = found + len(spans), wanted + len(gold_spans)
    f1 = 2 * right / max(found + wanted, 1)
    print(f"{right} spans right, {found} found, {wanted} gold: F1 {f1:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train and test a transformer with a CRF on top.")
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--encoder", default="distilbert/distilbert-base-uncased")
    parser.add_argument("--epochs", type=int, default=2)
    arguments = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    training, testing = read(arguments.train), read(arguments.test)
    names = sorted({tag for _, tags in training for tag in tags})
    model = Tagger(arguments.encoder, names)
    train(model, names, training, arguments.epochs)
    evaluate(model, names, testing)
