import os
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import numpy as np
import pytest

from isogloss.corpora.sentence_file import read_sentences
from isogloss.distributed import Rank, launched_rank
from isogloss.embeddings import encoding
from isogloss.embeddings.sharded import ShardedOutput
from isogloss.errors import UserError
from tests.mining.toy import NumberEncoder, embed, write_lines

LINES = [f"line {number}" for number in range(25)]
FILES = {"news.en", "news.npy", "news.npy.json"}


@pytest.fixture
def text(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "PART", 10)
    return write_lines(tmp_path / "news.en", LINES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "news.npy"


class Interrupted(NumberEncoder):
    def encode(self, sentences):
        if len(self.seen) >= 20:
            raise KeyboardInterrupt
        return super().encode(sentences)


class Changed(NumberEncoder):
    """Another model, or the same at another precision, under the same name."""

    def __init__(self, **changes):
        super().__init__()
        vars(self).update(changes)

    def encode(self, sentences):
        return -super().encode(sentences)


CHANGES = [{"fingerprint": "retrained"}, {"arithmetic": "int8"}]


def interrupt(text, out):
    with pytest.raises(KeyboardInterrupt):
        embed(Interrupted(), text, out)
    assert not out.exists()


def assert_finished(out, encoder):
    np.testing.assert_array_equal(np.load(out), encoder.encode(LINES))
    assert {path.name for path in out.parent.iterdir()} == FILES


def test_an_interrupted_run_goes_on(text, out):
    interrupt(text, out)
    encoder = NumberEncoder()
    assert embed(encoder, text, out)
    assert encoder.seen == LINES[20:]
    assert_finished(out, encoder)


@pytest.mark.parametrize("change", CHANGES)
def test_parts_of_other_weights_or_another_precision_are_not_used(text, out, change):
    interrupt(text, out)
    assert embed(Changed(**change), text, out)
    assert_finished(out, Changed())


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_part_that_was_cut_short_is_made_again(text, out, ranks):
    interrupt(text, out)
    (table,) = out.parent.glob(".parts-*/*.npy")
    os.truncate(table, table.stat().st_size // 2)
    encoder = NumberEncoder()
    assert [embed(encoder, text, out, rank=Rank(number, ranks)) for number in range(ranks)][-1]
    assert sorted(encoder.seen) == LINES[10:]
    assert_finished(out, encoder)


def test_cached_vectors_that_were_cut_short_are_made_again(text):
    path = encoding.cached_vectors(NumberEncoder(), read_sentences(text)).path
    os.truncate(path, path.stat().st_size - 1)
    vectors = encoding.cached_vectors(encoder := NumberEncoder(), read_sentences(text))
    assert encoder.seen == LINES[20:]
    np.testing.assert_array_equal(vectors.matrix, encoder.encode(LINES))


@pytest.mark.parametrize(("change", "overwrite"), [(CHANGES[0], False), (CHANGES[0], True), (CHANGES[1], True)])
def test_ranks_never_keep_the_vectors_of_an_earlier_model_at_that_path(text, out, change, overwrite):
    embed(NumberEncoder(), text, out)
    finished = [embed(Changed(**change), text, out, rank=Rank(number, 2), overwrite=overwrite) for number in (0, 1)]
    assert finished == [False, True]
    assert_finished(out, Changed())


@pytest.mark.parametrize("weights", [{}, {"fingerprint": "retrained"}])
@pytest.mark.parametrize(("change", "dtype"), [({"arithmetic": "int8"}, "float32"), ({}, "float16")])
def test_ranks_do_not_replace_a_file_of_another_precision_or_dtype_unasked(text, out, weights, change, dtype):
    embed(NumberEncoder(), text, out)
    with pytest.raises(UserError, match="overwrite=true"):
        embed(Changed(**weights, **change), text, out, dtype=dtype, rank=Rank(1, 2))
    assert_finished(out, NumberEncoder())


def test_ranks_do_not_replace_another_models_file_unasked(text, out):
    embed(NumberEncoder(), text, out)
    with pytest.raises(UserError, match="already exists"):
        embed(Changed(name="another", fingerprint="another"), text, out, rank=Rank(1, 2))
    assert_finished(out, NumberEncoder())


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_second_command_with_the_same_out_is_refused(text, out, ranks):
    first = ShardedOutput(out, read_sentences(text), model="numbers", overwrite=False, rank=Rank(0, ranks))
    with first.claimed(), pytest.raises(UserError, match="another command is writing"):
        embed(Changed(fingerprint="another"), text, out, overwrite=True)


def test_ranks_that_run_at_once_write_one_whole_file(text, out):
    with ThreadPoolExecutor(4) as pool:
        assert any([*pool.map(lambda number: embed(NumberEncoder(), text, out, rank=Rank(number, 4)), range(4))])
    assert_finished(out, NumberEncoder())


@pytest.mark.parametrize("order", [*permutations(range(2)), (3, 2, 1, 0), (0, 1, 2, 3)])
def test_ranks_share_the_lines_in_any_order(text, out, order):
    encoder = NumberEncoder()
    finished = [embed(encoder, text, out, dtype="float16", rank=Rank(number, len(order))) for number in order]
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
def test_text_that_changes_meanwhile_is_refused(text, out, lines):
    output = ShardedOutput(out, read_sentences(text), model="numbers", overwrite=False)
    write_lines(text, lines)
    with pytest.raises(UserError, match="changed"):
        output.write(NumberEncoder())
