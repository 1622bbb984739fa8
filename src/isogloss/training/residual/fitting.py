"""Fitting the residual once, and weighing it against the student at each validation."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product as combinations

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from isogloss.encoders.encoder import Encoder
from isogloss.encoders.ngram_residual import Language, Residual, analyse, count_ngrams, product
from isogloss.hardware import release_memory
from isogloss.progress import progress
from isogloss.training.assessment import Trial, leads, scores_of, soft_accuracy, trial_of
from isogloss.training.data.store import PairStore
from isogloss.training.residual.regression import sparse_ridge, whitening
from isogloss.training.schedule import Scores
from isogloss.training.teachers.teacher import Teacher

logger = logging.getLogger(__name__)

_MOST_PAIRS, _MOST_PAIRS_IN_ALL = 32_768, 131_072  # that a language's regression is fitted to, and all together
_MOST_PIVOT_SENTENCES = 16_384
_ROUND = 512  # pairs of each language that the teacher encodes between looks at the clock
_WEIGHTS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.4)  # the length of what is added, where the student's own vector has 1
_PIVOT_WEIGHTS = (0.0, 0.15, 0.3)
_UNVALIDATED = 0.5  # the weight of a language with too few pairs to hold any out
_WORTH_REFITTING = 0.03  # validation pairs, as a share of the training pairs


@dataclass
class _Regression:
    """Both tables give vectors that are about one long for sentences that they have not seen."""

    validated: Tensor  # fitted to the training pairs
    complete: Tensor  # and to the validation pairs too


@dataclass
class ResidualFit:
    """`languages` ends with the pivot."""

    languages: list[Language]
    mean: Tensor
    whitening: Tensor
    regressions: list[_Regression]
    trials: dict[str, Trial]
    kept: list[Language]
    """An earlier run's, for languages that this one has no pairs in."""
    weights: dict[str, float] = field(default_factory=dict)
    offsets: dict[str, Tensor] = field(default_factory=dict)

    def residual(self, *, validated: bool = False) -> Residual:
        """With `validated`, from the training pairs alone, which is how the validation pairs must be scored."""
        languages = []
        for own, fitted in zip(self.languages, self.regressions, strict=True):
            weight = self.weights.get(own.code, _UNVALIDATED * (own is not self.languages[-1]))
            table = weight * (fitted.validated if validated else fitted.complete)
            table[-1] = self.offsets.get(own.code, 0)
            languages.append(
                Language(own.code, own.spelling, list(own.columns), idf=own.idf, log_odds=own.log_odds, table=table)
            )
        return Residual([*self.kept, *languages], mean=self.mean, whitening=self.whitening)

    def tune(self, student: Encoder) -> dict[str, Scores]:
        """Choose each language's weight for the student as it is now, and give the validation scores with those."""
        sides = {code: self._sides(student, code) for code in self.trials}
        pivot, merits = self.languages[-1].code, {}
        for (code, (source, target)), pivot_weight, weight in combinations(sides.items(), _PIVOT_WEIGHTS, _WEIGHTS):
            weights = {pivot: pivot_weight, code: weight}
            vectors = source.vectors(weights, self.offsets), target.vectors(weights, self.offsets)
            merits[code, pivot_weight, weight] = soft_accuracy(leads(*vectors, self.trials[code]))
        chosen = max(_PIVOT_WEIGHTS, key=lambda its: sum(max(merits[c, its, w] for w in _WEIGHTS) for c in sides))
        self.weights = {code: max(_WEIGHTS, key=lambda w: merits[code, chosen, w]) for code in sides} | {pivot: chosen}
        how = self.weights, self.offsets
        return {
            code: scores_of(source.vectors(*how), target.vectors(*how), self.trials[code])
            for code, (source, target) in sides.items()
        }

    def _sides(self, student: Encoder, code: str) -> tuple["_Side", "_Side"]:
        trial = self.trials[code]
        source, target = (self._side(student, texts) for texts in (trial.sources, trial.targets))
        # Each language lies a little apart from the pivot. A mean of few pairs is mostly noise, and is shrunk.
        gaps = source.own[: trial.pairs] - target.own[: trial.pairs]
        gap, noise = gaps.mean(dim=0), gaps.var(dim=0).sum() / len(gaps)
        shrinkage = (1 - noise / gap.square().sum().clamp(min=1e-12)).clamp(min=0)
        self.offsets[code] = shrinkage * gap
        # Each validation pair is scored with the offset that the others give.
        target.own[: trial.pairs] -= shrinkage * (gaps - gap) / (len(gaps) - 1)
        return source, target

    def _side(self, student: Encoder, texts: list[str]) -> "_Side":
        analysis = analyse([*self.kept, *self.languages], texts)
        own = Residual([], mean=self.mean, whitening=self.whitening).whitened(
            torch.from_numpy(student.encode(analysis.texts, show_progress=None))
        )
        first, codes = len(self.kept), [language.code for language in self.languages]
        chances = dict(zip(codes, torch.from_numpy(analysis.chances[first:, :, None]), strict=True))
        parts = zip(codes, analysis.features[first:], self.regressions, strict=True)
        return _Side(own, chances, {code: product(rows, fitted.validated).float() for code, rows, fitted in parts})


@dataclass
class _Side:
    """The parts of some sentences' vectors, to be put together with many weights."""

    own: Tensor
    chances: dict[str, Tensor]
    predictions: dict[str, Tensor]

    def vectors(self, weights: Mapping[str, float], offsets: Mapping[str, Tensor]) -> Tensor:
        additions = (self.chances[c] * (w * self.predictions[c] + offsets.get(c, 0)) for c, w in weights.items())
        return F.normalize(sum(additions, self.own))


def fit_residual(
    languages: list[Language],
    teacher: Teacher,
    store: PairStore,
    *,
    earlier: Residual | None,
    candidates: int,
    monolingual: Mapping[str, Sequence[str]],
    deadline: float,
) -> ResidualFit:
    """From as many pairs as the teacher has encoded by `deadline`, on the clock of `time.monotonic`."""
    rows = _encode_until(deadline, teacher, store)
    vectors = {code: _teacher_vectors(teacher, own) for code, own in rows.items()}
    codes = [language.code for language in languages]
    kept = [language for language in earlier.languages if language.code not in codes] if earlier else []
    # The languages that are kept from an earlier run fit only its whitening.
    mean, matrix = (
        (earlier.mean.cpu(), earlier.whitening.cpu())
        if earlier and kept
        else whitening(torch.cat(list(vectors.values())))
    )
    whitened = Residual([], mean=mean, whitening=matrix).whitened

    def regress(language: Language, own: np.ndarray, spare: np.ndarray, side: int) -> _Regression:
        texts = [language.spelling(text) for text in store.sentences(2 * np.concatenate([own, spare]) + side)]
        features = language.features(count_ngrams(texts, language.columns))
        targets = whitened(_teacher_vectors(teacher, np.concatenate([own, spare])))
        validated = sparse_ridge(features[: len(own)], targets[: len(own)])
        complete = sparse_ridge(features, targets) if len(spare) > _WORTH_REFITTING * len(own) else validated
        length = product(features[len(own) :] if len(spare) else features, validated).norm(dim=1).mean().clamp(min=1e-6)
        scaled = (validated / length).half()
        return _Regression(scaled, scaled if complete is validated else (complete / length).half())

    every = np.concatenate(list(rows.values()))
    sources = every[np.unique(store.source_ids[every], return_index=True)[1]][:_MOST_PIVOT_SENTENCES]
    jobs = [(language, rows[language.code], store.withheld(language.code), 1) for language in languages[:-1]]
    jobs.append((languages[-1], sources, np.concatenate([spare for _, _, spare, _ in jobs]), 0))
    regressions = [
        regress(*job) for job in progress("fitting n-grams", total=len(jobs), unit="languages", iterable=jobs)
    ]
    release_memory()
    logger.info(f"Fitted an n-gram residual to {len(every):,} pairs.")
    trials = {code: trial_of(store, code, candidates, monolingual.get(code, ())) for code in store.held_out}
    return ResidualFit(languages, mean, matrix, regressions, trials, kept)


def _teacher_vectors(teacher: Teacher, pairs: np.ndarray) -> Tensor:
    distinct, rows = teacher.vectors(pairs)
    return torch.from_numpy(distinct[rows]).float()


def pairs_for(store: PairStore) -> dict[str, np.ndarray]:
    """Each language's training pairs in random order, as many as a regression is fitted to."""
    most, rng = min(_MOST_PAIRS, _MOST_PAIRS_IN_ALL // len(store.languages)), np.random.default_rng(0)
    return {code: rng.permutation(store.spread(code, most)) for code in store.languages}


def _encode_until(deadline: float, teacher: Teacher, store: PairStore) -> dict[str, np.ndarray]:
    """Each language's pairs that have the teacher's vector: a random sample, if there is no time for all."""
    rows, done = pairs_for(store), 0
    with progress("teaching", total=sum(map(len, rows.values())), unit="pairs") as bar:
        while not done or (done < max(map(len, rows.values())) and time.monotonic() < deadline):
            pairs = np.concatenate([own[done : done + _ROUND] for own in rows.values()])
            teacher.vectors(pairs)
            bar.update(len(pairs))
            done += _ROUND
    return {code: own[:done] for code, own in rows.items()}
