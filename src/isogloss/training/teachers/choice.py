"""Settling `pivot=auto` and `teacher.name=auto`. A model is loaded only where the published lists can't decide."""

import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from isogloss.corpora.languages import ENGLISH, language_code, language_name
from isogloss.corpora.sources import TrainingData
from isogloss.errors import UserError
from isogloss.training.settings import TrainSettings, typed
from isogloss.training.teachers.published import LABSE, MULTILINGUAL_MINILM, is_listed

if TYPE_CHECKING:
    from isogloss.training.teachers.reading import Reading

logger = logging.getLogger(__name__)

_SAMPLE = 200


def choose_pivot_and_teacher(settings: TrainSettings, data: TrainingData) -> TrainSettings:
    """The first of the teachers on offer that reads a possible pivot, and the pivot that it reads best."""
    pivots = data.pivots if settings.pivot == "auto" else [language_code(settings.pivot)]
    if settings.objective == "translation":
        pivot = _commoner_first(pivots)[0] if len(pivots) == 2 else pivots[0]
        return settings.updated({"pivot": pivot, "teacher.name": None})
    judge, named = _Judge(settings, data, pivots), settings.teacher.names
    for names in [named] if named else settings.teacher.candidates:
        if readable := [code for code in pivots if all(judge.reads(name, code) for name in names)]:
            # Among more than two languages, the one that most files have comes first.
            pivot = judge.better_read(names[-1], readable) if len(readable) == len(pivots) == 2 else readable[0]
            if pivot != ENGLISH:
                logger.info(f"The pivot is {language_name(pivot)}, which {' and '.join(names)} can read.")
            return settings.updated({"pivot": pivot, "teacher.name": names[0] if len(names) == 1 else names})
    languages = " or ".join(map(language_name, pivots))
    if named:
        raise UserError(
            f"teacher.name={typed(settings.teacher.name)} can't read {languages}; "
            "give teacher.name=auto to have one chosen that can, or name another"
        )
    other_side = "give pivot= the other side's language, " * (settings.pivot != "auto")
    raise UserError(
        f"none of the usual teachers reads {languages}; {other_side}give teacher.name= a model that does, "
        "or learn without one by experiment=artetxe2019-small"
    )


def _commoner_first(languages: Sequence[str]) -> list[str]:
    return sorted(languages, key=lambda code: [not is_listed(name, code) for name in (MULTILINGUAL_MINILM, LABSE)])


class _Judge:
    def __init__(self, settings: TrainSettings, data: TrainingData, pivots: Sequence[str]) -> None:
        self.settings, self.data, self.pivots = settings, data, pivots
        self._readings: dict[str, Reading] = {}

    def reads(self, name: str, language: str) -> bool:
        if (listed := is_listed(name, language)) is not None:
            return listed
        return language in self._samples and self._reading(name).reads(self._samples[language])

    def better_read(self, name: str, languages: Sequence[str]) -> str:
        """Of two, the commoner, unless the other is clearly better read."""
        commoner, rarer = _commoner_first(languages)
        samples = [self._samples.get(code, []) for code in (commoner, rarer)]
        return rarer if self._reading(name).is_stranger(*samples) else commoner

    @cached_property
    def _samples(self) -> dict[str, list[str]]:
        samples: dict[str, list[str]] = {}
        for corpus in self.data.towards(self.pivots[0]):
            for source, target in islice(corpus, _SAMPLE):
                samples.setdefault(self.pivots[0], []).append(source)
                samples.setdefault(corpus.language, []).append(target)
        return samples

    def _reading(self, name: str) -> "Reading":
        import torch

        from isogloss.training.teachers.reading import Reading
        from isogloss.training.teachers.teacher import load_encoder

        if name not in self._readings:
            self._readings[name] = Reading(load_encoder(name, self.settings, torch.device("cpu")))
        return self._readings[name]
