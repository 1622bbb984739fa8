"""The store, caches, sampler, schedule, head and optimiser, each against a plain computation."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.corpora.corpus import find_corpora
from isogloss.embeddings import mapped
from isogloss.training.data.sampler import Sampler, shares
from isogloss.training.data.store import Subcorpus
from isogloss.training.data.summary import token_cost
from isogloss.training.data.tokens import open_tokens
from isogloss.training.initialization.head import ridge
from isogloss.training.optimizers import RowOptimizer
from isogloss.training.schedule import RunState, Schedule
from isogloss.training.settings import TrainSettings
from isogloss.training.teachers.reading import check_columns
from isogloss.training.teachers.teacher import Teacher
from tests import tiny
from tests.runs import store_as_labelled, store_of

TEACHERS = [f"sentence-transformers/{name}" for name in ("all-MiniLM-L6-v2", "paraphrase-MiniLM-L12-v2")]


def test_held_out_sentences_never_reach_training(tmp_path):
    english = tiny.sentences(100)
    tiny.write_pairs(tmp_path / "a.en-sw.tsv", english + english[:7], "swh")
    tiny.write_pairs(tmp_path / "b.en-ka.tsv", [text.upper() + "!" for text in english[:60]], "kat")
    store = store_of(tmp_path, held_out=8)
    assert {language: len(pairs.target) for language, pairs in store.held_out.items()} == {"swh": 8, "kat": 6}
    assert store.corpora[0].dropped["duplicate"] == 7
    trained = {text.lower().strip("!") for text in store.pairs(store.rows[:]).source}
    held = {text.lower().strip("!") for pairs in store.held_out.values() for text in pairs.source}
    assert trained == set(english) - held
    assert sum(part.size + part.held_out + sum(part.dropped.values()) for part in store.corpora) == 167


def test_a_corpus_of_test_sentences_alone_is_refused(tmp_path):
    path = tiny.write_pairs(tmp_path / "a.en-sw.tsv", tiny.sentences(5), "swh")
    with pytest.raises(isogloss.UserError, match=r"a\.en-sw\.tsv.*test sentence: 5"):
        store_of(path, tests=tiny.sentences(5))


@pytest.mark.slow
def test_caches_hold_the_plain_values_and_follow_their_inputs(tmp_path, world, tiny_model, monkeypatch):
    monkeypatch.setattr(mapped, "_RESIDENT_BYTES", 0)
    monkeypatch.setattr(mapped, "_ROWS_AT_ONCE", 7)
    path, pairs = tmp_path / "a.en-sw.tsv", np.array([3, 1, 3, *range(20)])
    short = isogloss.load(tiny_model, precision="float32")
    short.model.max_seq_length = 4
    teachers = [isogloss.load(name, precision="float32") for name in (world.teacher, tiny_model)] + [short]
    for seed in (0, 1):
        english = tiny.sentences(20, seed)
        store = store_of(tiny.write_pairs(path, english, "swh"))
        for teacher in teachers:
            vectors, rows = Teacher(store, teacher).vectors(pairs)
            np.testing.assert_allclose(vectors[rows], teacher.model.encode([english[row] for row in pairs]), atol=1e-3)
            warm = Teacher(store, teacher)
            np.testing.assert_array_equal(warm.vectors(pairs)[0], vectors)
            assert warm.seconds == 0
        for limit in (5, 20):
            network = teachers[0].network
            tokens = open_tokens(store, network, limit)[0].take(2 * pairs)
            plain = network.tokenizer([english[row] for row in pairs], truncation=True, max_length=limit)["input_ids"]
            assert tokens.ids.tolist() == [token for ids in plain for token in ids]


def parts_of(*sizes):
    starts = np.cumsum([0, *(size for _, size in sizes)])
    return [Subcorpus(language, "", start, size, 0, {}) for (language, size), start in zip(sizes, starts, strict=False)]


def test_shares_by_hand():
    parts = parts_of(("a", 900), ("a", 100), ("a", 0), ("b", 5))
    np.testing.assert_allclose(shares(parts, 0), [0.45, 0.05, 0, 0.5])
    np.testing.assert_allclose(shares(parts, 0.5), [0.375, 0.125, 0, 0.5])
    np.testing.assert_allclose(shares(parts, 1), [0.25, 0.25, 0, 0.5])


@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 64), st.integers(0, 5))
def test_draws_are_balanced_even_and_resumable(first, second, window, start):
    def draws(begin):
        sampler = Sampler(parts_of(("a", first), ("b", second)), seed=0, source_balance=0, window=window)
        return np.concatenate(list(islice(sampler.windows(begin), 6 - begin)))

    everything = draws(0)
    np.testing.assert_array_equal(draws(start), everything[start * window :])
    assert abs((everything < first).sum() - len(everything) / 2) <= 3
    counts = Counter(everything.tolist())
    for rows in (range(first), range(first, first + second)):
        assert np.ptp([counts[row] for row in rows]) <= 1


@pytest.mark.parametrize(("warmup_steps", "peak"), [(None, 10), (4, 3), (10_000, 10)])
def test_warm_up_is_capped_by_its_share_of_the_run(warmup_steps, peak):
    optimizer = {"warmup": 0.1, "warmup_steps": warmup_steps}
    settings = TrainSettings.from_keys(student="minilm", trainer={"max_steps": 100}, batch_size=1, optimizer=optimizer)
    schedule, rates = Schedule(settings, RunState(), epoch_pairs=1000, on_cpu=True), []
    while not schedule.finished:
        rates.append(schedule.rate_factor())
        schedule.advance(1, teacher_seconds=0)
    assert (len(rates), int(np.argmax(rates))) == (100, peak)
    assert 0 < rates[-1] < 0.01 and 0.99 < rates[peak] <= 1
    np.testing.assert_allclose(np.diff(rates[peak:], 2), 0, atol=1e-12)


def test_ridge_recovers_a_linear_map_and_keeps_the_identity():
    generator = torch.Generator().manual_seed(0)
    inputs, truth = torch.randn(2000, 8, generator=generator) + 3, torch.randn(5, 8, generator=generator)
    weight, bias = ridge(inputs, inputs @ truth.T + 2)
    torch.testing.assert_close(weight, truth, atol=0.05, rtol=0)
    torch.testing.assert_close(inputs @ weight.T + bias, inputs @ truth.T + 2, atol=0.25, rtol=0)
    torch.testing.assert_close(ridge(inputs[:3], 2 * inputs[:3])[0], 2 * torch.eye(8))


def test_the_row_optimiser_is_adam_without_momentum_on_rows_of_one_number():
    table, plain = torch.zeros(3, 1), torch.zeros(1, requires_grad=True)
    ours, adam = RowOptimizer(3, settling=0), torch.optim.Adam([plain], lr=0.1, betas=(0.0, 0.999))
    for gradient in (0.5, -2.0, 1.0):
        plain.grad = torch.tensor([gradient])
        adam.step()
        ours.step(table, torch.tensor([1]), torch.tensor([[gradient]]), 0.1)
    torch.testing.assert_close(table.flatten(), torch.tensor([0, plain.item(), 0]), atol=1e-4, rtol=0)

    table, ours = torch.zeros(1, 2), RowOptimizer(1, settling=0.5)
    for _ in range(4):
        ours.step(table, torch.tensor([0]), torch.tensor([[3.0, -3.0]]), 1)
    assert table[0, 1].item() == pytest.approx(sum(count**-0.5 for count in (1, 2, 3, 4)), rel=1e-3)


@pytest.mark.slow
def test_token_cost_by_hand(tiny_model):
    assert token_cost(isogloss.load(tiny_model).network, ["red cat", "ab ნინო"]) == (5 / 4, 20)


@pytest.mark.parametrize(
    ("order", "warning"), [((0, 1), ""), ((1, 0), "look swapped"), ((1, 2), "not look like English")]
)
@pytest.mark.parametrize("teacher", TEACHERS)
@pytest.mark.slow
def test_the_teacher_notices_a_wrong_english_side(caplog, teacher, order, warning):
    from isogloss.corpora.sources import STARTER

    swahili, tagalog = (list(find_corpora(STARTER / code).towards("eng")[0]) for code in ("swh", "tgl"))
    rows = [(*pair, other) for pair, (_, other) in zip(swahili, tagalog, strict=True)]
    store = store_as_labelled([(row[order[0]], row[order[1]]) for row in rows], "eng", "swh")
    check_columns(store, isogloss.load(teacher, precision="float"))
    said = caplog.text
    assert warning in said if warning else not said


@pytest.mark.parametrize("teacher", TEACHERS)
@pytest.mark.slow
def test_real_corpora_raise_no_false_alarm(data_dir, caplog, teacher):
    check_columns(store_of(data_dir / "parallel" / "tat"), isogloss.load(teacher, precision="float"))
    assert not caplog.text
