"""Peak memory and the time to the first step as the corpus grows, with a tiny teacher and student.

python -m benchmarks.scale [pairs...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import isogloss
from benchmarks.shapes import apart
from isogloss.tables import table
from tests import tiny


def write_corpus(path: Path, count: int) -> None:
    rng, english = np.random.default_rng(0), np.array(tiny.ENGLISH, object)
    other = np.array([tiny.translate(word, "swh") for word in english], object)
    with path.open("w") as file:
        for start in range(0, count, 100_000):
            words = rng.integers(len(english), size=(min(100_000, count - start), 10))
            rows = zip(english[words].tolist(), other[words].tolist(), strict=True)
            file.writelines(f"{' '.join(a)}\t{' '.join(b)}\n" for a, b in rows)


def train(started: float, keys: dict) -> tuple[float, float]:
    """Seconds from `started` until the first step has ended, and the process's peak memory in GB."""
    import pytorch_lightning as pl

    ends = []

    class FirstStep(pl.Callback):
        def on_train_batch_end(self, *_):
            ends.append(time.time())

    result = isogloss.train(**keys, logger="csv", trainer={"max_steps": 500}, callbacks=[FirstStep()])
    return ends[0] - started, result.summary["peak_memory_gb"]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"ISOGLOSS_CACHE": str(folder / "cache"), "ISOGLOSS_DATA": str(tiny.write_data(folder / "data"))}
        models = {"teacher": tiny.build_model(folder), "student": tiny.build_transformer(folder / "student")}
        for count in map(int, sys.argv[1:] or (500_000, 5_000_000)):
            write_corpus(corpus := folder / "made.eng-swh.tsv", count)
            for run in ("first", "second"):
                keys = models | {"data": corpus, "out": folder / f"{count}-{run}"}
                rows.append([count, run, *apart(train, time.time(), keys)[0]])
    print(table(["pairs", "run", "seconds to the first step", "peak GB"], rows))


if __name__ == "__main__":
    main()
