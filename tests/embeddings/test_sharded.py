from itertools import permutations

import numpy as np
import pytest

from isogloss.corpora.sentence_file import read_sentences
from isogloss.distributed import Rank, launched_rank
from isogloss.embeddings import sharded as embed
from isogloss.embeddings.sharded import embed_file
from isogloss.errors import UserError
from tests.mining.toy import NumberEncoder, write_lines

LINES = [f"line {number}" for number in range(25)]


@pytest.fixture
def text(tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "PART", 10)
    return read_sentences(write_lines(tmp_path / "news.en", LINES))


class Interrupted(NumberEncoder):
    def encode(self, sentences):
        if len(self.seen) >= 20:
            raise KeyboardInterrupt
        return super().encode(sentences)


@pytest.mark.parametrize(("fingerprint", "done"), [("0", 20), ("another model", 0)])
def test_an_interrupted_run_goes_on_unless_the_model_changed(text, tmp_path, fingerprint, done):
    out = tmp_path / "news.npy"
    with pytest.raises(KeyboardInterrupt):
        embed_file(Interrupted(), text, out)
    assert not out.exists()
    encoder = NumberEncoder()
    encoder.fingerprint = fingerprint
    assert embed_file(encoder, text, out)
    assert encoder.seen == LINES[done:]
    np.testing.assert_array_equal(np.load(out), encoder.encode(LINES))
    assert {path.name for path in tmp_path.iterdir()} == {"news.en", "news.npy", "news.npy.json"}


@pytest.mark.parametrize("order", [*permutations(range(2)), (3, 2, 1, 0), (0, 1, 2, 3)])
def test_ranks_share_the_lines_in_any_order(text, tmp_path, order):
    encoder, out = NumberEncoder(), tmp_path / "news.npy"
    finished = [embed_file(encoder, text, out, dtype="float16", rank=Rank(number, len(order))) for number in order]
    assert finished[-1] and not finished[0]
    assert sorted(encoder.seen) == sorted(LINES)
    np.testing.assert_array_equal(np.load(out), encoder.encode(LINES).astype(np.float16))


@pytest.mark.parametrize("keys", [("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_NTASKS")])
def test_the_rank_comes_from_the_launcher(monkeypatch, keys):
    monkeypatch.setenv(keys[0], "1")
    monkeypatch.setenv(keys[1], "3")
    assert launched_rank() == (1, 3)
    monkeypatch.setenv(keys[1], "1")
    with pytest.raises(UserError, match=keys[1]):
        launched_rank()


@pytest.mark.parametrize("lines", [LINES[::-1], LINES[:-1], [*LINES, "more"]])
def test_text_that_changes_meanwhile_is_refused(text, tmp_path, lines):
    write_lines(text.path, lines)
    with pytest.raises(UserError, match="changed"):
        embed_file(NumberEncoder(), text, tmp_path / "news.npy")
