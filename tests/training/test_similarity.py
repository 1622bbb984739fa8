"""What lets one student both mine and judge similarity: a loss on the last teacher's part, and rates by layer."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

import isogloss
from isogloss import losses
from isogloss.training.objectives.loss import DistillationLoss
from tests import runs, tiny


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(3))
def test_the_similarity_gap_is_the_divergence_of_softened_cosines(seed):
    vectors, targets, others = np.random.default_rng(seed).normal(size=(3, 7, 5))
    theirs, ours = (softmax(unit(side) @ unit(others).T / 0.1, axis=1) for side in (targets, vectors))
    gap = losses.similarity_gap(*map(torch.from_numpy, (vectors, targets, others)))
    assert gap.numpy() == pytest.approx(entropy(theirs, ours, axis=1))


@pytest.mark.parametrize(("joined", "similarity"), [(True, 2), (True, 0), (False, 2)])
@pytest.mark.slow
def test_each_term_gets_its_teachers_part(train, world, tiny_model, monkeypatch, joined, similarity):
    found, plain, width = [], DistillationLoss.forward, isogloss.load(world.teacher).width

    def noting(self, vectors, teacher):
        each = plain(self, vectors, teacher)
        found.append((each.detach(), vectors.detach(), teacher.targets, teacher.negatives[:100]))
        return each

    monkeypatch.setattr(DistillationLoss, "forward", noting)
    teachers = f"[{tiny_model},{world.teacher}]" if joined else world.teacher
    keys = f"teacher.name={teachers}", f"loss.similarity={similarity}", "loss.negatives=100", "trainer.precision=32"
    assert train(*keys, "trainer.max_steps=1").code == 0
    [(each, *sides)] = found
    expected = losses.squared_error(*sides[:2]) + losses.info_nce(*sides, temperature=0.05, same_above=0.9)
    expected += similarity * losses.similarity_gap(*(side[:, -width:] for side in sides))
    torch.testing.assert_close(each, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_the_similarity_term_alone_teaches_the_teachers_cosines(train, world, tmp_path):
    texts = tiny.sentences(60)

    def cosines(name):
        vectors = isogloss.load(name).encode(texts)
        return (vectors @ vectors.T)[np.triu_indices(len(texts), 1)]

    keys = "loss=mse", "loss.mse=0", "loss.similarity=1", "head_pairs=0", "english_share=1"
    assert train(*keys, "trainer.max_steps=150").code == 0
    wanted = cosines(world.teacher)
    before, after = (np.corrcoef(cosines(name), wanted)[0, 1] for name in (world.student, tmp_path / "run"))
    assert 1 - after < (1 - before) / 2


@pytest.mark.slow
def test_a_lower_layer_moves_by_its_share_of_the_rate(train, world, tmp_path):
    keys = "optimizer.layer_decay=0.25", "optimizer.warmup=0", "optimizer.weight_decay=0", "trainer.log_every_n_steps=1"
    assert train(*keys, "keep_known=false", "trainer.max_steps=1").code == 0
    before, after = isogloss.load(world.student).model.state_dict(), runs.checkpoint(tmp_path / "run")["state_dict"]
    [rate] = [row["lr"] for row in runs.metrics(tmp_path / "run") if row.get("lr")]

    def moved(ending):  # Adam's first step is as long as its rate
        [name] = [name for name in before if name.endswith(ending)]
        return (after[name] - before[name].cpu()).abs().max().item() / float(rate)

    assert moved("layer.1.intermediate.dense.weight") == pytest.approx(1, rel=0.01)
    assert moved("layer.0.intermediate.dense.weight") == pytest.approx(0.25, rel=0.01)
    assert moved("embeddings.LayerNorm.bias") == pytest.approx(0.25, rel=0.01)
