import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.corpora.pairs import PairSet
from isogloss.evaluation import tatoeba
from isogloss.evaluation.retrieval import analyse_errors, score_sets, warn_near_chance
from tests import tiny
from tests.evaluation.lookup import Lookup


def score_pairs(encoder, pairs, **options):
    return score_sets(encoder, {"swh": pairs}, **options)["swh"]


def test_any_listed_translation_is_right():
    encoder = Lookup({"hello": [1, 0], "bye": [0, 1], "jambo": [1, 0.1], "hujambo": [1, 0.2], "kwaheri": [0, 1]})
    scores = score_pairs(encoder, PairSet(["hello", "hello", "bye"], ["jambo", "hujambo", "kwaheri"]))
    assert scores == pytest.approx({"xx_to_en": 100, "en_to_xx": 100, "accuracy": 100, "pairs": 3})


def test_a_collapsed_model_scores_at_chance_and_is_warned_of(caplog):
    pairs = PairSet([f"a{row}" for row in range(50)], [f"b{row}" for row in range(50)])
    scores = score_pairs(Lookup(dict.fromkeys(pairs.source + pairs.target, (1, 1))), pairs)
    assert scores["accuracy"] == 2
    warn_near_chance({"swh": scores, "kat": scores | {"accuracy": 40}})
    assert "on swh is near chance" in caplog.text


@given(st.integers(0, 1000))
def test_near_ties_give_the_exact_score(seed):
    rng = np.random.default_rng(seed)
    pairs = PairSet([f"a{row}" for row in range(80)], [f"b{row}" for row in range(80)])
    english = rng.normal(size=(80, 16))
    other = english + 1.5 * rng.normal(size=(80, 16))
    exact = Lookup(dict(zip(pairs.source + pairs.target, [*english, *other], strict=True)))
    rounded = Lookup({text: vector + 0.03 * rng.normal(size=16) for text, vector in exact.vectors.items()}, exact)
    scores = score_pairs(rounded, pairs)
    assert len(set(exact.seen)) < 160
    assert scores == score_pairs(exact, pairs)
    best = (exact.encode(pairs.source) @ exact.encode(pairs.target).T).argmax(axis=1)
    assert scores["en_to_xx"] == pytest.approx(100 * (best == np.arange(80)).mean())


@given(st.integers(0, 1000))
def test_sentences_with_several_translations_score_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 25, size=60)
    pairs = PairSet([f"a{row}" for row in rows], [f"b{row + rng.integers(3)}" for row in rows])
    base = rng.normal(size=(30, 8))
    exact = Lookup({text: base[int(text[1:])] + rng.normal(size=8) for text in sorted({*pairs.source, *pairs.target})})
    rounded = Lookup({text: vector + 0.02 * rng.normal(size=8) for text, vector in exact.vectors.items()}, exact)
    best = (exact.encode(pairs.source) @ exact.encode(pairs.target).T).argmax(axis=1)
    listed = set(zip(pairs.source, pairs.target, strict=True))
    right = [(text, pairs.target[row]) in listed for text, row in zip(pairs.source, best, strict=True)]
    assert score_pairs(rounded, pairs)["en_to_xx"] == pytest.approx(100 * np.mean(right))


def test_english_that_sets_share_is_encoded_once():
    encoder = Lookup(
        {"yes": [1, 0], "no": [0, 1], "ndiyo": [1, 0.1], "hapana": [0.1, 1], "oo": [0, 1], "hindi": [1, 0]}
    )
    sets = {"swh": PairSet(["yes", "no"], ["ndiyo", "hapana"]), "tgl": PairSet(["no", "yes"], ["hindi", "oo"])}
    results = score_sets(encoder, sets)
    assert (results["swh"]["accuracy"], results["tgl"]["accuracy"]) == (100, 0)
    assert sorted(encoder.seen) == sorted(encoder.vectors)


def test_the_teachers_index_is_searched_with_the_students_vectors(tiny_model):
    encoder, texts = isogloss.load(tiny_model), tiny.sentences(20)
    shifted = Lookup(dict(zip(texts, np.roll(encoder.encode(texts), 1, axis=0), strict=True)))
    assert score_pairs(encoder, PairSet(texts, texts), teacher=encoder)["xx_to_teacher"] == 100
    assert score_pairs(encoder, PairSet(texts, texts), teacher=shifted)["xx_to_teacher"] == 0


def test_the_worst_miss_comes_first():
    vectors = {"a": [1, 0], "b": [0, 1], "c": [-1, 0], "A": [3, 4], "B": [0, 1], "C": [1, 0]}
    analysis = analyse_errors(Lookup(vectors), {"swh": PairSet(list("abbc"), list("ABBC"))})
    assert analysis.misses == [
        ("swh", "C", "c", "a", -1, 1),
        ("swh", "A", "a", "b", pytest.approx(0.6), pytest.approx(0.8)),
    ]


@pytest.mark.slow
def test_a_sentence_that_rounding_moves_far_is_still_settled(data_dir, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(data_dir))
    encoder = isogloss.load("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", precision="float")
    assert score_sets(encoder, tatoeba.find(["aze"])[0])["aze"]["xx_to_en"] == pytest.approx(67.8)  # as MTEB has it
