import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from isogloss.errors import UserError
from isogloss.search import exact, quantized
from isogloss.search.exact import neighbours, neighbours_both_ways


def cosines(queries, keys):
    queries, keys = (np.asarray(side, dtype=np.float64) for side in (queries, keys))
    return (queries / np.linalg.norm(queries, axis=1)[:, None]) @ (keys / np.linalg.norm(keys, axis=1)[:, None]).T


def assert_exact(found, table, k):
    np.testing.assert_allclose(found.scores, -np.sort(-table, axis=1)[:, :k], atol=5e-6)
    np.testing.assert_allclose(found.scores, np.take_along_axis(table, found.rows, axis=1), atol=5e-6)
    assert found.scores.dtype == np.float32
    assert (np.diff(np.sort(found.rows, axis=1), axis=1) > 0).all() and (found.rows >= 0).all()


def assert_exact_both_ways(source, target, k=4, **options):
    forward, backward = neighbours_both_ways(source, target, k, **options)
    table = cosines(source, target)
    assert_exact(forward, table, k)
    assert_exact(backward, table.T, k)


@settings(max_examples=25)
@given(sizes=st.tuples(st.integers(1, 700), st.integers(1, 700)), k=st.integers(1, 20), block=st.integers(60, 800))
def test_any_size_and_block_equals_brute_force(device, sizes, k, block):
    rng = np.random.default_rng(sizes)
    source, target = (rng.standard_normal((size, 3 + k), dtype=np.float32) for size in sizes)
    assert_exact_both_ways(source, target, k, device=device, block=block)


SHAPES = {
    "spread": lambda x, side: x,
    "narrow cone": lambda x, side: x + 2,
    "very narrow cone": lambda x, side: x + 50,
    "opposed": lambda x, side: x + (1 if side else -1),
    "one huge dimension": lambda x, side: x + 40 * (np.arange(x.shape[1]) == 3),
    "a clump of copies": lambda x, side: np.where(np.arange(len(x))[:, None] % 3, x, 1),
    "few distinct values": lambda x, side: (x > np.linspace(-1, 2.5, len(x))[:, None]) + 1e-3,
    "all the same": lambda x, side: np.ones_like(x),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("arithmetic", ["fastest", "float32"])
def test_awkward_vectors_stay_exact_over_several_tiles(device, monkeypatch, shape, arithmetic):
    monkeypatch.setattr(exact, "_tile_side", lambda device: 512)
    if arithmetic == "float32":
        monkeypatch.setattr(quantized, "fastest_type", lambda device: torch.float32)
    rng = np.random.default_rng(0)
    source, target = (SHAPES[shape](rng.standard_normal((size, 96)), side) for side, size in enumerate((1100, 1600)))
    assert_exact_both_ways(source, target, device=device)


def test_ordinary_vectors_need_no_float32_product(device, monkeypatch):
    searched = []
    monkeypatch.setattr(exact, "_search_in_float32", lambda queries, keys, best, which: searched.append(len(which)))
    assert_exact_both_ways(*np.random.default_rng(0).standard_normal((2, 2100, 64)), device=device)
    assert searched == [0, 0]


def test_a_corpus_in_order_of_topic_needs_no_float32_product(device, monkeypatch):
    searched = []
    monkeypatch.setattr(exact, "_tile_side", lambda device: 512)
    monkeypatch.setattr(exact, "_search_in_float32", lambda queries, keys, best, which: searched.append(len(which)))
    rng = np.random.default_rng(0)
    source, target = rng.standard_normal((2, 2048, 64)) + rng.standard_normal((4, 64)).repeat(512, axis=0)
    assert_exact_both_ways(source, target, device=device)
    assert searched == [0, 0]


def test_mapped_float16_under_autocast_is_scored_in_float32(device, tmp_path):
    np.save(tmp_path / "v.npy", np.random.default_rng(0).standard_normal((400, 32)).astype(np.float16))
    vectors = np.load(tmp_path / "v.npy", mmap_mode="r")
    with torch.autocast(device, dtype=torch.bfloat16):
        assert_exact(neighbours(vectors[:50], vectors[::-1], device=device), cosines(vectors[:50], vectors[::-1]), 4)


def test_an_empty_side_has_no_neighbours():
    forward, backward = neighbours_both_ways(np.ones((3, 2)), np.ones((0, 2)))
    assert (forward.rows.shape, backward.rows.shape) == ((3, 0), (0, 3))


@pytest.mark.parametrize(
    ("keys", "k", "message"),
    [
        ([[1, 0], [np.nan, 1]], 1, "keys: row 2 .* NaN"),
        ([[0, 0]], 1, "keys: row 1 is all zeros"),
        ([[1, 0, 0]], 1, "rows of 2 numbers and keys of 3"),
        ([1, 0], 1, "shape"),
        ([[1, 0]], 0, "k=0"),
    ],
)
def test_bad_input_is_named(keys, k, message):
    with pytest.raises(UserError, match=message):
        neighbours([[1, 0]], keys, k)
