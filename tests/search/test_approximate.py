import numpy as np
import pytest

from isogloss.mining.retrieval import retrieve
from isogloss.search import choose
from isogloss.search.approximate import IvfIndex, SearchParameters
from isogloss.search.exact import neighbours
from isogloss.search.views import MatrixView

pytest.importorskip("faiss")


def clustered(count, width, spread, seed):
    centres = np.random.default_rng(0).standard_normal((30, width))
    rng = np.random.default_rng(seed)
    return MatrixView(centres[rng.integers(30, size=count)] + spread * rng.standard_normal((count, width)), "vectors")


@pytest.mark.parametrize("width", [32, 17])
def test_the_stated_recall_is_reached_and_truly_reported(width):
    source, target = clustered(2500, width, 0.7, 1), clustered(2000, width, 0.7, 2)
    found = choose.search(source, target, 4, index="approximate", recall=0.95)
    recalls = [
        (ours.rows[:, :, None] == neighbours(queries, keys).rows[:, None]).any(axis=2).mean()
        for ours, queries, keys in ((found.forward, source, target), (found.backward, target, source))
    ]
    assert min(recalls) >= 0.95
    assert found.recall == pytest.approx(min(recalls), abs=0.015)


def test_empty_places_are_not_the_last_row():
    source, target = clustered(1000, 16, 1, 1), clustered(1000, 16, 1, 2)
    forward, backward = (
        IvfIndex(k).search(q, 100, SearchParameters(1, 100)) for q, k in ((source, target), (target, source))
    )
    assert (forward.rows == -1).any()
    pairs = retrieve(forward, backward, margin="distance", retrieval="forward", k=100)
    first, second = pairs.source[0], pairs.target[0]
    means = [found.scores[row][found.rows[row] >= 0].mean() for found, row in ((forward, first), (backward, second))]
    cosine = forward.scores[first][forward.rows[first] == second][0]
    assert pairs.target.min() >= 0
    assert pairs.score[0] == pytest.approx(cosine - np.mean(means), abs=1e-5)


@pytest.mark.parametrize(
    ("limit", "spread", "approximate"), [(10**6, 0.2, False), (1000, 0.2, True), (1000, 50, False)]
)
@pytest.mark.slow
def test_auto_takes_an_index_only_where_it_pays(monkeypatch, limit, spread, approximate):
    monkeypatch.setattr(choose, "APPROXIMATE_FROM", limit)
    sides = clustered(2000, 32, spread, 1), clustered(2000, 32, spread, 2)
    assert (choose.search(*sides, 4, index="auto", recall=0.9, device="cpu").recall is not None) == approximate
