"""A student's retrieval accuracy on a run's validation and test sets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from isogloss.corpora.languages import language_name
from isogloss.corpora.pairs import PairSet
from isogloss.evaluation.analysis import ErrorAnalysis
from isogloss.evaluation.retrieval import DIRECTIONS, direction_names, score_sets
from isogloss.nested import flatten
from isogloss.tables import table
from isogloss.training.schedule import Scores

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

HELD_OUT = "held_out"
MONITOR = f"{HELD_OUT}/mean"

type Benchmarks = Mapping[str, Mapping[str, PairSet]]
"""Sets by benchmark and language. The last benchmark is the one whose misses the report shows."""


def metric_names(benchmarks: Benchmarks) -> list[str]:
    names = []
    for benchmark, sets in benchmarks.items():
        names += [f"{benchmark}/{name}/{way}" for name in sets for way in (*DIRECTIONS, "accuracy")]
        names += [f"{benchmark}/mean"]
    return names


def rounded(value: float) -> float:
    """To the digits that survive logging in float32."""
    return float(f"{value:.6g}")


def score(encoder: "Encoder", benchmarks: Benchmarks) -> tuple[Scores, ErrorAnalysis]:
    analysis, shown = ErrorAnalysis(), list(benchmarks)[-1:]
    results = {
        name: score_sets(encoder, sets, exact=False, analysis=analysis if name in shown else None)
        for name, sets in benchmarks.items()
    }
    scores = flatten(results, "/")
    return {name: rounded(scores[name]) for name in metric_names(benchmarks)}, analysis


def scores_table(benchmarks: Benchmarks, scores: Scores) -> str:
    def both_ways(prefix: str) -> str:
        return " / ".join(f"{scores[key]:.2f}" for way in DIRECTIONS if (key := f"{prefix}/{way}") in scores)

    names = list(dict.fromkeys(name for sets in benchmarks.values() for name in sets))
    rows = [[each, *(both_ways(f"{each}/{name}") for name in names), scores[f"{each}/mean"]] for each in benchmarks]
    directions = direction_names((pairs for sets in benchmarks.values() for pairs in sets.values()), language_name)
    return f"{' / '.join(directions)}:\n{table(['', *names, 'mean'], rows)}"


def before_and_after(before: Scores, after: Scores) -> list[list[str | float]]:
    """A header, and a row for each set and each benchmark's mean."""
    names = [name for name in before if name.endswith(("/accuracy", "/mean")) and name in after]
    rows: list[list[str | float]] = [[name.removesuffix("/accuracy"), before[name], after[name]] for name in names]
    return [["accuracy", "before", "after"], *rows]
