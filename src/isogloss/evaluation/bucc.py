"""BUCC: finding the few translations hidden in two comparable corpora."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isogloss import tables
from isogloss.corpora.sentence_file import read_sentences
from isogloss.errors import UserError
from isogloss.evaluation.folders import benchmark_files
from isogloss.mining.gold import Gold, read_gold
from isogloss.mining.margins import MARGINS
from isogloss.mining.options import MiningOptions
from isogloss.mining.retrieval import RETRIEVALS
from isogloss.mining.sides import MiningSide, search_sides

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

_SETTINGS = MiningOptions(threshold="auto", index="exact")
_MEASURES = ("precision", "recall", "f1")


def find(folder: Path | None) -> dict[str, Gold]:
    """Each set of <xx>-<yy>.<split>.{xx,yy,gold}, called xx-yy, or xx-yy.<split> where there are several splits."""
    folder, files = benchmark_files("bucc", folder)
    golds = [path for path in files if path.suffix == ".gold"]
    if not golds:
        raise UserError(f"{folder} has no .gold file; BUCC's are named like zh-en.sample.zh, .en and .gold")
    names = [path.name.split(".")[0] for path in golds]
    names = [name if names.count(name) == 1 else path.stem for name, path in zip(names, golds, strict=True)]
    if len(set(names)) < len(names):
        raise UserError(f"{folder} holds two sets of the same name; give bucc.path= the folder of one")
    return {name: _read(path) for name, path in zip(names, golds, strict=True)}


def _read(gold: Path) -> Gold:
    languages = gold.name.split(".")[0].split("-")
    if len(languages) != 2 or not all(languages):
        raise UserError(f"{gold} does not name its two languages; name it like zh-en.sample.gold")
    source, target = (read_sentences(gold.with_suffix(f".{language}"), ids=True) for language in languages)
    return read_gold(gold, source, target)


def score(encoder: "Encoder", sets: Mapping[str, Gold], *, threshold: float | None = None) -> dict[str, Any]:
    """Ratio margin and max retrieval, at the threshold that is best on each set's own gold unless one is given."""
    return {name: _score_set(encoder, gold, threshold) for name, gold in sets.items()}


def _score_set(encoder: "Encoder", gold: Gold, threshold: float | None) -> dict[str, Any]:
    source, target = (MiningSide(text, None).embedded(encoder) for text in (gold.source, gold.target))
    candidates = search_sides(source, target, _SETTINGS, keep_copies=False, device=encoder.device)

    def best_f1(margin: str, retrieval: str) -> float:
        pairs = candidates.ranked(MiningOptions(margin=margin, retrieval=retrieval))
        return gold.measure(pairs.above(gold.best_threshold(pairs)))["f1"]

    ranked = candidates.ranked(_SETTINGS)

    def at(cut: float | None) -> dict[str, Any]:
        return {**gold.measure(ranked.above(cut)), "threshold": cut}

    return {
        **at(gold.best_threshold(ranked) if threshold is None else threshold),
        "threshold_from": "tuned on gold" if threshold is None else "given",
        "automatic": at(candidates.threshold(_SETTINGS)),
        "gold_tuned_f1": {margin: {way: best_f1(margin, way) for way in RETRIEVALS} for margin in MARGINS},
    }


def table(results: Mapping[str, Any]) -> str:
    rows = [
        [
            name,
            *(scores[key] for key in _MEASURES),
            "" if scores["threshold"] is None else f"{scores['threshold']:.4f}",
            how,
        ]
        for name, found in results.items()
        for scores, how in ((found, found["threshold_from"]), (found["automatic"], "automatic, without gold"))
    ]
    grid = [
        [name, margin, *scores.values()]
        for name, found in results.items()
        for margin, scores in found["gold_tuned_f1"].items()
    ]
    return "\n\n".join([
        tables.table(["BUCC", "precision", "recall", "F1", "threshold", ""], rows),
        tables.table(["F1, tuned on gold", "margin", *RETRIEVALS], grid),
    ])  # fmt: skip
