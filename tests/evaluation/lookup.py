import numpy as np


class Lookup:
    """An encoder that looks its vectors up."""

    device = "cpu"

    def __init__(self, vectors, exact=None):
        self.vectors, self.exact, self.seen = vectors, exact or self, []

    def encode(self, texts, **_):
        self.seen += texts
        rows = np.array([self.vectors[text] for text in texts], np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)
