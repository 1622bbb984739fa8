"""An encoder for which the right pairs are known: a sentence means the number in it."""

import re

import numpy as np

from isogloss.corpora.sentence_file import read_sentences
from isogloss.distributed import ALONE
from isogloss.embeddings.sharded import ShardedOutput


class NumberEncoder:
    name, fingerprint, arithmetic, device, width = "numbers", "0", "float32", "cpu", 48
    stored_call_state = None

    def __init__(self):
        self.seen = []

    def encode(self, sentences):
        self.seen += sentences
        meanings = [self._draw(int(number[0]) if (number := re.search(r"\d+", text)) else 0) for text in sentences]
        vectors = np.array(meanings) + 0.2 * np.array([self._draw([1, *text.encode()]) for text in sentences])
        return (vectors / np.linalg.norm(vectors, axis=1)[:, None]).astype(np.float32)

    def _draw(self, seed):
        return np.random.default_rng(seed).standard_normal(self.width)


def embed(encoder, path, out, *, dtype="float32", rank=ALONE, overwrite=False):
    output = ShardedOutput(out, read_sentences(path), model=encoder.name, overwrite=overwrite, rank=rank)
    with output.claimed():
        return output.write(encoder, dtype)


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path
