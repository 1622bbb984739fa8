"""Prompts, truncate_dim and fingerprints, against sentence-transformers' own computation."""

import json
import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss import migration
from isogloss.encoders.network import tokenizer_of
from isogloss.files import digest
from tests import tiny

TEXTS = [*tiny.sentences(12), "", "red cat " * 50]
PROMPTS = {"query": "old teacher : ", "document": "book : "}


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def folder(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


@pytest.mark.parametrize(
    ("pooling", "include_prompt", "packs"),
    [("mean", True, True), ("mean", False, True), ("cls", True, True), ("cls", False, False), ("max", False, False)],
)
def test_prompts_give_the_librarys_vectors(folder, caplog, pooling, include_prompt, packs):
    edit(folder / "config_sentence_transformers.json", prompts=PROMPTS, default_prompt_name="query")
    edit(folder / "1_Pooling" / "config.json", pooling_mode=pooling, include_prompt=include_prompt)
    choices = [{}, {"prompt_name": "document"}, {"prompt": "tall goat "}, {"prompt": ""}]
    encoders = [isogloss.load(folder, precision="float32", **choice) for choice in choices]
    assert not caplog.text
    plain = SentenceTransformer(str(folder), device="cpu")
    for encoder, choice in zip(encoders, choices, strict=True):
        assert encoder.network.packs == packs
        np.testing.assert_allclose(encoder.encode(TEXTS), plain.encode(TEXTS, **choice), atol=1e-5)
    assert len({encoder.fingerprint for encoder in encoders}) == len(choices)


def test_an_unknown_prompt_name_or_precision_is_refused(folder):
    with pytest.raises(isogloss.UserError, match="did you mean query"):
        isogloss.load(folder, prompt_name="qery")
    with pytest.raises(isogloss.UserError, match=r"precision=half .*bfloat16"):
        isogloss.load(folder, precision="half")


def test_a_saved_truncate_dim_is_applied(folder, tiny_model):
    edit(folder / "config_sentence_transformers.json", truncate_dim=12)
    encoder = isogloss.load(folder, precision="float32")
    expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, normalize_embeddings=True)
    assert encoder.width == 12 and encoder.fingerprint != isogloss.load(tiny_model).fingerprint
    np.testing.assert_allclose(encoder.encode(TEXTS), expected, atol=1e-5)


def store_padding(folder):
    model = SentenceTransformer(str(folder), device="cpu")
    model.tokenizer.backend_tokenizer.enable_padding(pad_id=1, pad_token="<pad>")
    model.tokenizer.backend_tokenizer.enable_truncation(48)
    model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))


def test_a_fingerprint_does_not_depend_on_use(folder, tiny_model):
    store_padding(folder)
    unused, used, used_by_the_library = (isogloss.load(folder) for _ in range(3))
    used.encode(TEXTS)
    used_by_the_library.model.encode(TEXTS)
    assert unused.fingerprint == used.fingerprint == used_by_the_library.fingerprint


def as_released(encoder):
    """The fingerprint as 0.2.0 took it: with whatever the tokenizer's JSON holds at the time."""
    model, tokenizer = encoder.model, digest(tokenizer_of(encoder.model).backend_tokenizer.to_str())
    modules = [repr(module) for module in list(model)[1:]]
    return digest(encoder._weights_fingerprint, tokenizer, modules, model.max_seq_length, None)


def test_the_releases_fingerprints_match_their_model_and_no_other(folder, world):
    store_padding(folder)
    encoder, stored = isogloss.load(folder), []
    for use in (len, encoder.encode, encoder.model.encode):
        use(TEXTS)
        stored.append(as_released(encoder))
    assert len(set(stored)) == 3 and migration.released_fingerprint(encoder) == stored[0]
    assert all(migration.is_same_teacher(isogloss.load(folder), fingerprint) for fingerprint in stored)
    assert not any(migration.is_same_teacher(isogloss.load(world.teacher), fingerprint) for fingerprint in stored)
