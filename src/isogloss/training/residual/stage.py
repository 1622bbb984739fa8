"""The residual's stage of a run. It comes before the lexicon, which needs its spellings."""

import time
from collections.abc import Collection, Mapping, Sequence

from isogloss.distributed import is_first_process
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.network import Network
from isogloss.encoders.ngram_residual import Language, analyse
from isogloss.encoders.residual import ResidualEncoder
from isogloss.training.auto import validation_candidates
from isogloss.training.data.dataset import Dataset
from isogloss.training.data.store import PairStore
from isogloss.training.residual.fitting import ResidualFit, fit_residual, pairs_for
from isogloss.training.residual.languages import learn_languages
from isogloss.training.residual.spelling import learn_spelling
from isogloss.training.settings import TrainSettings
from isogloss.training.teachers.teacher import Teacher

_ENCODING_SHARE, _ENCODING_SHARE_BEFORE_STEPS = 0.55, 0.35  # of the time that is left


def start_residual(
    student: Encoder,
    teacher: Teacher,
    dataset: Dataset,
    settings: TrainSettings,
    *,
    unaccented: Collection[str],
    takes_steps: bool,
) -> tuple[PairStore, ResidualFit | None]:
    """The pairs in one spelling, and for the first process the residual that is fitted to them."""
    assert student.network
    store = dataset.store
    languages, monolingual = _languages_of(
        store, student.network, dataset.monolingual, width=teacher.width, unaccented=unaccented
    )
    respelled = store.respelled({language.code: language.spelling for language in languages})
    if not is_first_process():
        return respelled, None
    return respelled, fit_residual(
        languages,
        teacher,
        store,
        earlier=student.residual if isinstance(student, ResidualEncoder) else None,
        candidates=validation_candidates(settings, len(store.languages)),
        monolingual=monolingual,
        deadline=_encoding_deadline(settings, takes_steps=takes_steps),
    )


def _languages_of(
    store: PairStore, student: Network, monolingual: Sequence[str], *, width: int, unaccented: Collection[str]
) -> tuple[list[Language], dict[str, list[str]]]:
    """The run's languages and then the pivot, and the `monolingual` sentences that are nearest to each."""
    samples = {code: store.pairs(rows) for code, rows in pairs_for(store).items()}
    texts = {code: sample.target for code, sample in samples.items()}
    texts[store.pivot] = [text for sample in samples.values() for text in sample.source[: 32_768 // len(samples)]]

    def learn(sentences: Mapping[str, Sequence[str]]) -> list[Language]:
        spellings = {code: learn_spelling(own, keeps_accents=code not in unaccented) for code, own in sentences.items()}
        spelled = {code: list(map(spellings[code], own)) for code, own in sentences.items()}
        return learn_languages(spelled, spellings, student, width)

    languages = learn(texts)
    if not monolingual:
        return languages, {}
    nearest = analyse(languages, monolingual).chances.argmax(axis=0).tolist()
    more = {
        code: [text for text, its in zip(monolingual, nearest, strict=True) if its == number]
        for number, code in enumerate(samples)
    }
    return learn({code: own + more.get(code, []) for code, own in texts.items()}), more


def _encoding_deadline(settings: TrainSettings, *, takes_steps: bool) -> float:
    """Until when the teacher may encode pairs for the residual."""
    budget = settings.budget_seconds or 60 * (settings.cpu_minutes or float("inf"))
    now, share = time.monotonic(), _ENCODING_SHARE_BEFORE_STEPS if takes_steps else _ENCODING_SHARE
    return now + share * (settings.started + budget - now)
