"""A student's retrieval accuracy on a run's validation and test sets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from isogloss.corpora.languages import language_name
from isogloss.corpora.pairs import PairSet
from isogloss.evaluation.analysis import ErrorAnalysis
from isogloss.evaluation.retrieval import DIRECTIONS, direction_names, score_sets
from isogloss.nested import flatten
from isogloss.tables import table
from isogloss.training.assessment import trial_scores
from isogloss.training.schedule import Scores

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder
    from isogloss.training.residual.fitting import ResidualFit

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


def score_among_distractors(
    encoder: "Encoder", benchmarks: Benchmarks, residual: "ResidualFit", *, is_untrained: bool
) -> tuple[Scores, ErrorAnalysis]:
    """`score`, for a student with an n-gram residual. Unless it `is_untrained`, that is weighed and added first."""
    from isogloss.encoders.residual import with_residual

    tests = {name: sets for name, sets in benchmarks.items() if name != HELD_OUT}
    if is_untrained:
        held_out = {code: trial_scores(encoder, trial) for code, trial in residual.trials.items()}
        scores, analysis = score(encoder, tests)
    else:
        held_out = residual.tune(encoder)
        # With no test set, the report shows the validation pairs' misses.
        scores, analysis = score(with_residual(encoder, residual.residual(validated=not tests)), tests or benchmarks)
    if held_out:
        held_out_mean = sum(own["accuracy"] for own in held_out.values()) / len(held_out)
        ours = flatten({HELD_OUT: held_out | {"mean": held_out_mean}}, "/")
        scores = {name: rounded(value) for name, value in ours.items()} | {
            k: v for k, v in scores.items() if k not in ours
        }
    return scores, analysis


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
