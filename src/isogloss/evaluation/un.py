"""UN reconstruction: aligning a parallel corpus again after shuffling it."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from isogloss import tables
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.sentence_file import BLANK, SentenceFile, language_of, read_sentences
from isogloss.errors import UserError
from isogloss.evaluation.benchmark import Benchmark, Model, Request, Scores
from isogloss.evaluation.data import local_files
from isogloss.mining.gold import Gold
from isogloss.mining.options import MiningOptions
from isogloss.mining.sides import MiningSide
from isogloss.settings import UserPath

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

_FORWARD = MiningOptions(retrieval="forward", threshold="auto")
_DEFAULT = MiningOptions(threshold="auto")


def find(folder: Path | None) -> dict[str, Gold]:
    """Line-aligned files named <corpus>.<language>. English, or else the first, is set against each of the others."""
    folder, files = local_files("un", folder)
    corpora = defaultdict(list)
    for path in files:
        if language := language_of(path):
            stem, tag = _split_name(path)
            corpora[stem].append((language != ENGLISH, tag, path))
    sets = {}
    for stem, members in corpora.items():
        (_, first, path), *others = sorted(members)
        source = read_sentences(path, ids=False)
        for _, second, other in others:
            name = f"{first}-{second}"
            sets[f"{stem.name}.{name}" if name in sets else name] = _aligned(source, read_sentences(other, ids=False))
    if not sets:
        raise UserError(f"{folder} has no line-aligned files; name them like corpus.en and corpus.fr")
    return sets


def _split_name(path: Path) -> tuple[Path, str]:
    """The part of a name that a corpus's files share, and the language as it is spelled there."""
    parts = path.name.split(".")
    place = next(p for p in reversed(range(len(parts))) if language_of(Path(".".join(parts[p:]))))
    return path.with_name(".".join(parts[:place]) or path.parent.name or "corpus"), parts[place]


def _aligned(source: SentenceFile, target: SentenceFile) -> Gold:
    if len(source) != len(target):
        raise UserError(
            f"{source.path} has {len(source):,} lines but {target.path} has {len(target):,}; align them line by line"
        )
    pairs = zip(source.hashes.tolist(), target.hashes.tolist(), strict=True)
    return Gold(source, target, {pair for pair in pairs if BLANK not in pair})


def _score_set(encoder: "Encoder", gold: Gold) -> Scores:
    from isogloss.mining.mine import find_candidates

    source, target = (MiningSide(text, None).embedded(encoder).distinct() for text in (gold.source, gold.target))
    shuffled = replace(target, rows=target.original(np.random.default_rng(0).permutation(len(target))))
    candidates = find_candidates(source, shuffled, _FORWARD, device=encoder.device)
    forward, ranked = candidates.ranked(_FORWARD), candidates.ranked(_DEFAULT)
    kept = gold.right(ranked.above(candidates.threshold(_DEFAULT))).sum() / max(1, gold.right(ranked).sum())
    return {
        "precision": gold.measure(forward)["precision"],
        "pairs": len(forward),
        "automatic_keeps": 100 * float(kept),
    }


class Un(Benchmark[dict[str, Gold]]):
    """The precision of forward ratio retrieval, and the share of default mining's right pairs that auto keeps."""

    path: UserPath | None

    def load(self, request: Request) -> dict[str, Gold]:
        return find(self.path)

    def score(self, sets: dict[str, Gold], model: Model) -> Scores:
        return {name: _score_set(model.encoder, gold) for name, gold in sets.items()}

    def headline(self, scores: Scores) -> dict[str, float]:
        return {f"{name}/precision": found["precision"] for name, found in scores.items()}

    def table(self, sets: dict[str, Gold], scores: Scores) -> str:
        rows = [[name, found["pairs"], found["precision"], found["automatic_keeps"]] for name, found in scores.items()]
        return tables.table(["UN", "pairs", "precision", "% of right pairs kept by threshold=auto"], rows)
