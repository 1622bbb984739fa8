"""format1/ is what make.py stored under commit 982f08c, with Python 3.11 and that commit's constraints.txt."""

from pathlib import Path

import numpy as np
import pytest

import isogloss
from isogloss.cli import mine

STORED = Path(__file__).parent / "format1"
TEXT = STORED / "data" / "tatoeba" / "tatoeba.swh-eng"


@pytest.mark.parametrize("run", ["transformer", "bilstm"])
@pytest.mark.parametrize("part", ["", "model", "checkpoints/best.ckpt"])
def test_a_stored_run_gives_its_stored_vectors(run, part):
    sentences = Path(f"{TEXT}.swh").read_text().splitlines()
    vectors = isogloss.load(STORED / run / part, precision="float32").encode(sentences)
    np.testing.assert_allclose(vectors, np.load(STORED / f"{run}.swh.npy"), atol=1e-5)


def rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_stored_vectors_are_searched_beside_new_ones_of_their_model(run_command, tmp_path):
    sides = f"source={TEXT}.swh", f"target={TEXT}.eng", f"source_vectors={STORED / 'transformer.swh.npy'}"
    out = tmp_path / "mined.tsv"
    how = f"ckpt={STORED / 'transformer'}", f"out={out}", "threshold=null", "precision=float32"
    assert run_command(mine.main, *sides, *how).code == 0
    new, old = (
        {(source, target): float(score) for score, source, target in rows(path)} for path in (out, STORED / "mined.tsv")
    )
    assert new == pytest.approx(old, abs=1e-4)
