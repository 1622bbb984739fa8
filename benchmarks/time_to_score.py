"""MiniLM's time to a Tatoeba mean of 60, and how far sentence-transformers' trainer gets in ten times as long.

    ISOGLOSS_DATA=<folder> python benchmarks/time_to_score.py

Ours is the whole command with an empty cache. The peer has its documented recipe, tuned for speed, on pairs drawn
equally from each language. Only its steps are timed: not loading, the teacher's vectors or scoring.
"""

import argparse
import random
import time
from statistics import median

import shapes
from commands import trained

from isogloss.corpora.sources import training_data
from isogloss.evaluation import tatoeba
from isogloss.pipelines.train import TrainSettings
from isogloss.tables import table


def peer_score(budget: float, count: int) -> tuple[float, float]:
    """Its seconds and its score, after `count` pairs or once `budget` has passed."""
    from peers.trainer import train

    from isogloss.encoders.encoder import Encoder
    from isogloss.evaluation.retrieval import score_sets

    data, rng, times = training_data(), random.Random(0), []
    pairs = []
    for language in data.languages:
        own = [pair for corpus in data.corpora if corpus.language == language for pair in corpus]
        pairs += rng.sample(own, min(len(own), count // len(data.languages)))

    def is_over() -> bool:
        times.append(time.perf_counter())
        return times[-1] - times[0] > budget

    recipe = TrainSettings.from_keys(student="minilm")
    model = train(recipe.student.name, recipe.teacher.candidates[0][0], pairs, attention="eager", after_step=is_over)
    scores = score_sets(Encoder(model, name="peer", precision="float"), tatoeba.find(data.languages)[0], exact=False)
    return times[-1] - times[0], scores["mean"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=10, help="of our run")
    parser.add_argument("--peer-rate", type=float, default=48, help="pairs a second, which sizes the peer's schedule")
    parser.add_argument("--runs", type=int, default=3, help="of ours; the peer runs once")
    options = parser.parse_args()
    keys = "student=minilm", f"trainer.max_steps={options.steps}"
    times, scores = zip(*(trained(*keys, f"seed={seed}") for seed in range(options.runs)), strict=True)
    budget = 10 * median(times)
    found, _ = shapes.apart(peer_score, budget, int(budget * options.peer_rate), **shapes.ALLOCATOR)
    rows = [["isogloss", shapes.spread(times), shapes.spread(scores)], ["peer", *(f"{each:.1f}" for each in found)]]
    print(table(["trainer", "seconds", "Tatoeba mean"], rows))


if __name__ == "__main__":
    main()
