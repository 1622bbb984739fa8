"""BUCC: finding the few translations hidden in two comparable corpora."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from isogloss import tables
from isogloss.corpora.sentence_file import read_sentences
from isogloss.errors import UserError
from isogloss.evaluation.benchmark import Benchmark, Model, Request, Scores
from isogloss.evaluation.data import local_files
from isogloss.mining.gold import Gold, read_gold
from isogloss.mining.margins import MARGINS, Margin
from isogloss.mining.options import MiningOptions
from isogloss.mining.retrieval import RETRIEVALS, Retrieval
from isogloss.mining.sides import MiningSide, search_sides
from isogloss.settings import UserPath

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

_SETTINGS = MiningOptions(threshold="auto", index="exact")
_MEASURES = ("precision", "recall", "f1")


def find(folder: Path | None) -> dict[str, Gold]:
    """Each set of <xx>-<yy>.<split>.{xx,yy,gold}, called xx-yy, or xx-yy.<split> where there are several splits."""
    folder, files = local_files("bucc", folder)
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


def _score_set(encoder: "Encoder", gold: Gold, threshold: float | None) -> Scores:
    source, target = (MiningSide(text, None).embedded(encoder) for text in (gold.source, gold.target))
    candidates = search_sides(source, target, _SETTINGS, keep_copies=False, device=encoder.device)

    def best_f1(margin: Margin, retrieval: Retrieval) -> float:
        pairs = candidates.ranked(MiningOptions(margin=margin, retrieval=retrieval))
        return gold.measure(pairs.above(gold.best_threshold(pairs)))["f1"]

    ranked = candidates.ranked(_SETTINGS)

    def at(cut: float | None) -> Scores:
        return {**gold.measure(ranked.above(cut)), "threshold": cut}

    return {
        **at(gold.best_threshold(ranked) if threshold is None else threshold),
        "threshold_from": "tuned on gold" if threshold is None else "given",
        "automatic": at(candidates.threshold(_SETTINGS)),
        "gold_tuned_f1": {margin: {way: best_f1(margin, way) for way in RETRIEVALS} for margin in MARGINS},
    }


class Bucc(Benchmark[dict[str, Gold]]):
    """Ratio margin and max retrieval, at the threshold that is best on each set's own gold unless one is given."""

    path: UserPath | None
    threshold: Annotated[float, Field(ge=-2)] | None

    def load(self, request: Request) -> dict[str, Gold]:
        return find(self.path)

    def score(self, sets: dict[str, Gold], model: Model) -> Scores:
        return {name: _score_set(model.encoder, gold, self.threshold) for name, gold in sets.items()}

    def headline(self, scores: Scores) -> dict[str, float]:
        caveat = " (threshold tuned on gold)" if self.threshold is None else ""
        return {f"{name}/f1{caveat}": found["f1"] for name, found in scores.items()}

    def table(self, sets: dict[str, Gold], scores: Scores) -> str:
        rows = [
            [name, *(at[key] for key in _MEASURES), "" if at["threshold"] is None else f"{at['threshold']:.4f}", how]
            for name, found in scores.items()
            for at, how in ((found, found["threshold_from"]), (found["automatic"], "automatic, without gold"))
        ]
        grid = [
            [name, margin, *f1.values()]
            for name, found in scores.items()
            for margin, f1 in found["gold_tuned_f1"].items()
        ]
        first = tables.table(["BUCC", "precision", "recall", "F1", "threshold", ""], rows)
        return f"{first}\n\n" + tables.table(["F1, tuned on gold", "margin", *RETRIEVALS], grid)
