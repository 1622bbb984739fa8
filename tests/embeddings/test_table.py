import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isogloss.embeddings.table import VectorTable

TRUTH = np.random.default_rng(0).standard_normal((40, 6)).astype(np.float16)
ALL = np.arange(len(TRUTH))


def fetch(path, rows, computed):
    def compute(missing):
        computed.extend(rows[missing].tolist())
        return TRUTH[rows[missing]].astype(np.float32)

    return VectorTable(path, rows=len(TRUTH), width=6, dtype="float16").fetch(rows, compute)


@settings(max_examples=20)
@given(requests=st.lists(st.lists(st.integers(0, 39), unique=True), max_size=6))
def test_each_row_is_computed_once_whoever_asks_and_in_any_order(tmp_path_factory, requests):
    path, computed = tmp_path_factory.mktemp("table") / "v.npy", []
    with ThreadPoolExecutor(3) as pool:
        fetched = list(pool.map(lambda rows: fetch(path, np.array(rows, int), computed), requests))
    for rows, vectors in zip(requests, fetched, strict=True):
        np.testing.assert_array_equal(vectors, TRUTH[rows])
    assert sorted(computed) == sorted({row for rows in requests for row in rows})


def scribble(path, place):
    with path.open("rb+") as file:
        file.seek(place, os.SEEK_END if place < 0 else os.SEEK_SET)
        file.write(b"??")


@pytest.mark.parametrize(
    ("name", "damage", "lost"),
    [
        ("v.npy", lambda path: os.truncate(path, path.stat().st_size - 13), [38, 39]),
        ("v.npy", lambda path: os.truncate(path, 20), ALL),
        ("v.npy", lambda path: scribble(path, -20), [38]),
        ("v.npy", lambda path: scribble(path, 0), []),
        ("v.npy", os.remove, ALL),
        ("v.npy.checksums", lambda path: os.truncate(path, 37 * 8 + 3), [37, 38, 39]),
        ("v.npy.checksums", os.remove, ALL),
    ],
)
def test_only_damaged_rows_are_made_again(tmp_path, name, damage, lost):
    fetch(tmp_path / "v.npy", ALL, [])
    damage(tmp_path / name)
    np.testing.assert_array_equal(fetch(tmp_path / "v.npy", ALL, computed := []), TRUTH)
    assert computed == list(lost)
    np.testing.assert_array_equal(np.load(tmp_path / "v.npy"), TRUTH)
