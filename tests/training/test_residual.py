"""The parts of student=auto: spelling, n-grams, regression, misaligned runs, and validation."""

import random
import unicodedata

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.sources import STARTER
from isogloss.encoders.ngram_residual import count_ngrams, ngrams_of, tfidf, tokens_of
from isogloss.training.assessment import Trial, scores_of
from isogloss.training.data.cleaning import Cleaning
from isogloss.training.data.misalignment import misaligned_runs
from isogloss.training.data.store import open_store
from isogloss.training.outlook import outlook
from isogloss.training.residual.regression import sparse_ridge, whitening
from isogloss.training.residual.spelling import learn_spelling

# Model-written.
CHUVASH = [
    "Вӑл ӑҫта ӗҫлет?",
    "Эпӗ паян кӳлӗ патне каятӑп.",
    "Ҫуркунне сад чечеке ларать.",
    "Хула хӗрринче ҫӗнӗ шкул пур.",
]
LATIN_KEYBOARD = str.maketrans("ӑӗҫӳӐӖҪ", "ăĕçÿĂĔÇ")


@pytest.mark.parametrize(("keeps_accents", "learned_from"), [(True, {}), (False, {}), (False, LATIN_KEYBOARD)])
def test_chuvash_typed_with_latin_letters_is_the_same_text(keeps_accents, learned_from):
    spelling = learn_spelling([text.translate(learned_from) for text in CHUVASH], keeps_accents=keeps_accents)
    for text in CHUVASH:
        typed = text.translate(LATIN_KEYBOARD), text.translate(str.maketrans("аеосрх", "aeocpx"))
        assert {spelling(each) for each in (*typed, unicodedata.normalize("NFD", typed[0]))} == {spelling(text)}
    assert spelling("Google тата iPhone") == "Google тата iPhone"


def test_a_latin_alphabets_own_letters_replace_their_lookalikes_and_stay_apart():
    spelling = learn_spelling(["Ŋdi na wò, nɔvi. Ʋu la ɖo. Illinois kɛ"], keeps_accents=False)
    assert spelling("nᴐvi nͻvi kε kƐ wõ") == "nɔvi nɔvi kɛ kɛ wo"
    assert spelling("ʋu Illinois") == "ʋu Illinois"


@given(st.lists(st.text("abë 1.ӑ\u0301", max_size=12), min_size=1, max_size=5))
def test_ngrams_are_counted_as_a_plain_loop_would(texts):
    columns = {" a": 0, "be": 1, "ab ": 2, " 1": 3}
    expected = np.zeros((len(texts), 5))
    for row, text in enumerate(texts):
        for ngram in (ngram for token in tokens_of(text) for ngram in ngrams_of(token)):
            expected[row, columns.get(ngram, 4)] += 1
    counts = count_ngrams(texts, columns)
    np.testing.assert_array_equal(counts.toarray(), expected)
    features = tfidf(counts, np.ones(5, np.float32)).toarray()
    assert (features[:, -1] == 0).all() and (np.linalg.norm(features, axis=1) <= 1 + 1e-6).all()


def test_conjugate_gradients_give_the_closed_form():
    rng = np.random.default_rng(0)
    features = sparse.random_array((60, 200), density=0.1, rng=rng, dtype=np.float32, format="csr")
    dense, targets = features.toarray(), rng.standard_normal((60, 4), np.float32)
    exact = np.linalg.solve(dense.T @ dense + 3 * np.eye(200), dense.T @ targets)
    assert np.linalg.norm(sparse_ridge(features, torch.from_numpy(targets)).numpy() - exact) < 0.03 * np.linalg.norm(
        exact
    )


def test_whitening_evens_the_variance_part_of_the_way():
    vectors = torch.randn(4000, 2, generator=torch.Generator().manual_seed(0)) * torch.tensor([3.0, 1.0]) + 5
    mean, matrix = whitening(vectors)
    wide, narrow = ((vectors - mean) @ matrix).var(dim=0)
    assert wide / narrow == pytest.approx(9 * (1 + 10) / (9 + 10), rel=0.1)


@pytest.fixture(scope="module")
def news():
    """Made-up pairs whose lengths go together as those of translations do."""
    rng = random.Random(0)
    lengths = [rng.lognormvariate(4.5, 0.55) for _ in range(1500)]
    return [
        (f"{row} " + "a" * int(n), f"{row} " + "b" * int(n * rng.lognormvariate(0, 0.15)))
        for row, n in enumerate(lengths)
    ]


def slipped(pairs, start, end):
    return [*pairs[:start], *((pairs[row][0], pairs[row + 1][1]) for row in range(start, end)), *pairs[end:]]


@pytest.mark.parametrize(("start", "end"), [(0, 60), (400, 440), (700, 1000), (1400, 1499)])
def test_a_misaligned_run_is_found(news, start, end):
    ((first, last),) = misaligned_runs(slipped(news, start, end))
    assert abs(first - start) <= 6 and abs(last - end) <= 6


def test_right_pairs_are_never_a_misaligned_run(news):
    rng = random.Random(1)
    words = [("a" * rng.randint(2, 9), "b" * rng.randint(2, 9)) for _ in range(900)]
    starter = [list(corpus) for corpus in find_corpora(STARTER).towards("eng")]
    for pairs in (
        news,
        sorted(news, key=lambda pair: len(pair[0])),
        words,
        news[:700] + words[:200] + news[700:],
        *starter,
    ):
        assert misaligned_runs(pairs) == []


def test_a_store_drops_misaligned_runs_and_validates_on_a_stretch_apart(news, tmp_path):
    (path := tmp_path / "news.eng-swh.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in slipped(news, 100, 200)))
    how = Cleaning(held_out=300, by_article=True, drop_misaligned=True)
    store = open_store(find_corpora(path).towards("eng"), test_keys=np.zeros(0, np.uint64), how=how)
    trained, held = (
        [int(text.split()[0]) for text in p.source] for p in (store.pairs(store.rows[:]), store.held_out["swh"])
    )
    assert store.corpora[0].dropped["misaligned"] == pytest.approx(100, abs=10)
    assert not set(range(106, 194)) & set(trained)
    assert held == list(range(held[0], held[0] + 140))
    assert min(abs(row - end) for row in trained for end in (held[0], held[-1])) == 24
    assert len(store.withheld("swh")) == 140 + 2 * 23


def test_a_distractor_can_take_a_pairs_place_and_a_repeat_cannot():
    sources = torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]])
    targets = torch.tensor([[0.8, 0, 0.6], [0, 1, 0], [1, 0, 0]])
    scores = scores_of(sources, targets, Trial(["a", "b", "c"], ["x", "y", "z"], pairs=2))
    assert (scores["en_to_xx"], scores["xx_to_en"], scores["accuracy"]) == (50, 100, 75)
    assert scores_of(sources, targets, Trial(["a", "b", "c"], ["x", "y", "x"], pairs=2))["accuracy"] == 100


def test_the_outlook_asks_for_more_pairs_only_where_mining_is_poor():
    poor, middling, good = outlook(10, 20, 300), outlook(40, 80, 600), outlook(50, 95, 4000)
    assert poor.high < middling.high < good.high <= 100 and poor.high - poor.low <= 20
    assert poor.more_pairs > middling.more_pairs > good.more_pairs == 0
    assert "mine with it" in good.advice("wol") and f"{poor.more_pairs:,} more pairs" in poor.advice("wol")


def test_the_outlook_goes_by_the_model_where_the_pairs_taught_nothing():
    assert outlook(99, 99, 100).low == 80
    assert outlook(5, 5, 50_000).high == 20
