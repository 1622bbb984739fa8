"""Training speed beside sentence-transformers' trainer: MiniLM, the same pairs, both sides, batches of 64.

    ISOGLOSS_DATA=<folder> python benchmarks/training.py     real models and pairs
    python benchmarks/training.py --random                   random ones of the same shape, with no download

Every contender runs in a process of its own, has the teacher's vectors ready, and is timed past its first steps.
"""

import argparse
import os
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import shapes
from shapes import BATCH

import isogloss
from isogloss.corpora.sources import training_data
from isogloss.corpora.writers.tsv import tsv_line
from isogloss.tables import table

WARM_STEPS = 3


def isogloss_rate(student: str, teacher: str, pairs: list) -> dict[str, float]:
    import pytorch_lightning as pl

    steps, began, ended, work = WARM_STEPS + len(pairs) // BATCH, [], [], []

    class StepTimes(pl.Callback):
        def on_train_start(self, trainer, module):
            work.append(3 * shapes.operations(module.student, [side for pair in pairs for side in pair]))

        def on_train_batch_start(self, *_):
            began.append(time.perf_counter())

        def on_train_batch_end(self, trainer, *_):
            ended.append(shapes.now() if trainer.global_step in (WARM_STEPS, steps) else time.perf_counter())

    with TemporaryDirectory() as name:
        os.environ |= {"ISOGLOSS_CACHE": f"{name}/cache", "ISOGLOSS_DATA": name}
        path = Path(name, "pairs.eng-swh.tsv")
        path.write_text("".join(map(tsv_line, pairs)), encoding="utf-8")
        # Less whatever would give us other work than the peer's, which does not stop to validate after an epoch.
        recipe = {"english_share": 1, "held_out": 0, "head_pairs": 0, "lexicon": False, "logger": "csv"}
        recipe |= {"student": "minilm", "student.name": student, "trainer.val_check_interval": steps}
        recipe |= {"trainer.max_steps": steps, "languages": ["eng", "swh"], "columns": [1, 2]}
        isogloss.train(data=path, teacher=teacher, out=Path(name, "run"), callbacks=[StepTimes()], **recipe)
    seconds = ended[-1] - ended[WARM_STEPS - 1]
    waiting = 1 - (sum(ended[WARM_STEPS:]) - sum(began[WARM_STEPS:])) / seconds
    return {"rate": len(pairs) / seconds, "speed": work[0] / seconds / 1e9, "waiting": 100 * waiting}


def peer_rate(student: str, teacher: str, pairs: list, attention: str | None) -> dict[str, float]:
    from peers.trainer import train

    times, warm = [], WARM_STEPS if attention else 1
    train(student, teacher, pairs, attention=attention, after_step=lambda: times.append(shapes.now()), warm_steps=warm)
    return {"rate": len(pairs) / (times[-1] - times[warm - 1])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", action="store_true", help="random models and sentences")
    parser.add_argument("--steps", type=int, default=16, help="batches of pairs")
    parser.add_argument("--documented-steps", type=int, default=3, help="for the untuned peer, which is slow on a CPU")
    parser.add_argument("--attention", nargs="*", default=["eager", "sdpa"], help="the tuned peer's kernels")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    count, results = options.steps * BATCH, {}
    with TemporaryDirectory() as folder:
        if options.random:
            models = [shapes.random_model(model, Path(folder)) for model in ("minilm", "teacher")]
            sides = shapes.random_sentences(count, seed=0), shapes.random_sentences(count, seed=1, median=13)
            pairs = list(zip(*sides, strict=True))
        else:
            models = [shapes.NAMES["minilm"], shapes.NAMES["teacher"]]
            pairs = random.Random(0).sample([pair for corpus in training_data().corpora for pair in corpus], count)
        contenders = {"isogloss": (isogloss_rate, [pairs], {})}
        contenders |= {
            f"peer tuned, {name}": (peer_rate, [pairs, name], shapes.ALLOCATOR) for name in options.attention
        }
        contenders["peer as documented"] = (peer_rate, [pairs[: options.documented_steps * BATCH], None], {})
        for _ in range(options.runs):
            for label, (function, arguments, variables) in contenders.items():
                found, memory = shapes.apart(function, *models, *arguments, **variables)
                results.setdefault(label, []).append(found | {"memory": memory})
    ours, rows = results["isogloss"], []
    for label, runs in results.items():
        ratios = [mine["rate"] / run["rate"] for mine, run in zip(ours, runs, strict=True)]
        rates = shapes.spread([run["rate"] for run in runs])
        rows.append([label, rates, shapes.spread(ratios), max(run["memory"] for run in runs)])
    speed, waiting = (median(run[key] for run in ours) for key in ("speed", "waiting"))
    print(f"On {shapes.hardware()}. {shapes.peak()}")
    print(f"isogloss's products run at {speed:,.0f} GFLOP/s, and {waiting:.1f}% of its time lies between steps.")
    print(table(["trainer", "pairs a second", "isogloss is x as fast", "peak GB"], rows))


if __name__ == "__main__":
    main()
