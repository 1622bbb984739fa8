"""Translation retrieval: how often a sentence's nearest neighbour on the other side is its translation."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.corpora.pairs import PairSet
from isogloss.evaluation.calls import Memo, Side, retrieve
from isogloss.progress import progress
from isogloss.tables import table

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder
    from isogloss.evaluation.findings import Findings

_COLUMNS = {"pairs": "pairs", "en_to_xx": "en to xx", "xx_to_en": "xx to en", "accuracy": "accuracy"}


def _accuracy(found: np.ndarray, keys: Side) -> float:
    return 100 * float((found == keys.rows).mean())


def score_sets(
    encoder: "Encoder",
    sets: Mapping[str, PairSet],
    *,
    exact: bool = True,
    teacher: "Encoder | None" = None,
    findings: "Findings | None" = None,
) -> dict[str, Any]:
    """Each set's accuracies, with a `teacher` also from xx into its English, and under "mean" the mean over sets.

    With `exact`, close calls are settled in float32.
    """
    memo, teachers = Memo(encoder, exact=exact), Memo(teacher, exact=exact) if teacher else None
    # All at once, as sets share English sentences, and a large call makes fuller batches.
    memo.learn((text for pairs in sets.values() for text in pairs.source + pairs.target), show_progress=True)
    if teachers:
        teachers.learn((text for pairs in sets.values() for text in pairs.source), show_progress=True)
    results: dict[str, Any] = {}
    for name, pairs in progress("scoring", total=len(sets), unit="sets", iterable=sets.items()):
        english, other = Side(pairs.source, memo), Side(pairs.target, memo)
        ahead, back = retrieve(english, other)
        forward, backward = _accuracy(ahead, other), _accuracy(back, english)
        scores = {"en_to_xx": forward, "xx_to_en": backward, "accuracy": (forward + backward) / 2}
        results[name] = scores | {"pairs": len(other.rows)}
        if findings:
            first_pairs = np.unique(english.rows, return_index=True)[1]
            findings.add(name, pairs, english.vectors[english.rows], other.vectors[other.rows], first_pairs[back])
        if teachers:
            index = Side(pairs.source, teachers)
            results[name]["xx_to_teacher"] = _accuracy(retrieve(index, Side(pairs.target, memo))[1], index)
    return results | {"mean": float(np.mean([scores["accuracy"] for scores in results.values()]))}


def warn_near_chance(results: Mapping[str, Any]) -> None:
    """Chance is one right answer, whatever the size of the set."""
    names = [
        name
        for name, scores in results.items()
        if name != "mean" and scores["pairs"] >= 5 and scores["accuracy"] * scores["pairs"] / 100 <= _luck(scores)
    ]
    if names:
        logger.warning(
            f"accuracy on {', '.join(names)} is near chance: either the two sides are out of line (was one sorted, "
            "shuffled or shifted?) or the model does not know the language"
        )


def _luck(scores: Mapping[str, float]) -> float:
    return min(4, 0.3 * scores["pairs"])


def results_table(title: str, results: Mapping[str, Any]) -> str:
    sets = {name: scores for name, scores in results.items() if name != "mean"}
    columns = _COLUMNS | ({"xx_to_teacher": "xx to teacher"} if "xx_to_teacher" in next(iter(sets.values())) else {})
    rows = [[name, *(scores[key] for key in columns)] for name, scores in sets.items()]
    if len(sets) > 1:
        rows.append(["mean", "", *(float(np.mean([s[key] for s in sets.values()])) for key in list(columns)[1:])])
    return table([title, *columns.values()], rows)
