"""Translation retrieval: how often a sentence's nearest neighbour on the other side is its translation."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from isogloss import tables
from isogloss.corpora.pairs import PairSet
from isogloss.evaluation.analysis import ErrorAnalysis
from isogloss.evaluation.benchmark import Benchmark, Model, Scores
from isogloss.evaluation.nearest import Embedded, EmbeddingCache, accuracy, nearest
from isogloss.progress import progress

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

logger = logging.getLogger(__name__)

DIRECTIONS = ("en_to_xx", "xx_to_en")
"""From the source (the pivot, whichever language that is) to the target, and back."""

type PairSets = Mapping[str, PairSet]
type Metric = Callable[[Embedded, Embedded], dict[str, float]]


def score_sets(
    encoder: "Encoder",
    sets: PairSets,
    *,
    exact: bool = True,
    teacher: "Encoder | None" = None,
    analysis: ErrorAnalysis | None = None,
    metric: Metric | None = None,
) -> Scores:
    """Each set's accuracies and any further `metric`, and under "mean" the mean accuracy of the sets.

    With `exact`, near ties are broken in float32. With a `teacher`, its vectors of the sources are searched too.
    """
    cache = EmbeddingCache(encoder, exact=exact)
    teachers = EmbeddingCache(teacher, exact=exact) if teacher else None
    # All at once, as sets share sources, and a large call makes fuller batches.
    cache.add((text for pairs in sets.values() for text in pairs.source + pairs.target), show_progress=None)
    if teachers:
        teachers.add((text for pairs in sets.values() for text in pairs.source), show_progress=None)
    results: Scores = {}
    for name, pairs in progress("scoring", total=len(sets), unit="sets", iterable=sets.items()):
        source, target = Embedded(pairs.source, cache), Embedded(pairs.target, cache)
        found_targets, found_sources = nearest(source, target)
        both = accuracy(source, target, found_targets), accuracy(target, source, found_sources)
        results[name] = {**dict(zip(DIRECTIONS, both, strict=True)), "accuracy": sum(both) / 2, "pairs": len(pairs)}
        if metric:
            results[name] |= metric(source, target)
        if analysis:
            analysis.add(name, source, target, found_sources)
        if teachers:
            index, queries = Embedded(pairs.source, teachers), Embedded(pairs.target, cache)
            results[name]["xx_to_teacher"] = accuracy(queries, index, nearest(index, queries)[1])
    return results | {"mean": float(np.mean([scores["accuracy"] for scores in results.values()]))}


def analyse_errors(encoder: "Encoder", sets: PairSets) -> ErrorAnalysis:
    """For a report. Training calls it on the final model, so that no checkpoint holds test sentences."""
    analysis = ErrorAnalysis()
    if sets:
        score_sets(encoder, sets, exact=False, analysis=analysis)
    return analysis


def side_names(sets: Iterable[PairSet], name: Callable[[str], str] = str) -> tuple[str, str]:
    """What to call the sources and the targets of some sets, with `name` for a language that all of them share.

    >>> side_names([PairSet([], [], ("fra", "wol")), PairSet([], [], ("fra", "ewe"))]), side_names([PairSet([], [])])
    (('fra', 'xx'), ('source', 'target'))
    """
    sets = list(sets)
    sources, targets = ({pairs.languages[side] for pairs in sets} for side in (0, 1))
    source, target = (codes.pop() if len(codes) == 1 else None for codes in (sources, targets))
    return name(source) if source else "source", name(target) if target else "xx" if source else "target"


def direction_names(sets: Iterable[PairSet], name: Callable[[str], str] = str) -> tuple[str, str]:
    """What to call `DIRECTIONS`, such as "fra to wol" and "wol to fra"."""
    source, target = side_names(sets, name)
    return f"{source} to {target}", f"{target} to {source}"


def warn_near_chance(results: Scores) -> None:
    """Chance is one right answer, whatever the size of the set."""
    names = [
        name
        for name, scores in results.items()
        if name != "mean"
        and scores["pairs"] >= 5
        and scores["accuracy"] * scores["pairs"] / 100 <= min(4, 0.3 * scores["pairs"])
    ]
    if names:
        logger.warning(
            f"accuracy on {', '.join(names)} is near chance: either the two sides are out of line (was one sorted, "
            "shuffled or shifted?) or the model does not know the language"
        )


class RetrievalBenchmark(Benchmark[PairSets]):
    """A benchmark of pairs. A subclass only has to load them."""

    title: ClassVar[str] = ""
    uses_teacher: ClassVar[bool] = True

    def score(self, sets: PairSets, model: Model) -> Scores:
        scores = score_sets(model.encoder, sets, exact=model.exact, teacher=model.teacher, analysis=model.analysis)
        warn_near_chance(scores)
        return scores

    def headline(self, scores: Scores) -> dict[str, float]:
        return {}  # the report gives retrieval a table of its own

    def table(self, sets: PairSets, scores: Scores) -> str:
        forward, backward = direction_names(sets.values())
        headers = {"en_to_xx": forward, "xx_to_en": backward, "accuracy": "accuracy", "xsim": "xsim"}
        headers["xx_to_teacher"] = f"{side_names(sets.values())[1]} to teacher"
        keys = [key for key in headers if all(key in scores[name] for name in sets)]
        rows = [[name, len(pairs), *(scores[name][key] for key in keys)] for name, pairs in sets.items()]
        if len(sets) > 1:
            rows.append(["mean", "", *(float(np.mean([scores[name][key] for name in sets])) for key in keys)])
        return tables.table([self.title or type(self).__name__, "pairs", *(headers[key] for key in keys)], rows)
