"""Finding a run's corpora and test sets, and cleaning its pairs. None of it needs torch."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np

from isogloss import migration
from isogloss.corpora.corpus import Corpus, PassedOver
from isogloss.corpora.hashing import wording_hashes
from isogloss.corpora.monolingual import sentences_in
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.sources import TrainingData, training_data
from isogloss.errors import UserError
from isogloss.evaluation.suite import find_test_sets, log_not_run
from isogloss.filtering.mined import filter_mined
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.data.cleaning import Cleaning
from isogloss.training.data.store import PairStore, open_store, store_key
from isogloss.training.scoring import HELD_OUT, Benchmarks
from isogloss.training.settings import TrainSettings

logger = logging.getLogger(__name__)

_MONOLINGUAL_SENTENCES = 50_000
_SCORED_TEST_PAIRS = 5000  # of a language's test files, as every validation encodes them all


@dataclass(frozen=True)
class Dataset:
    store: PairStore
    benchmarks: Benchmarks  # the validation pairs, and then the test sets
    test_keys: np.ndarray  # hashes of the sentences that were kept out
    description: str
    licences: dict[str, str]
    passed_over: Sequence[PassedOver]
    monolingual: list[str]

    @property
    def corpus_names(self) -> set[str]:
        return {f"{corpus.language}/{corpus.name}" for corpus in self.store.corpora if corpus.size}

    def __str__(self) -> str:
        return f"{self.description}: {self.store.size:,} pairs in {', '.join(self.store.languages)}"


def find_data(settings: TrainSettings, checkpoint: Checkpoint | None = None) -> TrainingData:
    """The user's files, or a download. A run that goes on with the pairs in its `_released_store` needs neither."""
    if store := _released_store(checkpoint):
        return TrainingData(
            ", ".join(dict.fromkeys(part.name for part in store.corpora)), [store.pivot], lambda _: [], []
        )
    options = settings.read_options()
    return training_data(
        **settings.data.model_dump(),
        pivot=settings.pivot,
        languages=options.tags,
        columns=options.columns,
        encoding=options.encoding,
        formats=options.formats,
        filter_mined=filter_mined,
    )


def prepare_dataset(settings: TrainSettings, data: TrainingData, checkpoint: Checkpoint | None = None) -> Dataset:
    """The pairs turned towards the pivot, less repeats, test sentences and the validation pairs."""
    released = _released_store(checkpoint)
    every = data.towards(settings.pivot)
    every = every if settings.use_splits else [replace(corpus, split="train", mined=False) for corpus in every]
    corpora = [corpus for corpus in every if corpus.split != "test"]
    own_tests = _pair_sets([corpus for corpus in every if corpus.split == "test"])
    tests = find_test_sets(
        released.languages if released else list(dict.fromkeys(corpus.language for corpus in corpora)),
        pivot=settings.pivot,
        pairs=settings.pairs,
        encoding=settings.encoding,
        test_languages=settings.test_languages or (),
    )
    test_sets = {"test": {code: _first(pairs) for code, pairs in own_tests.items() if len(pairs) > 1}, **tests.sets}
    how = Cleaning(settings.held_out, settings.held_out_by == "article", settings.drop_misaligned)
    if checkpoint:
        # A test set that could not be had at first was not kept out, and so is not scored now.
        test_keys = checkpoint.test_keys
        if released:
            test_keys = np.empty(0, np.uint64)
        elif test_keys is None or store_key(corpora, test_keys, how) != checkpoint.pairs:
            sts17 = replace(tests, sets={}, languages=()).sentences()
            test_keys = migration.kept_out(checkpoint.pairs, corpora, settings.held_out, sets=tests.sets, sts17=sts17)
        if test_keys is None:
            raise UserError(
                f"{checkpoint.path} was trained on other pairs; restore its data and its cache (ISOGLOSS_CACHE), "
                f"give data.path= where the data is now, or start a new run from it with student.name={checkpoint.path}"
            )
        test_sets = {
            benchmark: {name: pairs for name, pairs in sets.items() if checkpoint.has_scored(f"{benchmark}/{name}")}
            for benchmark, sets in test_sets.items()
        }
    else:
        sentences = [*tests.sentences(), *(text for own in own_tests.values() for text in own.source + own.target)]
        test_keys = np.unique(wording_hashes(sentences))
    store = released or open_store(corpora, test_keys=test_keys, how=how)
    benchmarks = {name: sets for name, sets in {HELD_OUT: store.held_out, **test_sets}.items() if sets}
    licences = {corpus.name: corpus.licence for corpus in corpora if corpus.licence}
    dataset = Dataset(
        store, benchmarks, test_keys, data.description, licences, data.passed_over, _monolingual(settings, test_keys)
    )
    logger.info(f"Training on {dataset}.")
    log_not_run(tests.not_run)
    return dataset


def _released_store(checkpoint: Checkpoint | None) -> PairStore | None:
    folder = migration.store(checkpoint.pairs) if checkpoint else None
    return PairStore(folder) if folder else None


def _monolingual(settings: TrainSettings, test_keys: np.ndarray) -> list[str]:
    """Distinct sentences, less those of the test sets."""
    if not settings.monolingual:
        return []
    lines = sentences_in(settings.monolingual, ReadOptions(encoding=settings.encoding))
    sentences = list(dict.fromkeys(islice(lines, _MONOLINGUAL_SENTENCES)))
    return list(compress(sentences, ~np.isin(wording_hashes(sentences), test_keys)))


def _pair_sets(corpora: Sequence[Corpus]) -> dict[str, PairSet]:
    sets: dict[str, PairSet] = {}
    for corpus in corpora:
        pairs = sets.setdefault(corpus.language, PairSet([], [], (corpus.pivot, corpus.language)))
        for source, target in corpus:
            pairs.source.append(source)
            pairs.target.append(target)
    return sets


def _first(pairs: PairSet) -> PairSet:
    return replace(pairs, source=pairs.source[:_SCORED_TEST_PAIRS], target=pairs.target[:_SCORED_TEST_PAIRS])
