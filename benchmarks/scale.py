"""Peak memory and the time to the first step as the corpus grows, with a tiny teacher and student.

python -m benchmarks.scale [pairs...]
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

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


def train(out: Path, *arguments: str) -> tuple[float, float]:
    """Seconds from starting the command until its first step is logged, and its peak memory in GB."""
    command = [sys.executable, Path(__file__).parents[1] / "train.py", *arguments, f"out={out}"]
    started, first_step = time.perf_counter(), None
    with subprocess.Popen([*command, "trainer.log_every_n_steps=1"], stdout=subprocess.DEVNULL) as process:
        while first_step is None and process.poll() is None:
            time.sleep(0.1)
            lines = (out / "metrics.csv").read_text().splitlines() if (out / "metrics.csv").exists() else []
            if any(row["loss"] for row in csv.DictReader(lines)):
                first_step = time.perf_counter() - started
    return first_step, json.loads((out / "summary.json").read_text())["peak_memory_gb"]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= {"ISOGLOSS_CACHE": str(folder / "cache"), "ISOGLOSS_DATA": str(tiny.write_data(folder / "data"))}
        models = (
            f"teacher.name={tiny.build_model(folder)}",
            f"student.name={tiny.build_transformer(folder / 'student')}",
        )
        for count in map(int, sys.argv[1:] or (500_000, 5_000_000)):
            write_corpus(corpus := folder / "made.eng-swh.tsv", count)
            for run in ("first", "second"):
                arguments = *models, f"data.path={corpus}", "trainer.max_steps=500"
                rows.append([count, run, *train(folder / f"{count}-{run}", *arguments)])
    print(table(["pairs", "run", "seconds to the first step", "peak GB"], rows))


if __name__ == "__main__":
    main()
