"""int8 against float32."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

import isogloss
from isogloss.cli.evaluate import main
from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.sources import STARTER
from isogloss.encoders import calibration
from isogloss.encoders.int8 import Int8FeedForward, Int8Linear
from isogloss.hardware import has_native_bfloat16
from tests import tiny

needs_hardware = pytest.mark.skipif(not has_native_bfloat16(torch.device("cpu")), reason="int8 goes with bfloat16")


def error(found, expected):
    return float((found.float() - expected).norm() / expected.norm())


@needs_hardware
@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([1, 7, 200]), st.sampled_from([0, 30]))
@torch.inference_mode()
def test_layers_bear_channels_far_larger_than_the_rest(seed, rows, offset):
    torch.manual_seed(seed)
    up, down = torch.nn.Linear(64, 256), torch.nn.Linear(256, 64)
    up.weight[:3] *= 100
    down.weight[:, :3] /= 100
    sample, inputs = (torch.randn(count, 64) for count in (800, rows))
    block = Int8FeedForward(up, down, sample)
    assert error(block(inputs), down(F.gelu(up(inputs)))) < 0.05
    sample[:, 0] += offset
    inputs[:, 0] += offset
    spread = up(sample).std(0)  # so that every output counts, and not the three large ones alone
    assert error(Int8Linear(up.weight, up.bias, sample)(inputs) / spread, up(inputs) / spread) < 0.03


@needs_hardware
@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta", "distilbert"])
@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_a_narrow_model_runs_in_int8_only_if_asked(tmp_path, architecture, pooling):
    folder, texts = tiny.build_model(tmp_path, architecture, pooling=pooling), ["", *tiny.sentences(30), "red " * 99]
    auto, int8 = (isogloss.load(folder, device="cpu", precision=name) for name in ("auto", "int8"))
    assert (auto.arithmetic, int8.arithmetic) == ("bfloat16", "int8")
    assert (int8.encode(texts) * int8.exact.encode(texts)).sum(axis=1).min() > 0.995


@pytest.mark.slow
@needs_hardware
@pytest.mark.parametrize("name", ["paraphrase-multilingual-MiniLM-L12-v2", "all-MiniLM-L6-v2"])
def test_real_models_run_in_int8_unless_it_would_move_their_vectors(name, monkeypatch):
    encoder = isogloss.load(f"sentence-transformers/{name}", device="cpu")
    texts = [text for corpus in find_corpora(STARTER).towards("eng") for pair in list(corpus)[::40] for text in pair]
    texts.append(" ".join(texts))
    vectors = encoder.encode(texts)
    cosines = (vectors * encoder.model.encode(texts, normalize_embeddings=True)).sum(axis=1)
    assert encoder.arithmetic == "int8"
    assert cosines.mean() > 0.997 and cosines.min() > 0.99
    np.testing.assert_allclose((encoder.encode(texts[:-1]) * vectors[:-1]).sum(axis=1), 1, atol=2e-3)
    assert encoder.encode(texts[3]) @ encoder.exact.encode(texts[3]) > 0.9998  # too little for int8 to pay
    monkeypatch.setattr(calibration, "_MOST_ERROR", 1e-4)
    assert calibration.int8_layers(encoder.network, always=False) is None


@needs_hardware
@pytest.mark.parametrize("precision", ["auto", "int8"])
def test_scores_are_in_int8_only_if_asked(run_command, world, tiny_model, tmp_path, monkeypatch, precision):
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))
    monkeypatch.setattr(calibration, "_NARROWEST", 1)
    calls, quantize = [], calibration.quantize
    monkeypatch.setattr(calibration, "quantize", lambda *arguments: calls.append(quantize(*arguments)))
    keys = "benchmarks=[tatoeba]", "languages=[swh]", "device=cpu", f"precision={precision}"
    assert run_command(main, f"ckpt={tiny_model}", f"out={tmp_path}", *keys).code == 0
    assert len(calls) == (precision == "int8")


def test_a_cpu_without_bfloat16_runs_in_float32(tiny_model, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    monkeypatch.setattr(calibration, "_NARROWEST", 1)
    assert isogloss.load(tiny_model, device="cpu").arithmetic == "float32"
    with pytest.raises(isogloss.UserError, match="precision=int8 needs"):
        isogloss.load(tiny_model, device="cpu", precision="int8")
