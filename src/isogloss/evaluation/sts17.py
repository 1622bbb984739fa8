"""STS17: Spearman's correlation of cosine with human similarity scores, within and across languages."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from isogloss import tables
from isogloss.corpora.text import read_lines
from isogloss.errors import UserError
from isogloss.evaluation.benchmark import Benchmark, Model, Request, Scores, Unavailable
from isogloss.evaluation.data import hub_rows
from isogloss.files import data_dir

DATASET = "mteb/sts17-crosslingual-sts"
# The ten sets of Reimers and Gurevych, and the Hub's name for each.
SUBSETS = {name: name for name in ("ar-ar", "en-ar", "en-de", "en-en", "en-tr", "es-es")} | {
    f"en-{code}": f"{code}-en" for code in ("es", "fr", "it", "nl")
}


@dataclass(frozen=True)
class ScoredPair:
    first: str
    second: str
    score: float


type ScoredSets = dict[str, list[ScoredPair]]


def find() -> ScoredSets:
    folder = data_dir()
    if folder is None:
        return {
            name: [ScoredPair(r["sentence1"], r["sentence2"], float(r["score"])) for r in hub_rows(DATASET, subset)]
            for name, subset in sorted(SUBSETS.items())
        }
    paths = sorted((folder / "sts17").glob("*-*.tsv"))
    if not paths:
        raise Unavailable(f"{folder / 'sts17'} holds no test sets; add them, or unset ISOGLOSS_DATA to download them")
    return {path.stem: _read(path) for path in paths}


def _read(path: Path) -> list[ScoredPair]:
    pairs = []
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                first, second, score = line.rstrip().split("\t")
                if not math.isfinite(float(score)):
                    raise ValueError(score)
            except ValueError:
                raise UserError(f"{path}, line {number}: write each row as sentence TAB sentence TAB score") from None
            pairs.append(ScoredPair(first, second, float(score)))
    return pairs


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """From -100 to 100, and 0 if either side is constant.

    >>> round(spearman(np.array([0.1, 0.5, 0.9, 0.7]), np.array([1, 2, 3, 4])), 1)
    80.0
    """
    from scipy.stats import spearmanr

    return 100 * float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else 0.0


class Sts17(Benchmark[ScoredSets]):
    def load(self, request: Request) -> ScoredSets:
        return find()

    def score(self, sets: ScoredSets, model: Model) -> Scores:
        """Each set's score, their means, and the language bias: the score of all sets pooled, less the mean."""
        encoder = model.encoder.exact if model.exact else model.encoder
        pairs = [pair for rows in sets.values() for pair in rows]
        vectors = encoder.encode([text for pair in pairs for text in (pair.first, pair.second)], show_progress=None)
        cosines, gold = (vectors[0::2] * vectors[1::2]).sum(axis=1), np.array([pair.score for pair in pairs])
        owners = np.repeat(list(sets), [len(rows) for rows in sets.values()])
        each = {name: spearman(cosines[owners == name], gold[owners == name]) for name in sets}
        scores: Scores = {name: {"spearman": value, "pairs": len(sets[name])} for name, value in each.items()}
        scores["mean"] = float(np.mean(list(each.values())))
        if across := [value for name, value in each.items() if len(set(name.split("-"))) > 1]:
            scores["cross_lingual_mean"] = float(np.mean(across))
        return scores | {"language_bias": spearman(cosines, gold) - scores["mean"]}

    def headline(self, scores: Scores) -> dict[str, float]:
        return {name: value["spearman"] if isinstance(value, dict) else value for name, value in scores.items()}

    def table(self, sets: ScoredSets, scores: Scores) -> str:
        rows = [[name.replace("_", " "), value] for name, value in self.headline(scores).items()]
        return tables.table(["STS17", "Spearman"], rows)
