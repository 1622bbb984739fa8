"""The order in which each method would take a crawl's pairs."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import isogloss

METHODS = ("random", "rules", "cosine", "margin", "filter")


def rankings(pairs: Path, ckpt: str, seed: int) -> dict[str, np.ndarray]:
    """Row numbers, best first. All but `random` hold only the pairs that pass the default rules."""
    with TemporaryDirectory() as folder:
        result = isogloss.filter_file(pairs=pairs, ckpt=ckpt, top=1, out=Path(folder, "kept.tsv"))
    passed = result.passed
    if not len(passed):
        raise isogloss.UserError("no pair passes the rules; check --languages")
    scores = {"rules": result.agreement, "cosine": result.cosines, "margin": result.margins}
    scores["filter"] = result.scores[passed]
    ranked = {method: passed[np.argsort(-by, kind="stable")] for method, by in scores.items()}
    return {"random": np.random.default_rng(seed).permutation(len(result.scores))} | ranked
