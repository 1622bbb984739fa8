import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.corpora.pairs import PairSet
from isogloss.evaluation import tatoeba
from isogloss.evaluation.findings import Findings
from isogloss.evaluation.retrieval import score_sets, warn_near_chance
from tests import tiny


class Table:
    """An encoder that looks its vectors up."""

    def __init__(self, vectors, exact=None):
        self.vectors, self.exact, self.seen = vectors, exact or self, []

    def encode(self, texts, **_):
        self.seen += texts
        rows = np.array([self.vectors[text] for text in texts], np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def score_pairs(encoder, pairs, **options):
    return score_sets(encoder, {"swh": pairs}, **options)["swh"]


def test_equal_text_is_right():
    encoder = Table({"hello": [1, 0], "bye": [0, 1], "jambo": [1, 0.1], "hujambo": [1, 0.2], "kwaheri": [0, 1]})
    scores = score_pairs(encoder, PairSet(["hello", "hello", "bye"], ["jambo", "hujambo", "kwaheri"]))
    assert scores == pytest.approx({"xx_to_en": 100, "en_to_xx": 200 / 3, "accuracy": 250 / 3, "pairs": 3})


def test_a_collapsed_model_scores_at_chance_and_is_warned_of(capsys):
    pairs = PairSet([f"a{row}" for row in range(50)], [f"b{row}" for row in range(50)])
    scores = score_pairs(Table(dict.fromkeys(pairs.source + pairs.target, (1, 1))), pairs)
    assert scores["accuracy"] == 2
    warn_near_chance({"swh": scores, "kat": scores | {"accuracy": 40}})
    assert "on swh is near chance" in capsys.readouterr().err


@given(st.integers(0, 1000))
def test_close_calls_give_the_exact_score(seed):
    rng = np.random.default_rng(seed)
    pairs = PairSet([f"a{row}" for row in range(80)], [f"b{row}" for row in range(80)])
    english = rng.normal(size=(80, 16))
    other = english + 1.5 * rng.normal(size=(80, 16))
    exact = Table(dict(zip(pairs.source + pairs.target, [*english, *other], strict=True)))
    rough = Table({text: vector + 0.03 * rng.normal(size=16) for text, vector in exact.vectors.items()}, exact)
    scores = score_pairs(rough, pairs)
    assert len(set(exact.seen)) < 160
    assert scores == score_pairs(exact, pairs)
    best = (exact.encode(pairs.source) @ exact.encode(pairs.target).T).argmax(axis=1)
    assert scores["en_to_xx"] == pytest.approx(100 * (best == np.arange(80)).mean())


def test_english_that_sets_share_is_encoded_once():
    encoder = Table({"yes": [1, 0], "no": [0, 1], "ndiyo": [1, 0.1], "hapana": [0.1, 1], "oo": [0, 1], "hindi": [1, 0]})
    sets = {"swh": PairSet(["yes", "no"], ["ndiyo", "hapana"]), "tgl": PairSet(["no", "yes"], ["hindi", "oo"])}
    results = score_sets(encoder, sets)
    assert (results["swh"]["accuracy"], results["tgl"]["accuracy"]) == (100, 0)
    assert sorted(encoder.seen) == sorted(encoder.vectors)


def test_the_teachers_index_is_searched_with_the_students_vectors(tiny_model):
    encoder, texts = isogloss.load(tiny_model), tiny.sentences(20)
    shifted = Table(dict(zip(texts, np.roll(encoder.encode(texts), 1, axis=0), strict=True)))
    assert score_pairs(encoder, PairSet(texts, texts), teacher=encoder)["xx_to_teacher"] == 100
    assert score_pairs(encoder, PairSet(texts, texts), teacher=shifted)["xx_to_teacher"] == 0


def test_the_worst_miss_comes_first():
    vectors = {"a": [1, 0], "b": [0, 1], "c": [-1, 0], "A": [3, 4], "B": [0, 1], "C": [1, 0]}
    findings = Findings()
    score_sets(Table(vectors), {"swh": PairSet(list("abbc"), list("ABBC"))}, findings=findings)
    assert findings.plain()["misses"] == [
        ["swh", "C", "c", "a", -1, 1],
        ["swh", "A", "a", "b", pytest.approx(0.6), pytest.approx(0.8)],
    ]


def test_a_sentence_that_rounding_moves_far_is_still_settled(data_dir, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(data_dir))
    encoder = isogloss.load("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", precision="float")
    assert score_sets(encoder, tatoeba.find(["aze"])[0])["aze"]["xx_to_en"] == pytest.approx(67.8)  # as MTEB has it
