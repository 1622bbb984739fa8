"""The fast path against sentence-transformers' own computation."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.encoders import encoder as encoder_module
from isogloss.encoders.architectures import network_of
from isogloss.encoders.attention import attention
from isogloss.encoders.batch import lay_out
from isogloss.encoders.tokens import Tokens, offsets_of
from tests import tiny

TEXTS = [*tiny.sentences(40), "", " red  cat ", "ნინო", "red cat " * 20, "unknown words are spelled out", "<s> a"]
SHAPES = {
    "minilm": {"architecture": "bert"},
    "xlmr": {"architecture": "xlm-roberta"},
    "labse": {"architecture": "bert", "pooling": "cls", "dense": True},
    "distilmbert": {"architecture": "distilbert"},
    "mpnet": {"architecture": "mpnet"},
    "max-pooled": {"architecture": "bert", "pooling": "max"},
}


@pytest.fixture(scope="module", params=SHAPES)
def folder(request, tmp_path_factory):
    return tiny.build_model(tmp_path_factory.mktemp(request.param), **SHAPES[request.param])


def test_only_known_architectures_are_packed(folder):
    assert isogloss.load(folder).network.packs == (not folder.parent.name.startswith(("mpnet", "max")))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 2e-2)])
def test_vectors_match(folder, device, precision, tolerance):
    plain = SentenceTransformer(str(folder), device="cpu").encode(TEXTS)
    fast = isogloss.load(folder, device=device, precision=precision).encode(TEXTS)
    assert fast.dtype == np.float32
    np.testing.assert_allclose(fast, plain, atol=tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 6e-2)])
def test_gradients_match(folder, device, dtype, tolerance):
    model = SentenceTransformer(str(folder), device=device).eval()
    targets = torch.randn(len(TEXTS), 32, generator=torch.Generator().manual_seed(0)).to(device)

    def gradients(vectors):
        model.zero_grad()
        (F.normalize(vectors) * targets).sum().backward()
        return {name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None}

    features = {k: v.to(device) if torch.is_tensor(v) else v for k, v in model.preprocess(TEXTS).items()}
    plain = gradients(model(features)["sentence_embedding"])
    network = network_of(model)
    batch = network.collate(network.tokenize(TEXTS)[0], dtype, width_step=32, training=True).to(torch.device(device))
    fast = gradients(network(batch, dtype, words=network.table(batch.ids)))
    assert fast.keys() == plain.keys()
    if model[1].pooling_mode == "max" and dtype == torch.bfloat16:
        tolerance = 0.25  # rounding changes which token holds a maximum
    floor = 0.01 * max(gradient.norm() for gradient in plain.values())  # a key's bias has no gradient but noise
    for name, gradient in plain.items():
        assert (fast[name] - gradient).norm() <= tolerance * max(gradient.norm(), floor), name


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "FacebookAI/xlm-roberta-base"]
)
def test_real_models_match(name):
    texts = ["Habari za asubuhi.", "მე მიყვარს კითხვა.", " Бу минем атым. ", "word " * 600, ""]
    encoder = isogloss.load(name, device="cpu", precision="float32")
    np.testing.assert_allclose(encoder.encode(texts), encoder.model.encode(texts, normalize_embeddings=True), atol=1e-5)
    assert encoder.sentences_cut == 1


@given(st.lists(st.integers(1, 40), min_size=1, max_size=60), st.sampled_from(["padded", "packed", "flat"]))
def test_every_token_gets_its_own_slot(lengths, layout):
    tokens = Tokens(np.arange(sum(lengths)) + 10, offsets_of(np.array(lengths)))
    batch = lay_out(tokens, layout, pad_id=1, width_step=8)
    assert int((batch.sentence_ids < len(lengths)).sum()) == sum(lengths)
    for sentence, (start, length) in enumerate(zip(batch.starts.tolist(), lengths, strict=True)):
        slots = slice(start, start + length)
        assert batch.ids[slots].tolist() == tokens.take(np.array([sentence])).ids.tolist()
        assert batch.positions[slots].tolist() == list(range(length))
        assert set(batch.sentence_ids[slots].tolist()) == {sentence}
        assert layout == "flat" or start % batch.width + length <= batch.width


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.integers(1, 3))
def test_flat_attention_on_a_cpu_is_each_sentences_own(lengths, heads):
    batch = lay_out(Tokens(np.arange(sum(lengths)), offsets_of(np.array(lengths))), "flat", pad_id=0, width_step=16)
    inputs = torch.randn(len(batch.ids), 3 * heads * 4, generator=torch.Generator().manual_seed(0))
    mixed = attention(batch, heads, torch.float32)(inputs)
    assert mixed.isfinite().all()
    for start, length in zip(batch.starts.tolist(), lengths, strict=True):
        own = inputs[start : start + length].view(length, 3, heads, 4).permute(1, 2, 0, 3)
        plain = F.scaled_dot_product_attention(*own).transpose(0, 1).flatten(1)
        torch.testing.assert_close(mixed[start : start + length], plain)


def test_batches_on_several_threads_come_back_in_order(tiny_model, monkeypatch):
    monkeypatch.setattr(encoder_module, "_CPU_BATCH_TOKENS", 8)
    encoder, before = isogloss.load(tiny_model, device="cpu", precision="float32"), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        np.testing.assert_allclose(encoder.encode(TEXTS), encoder.model.encode(TEXTS), atol=1e-5)
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3
    finally:
        torch.set_num_threads(before)
