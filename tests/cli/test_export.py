import json
import sys

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli.export import main
from tests import runs, tiny


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_a_trimmed_student_keeps_its_vectors_and_spells_other_words(train, run_command, world, tmp_path, architecture):
    train(f"student.name={tiny.build_transformer(tmp_path / 'student', architecture)}", "trainer.max_steps=40")
    run, out = tmp_path / "run", tmp_path / "small"
    result = run_command(main, f"ckpt={run}", f"out={out}", f"vocabulary={world.data / 'parallel'}", "languages=[sw]")
    assert result.code == 0
    small, full = SentenceTransformer(str(out), device="cpu"), SentenceTransformer(str(run / "model"), device="cpu")
    assert len(full.tokenizer) - len(small.tokenizer) == len(tiny.ENGLISH)  # the other made-up language
    assert small.dtype == torch.float32
    texts = [text for english in tiny.sentences(9, seed=7) for text in (english, tiny.translate(english, "swh"))]
    np.testing.assert_allclose(small.encode(texts), full.encode(texts), atol=2e-3)
    np.testing.assert_allclose(isogloss.load(out, precision="float32").encode(texts), small.encode(texts), atol=1e-5)
    assert small.tokenizer.tokenize(tiny.translate("red", "kat")) == ["d", "##e", "##r", "##k", "##a"]
    assert (out / "model.safetensors").stat().st_size < 0.55 * (run / "model" / "model.safetensors").stat().st_size
    accuracy = result.out.split("tatoeba/swh")[1].split()[1]
    assert f" | {accuracy} |" in (out / "README.md").read_text()
    assert json.loads((out / "isogloss.json").read_text())["teacher"] == "model (local)"
    runs.assert_refused(run_command(main, f"ckpt={run}", f"out={run}"), "in use")


@pytest.mark.parametrize(
    "name", ["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "FacebookAI/xlm-roberta-base"]
)
def test_a_real_unigram_vocabulary_is_trimmed(run_command, tmp_path, monkeypatch, name):
    monkeypatch.setenv("ISOGLOSS_DATA", str(tmp_path))
    texts = ["The children are reading <mask>.", "Watoto wanasoma."]
    (tmp_path / "a.en-sw.tsv").write_text("\t".join(texts) + "\n")
    assert (
        run_command(main, f"ckpt={name}", f"out={tmp_path / 'small'}", f"vocabulary={tmp_path / 'a.en-sw.tsv'}").code
        == 0
    )
    small, full = (SentenceTransformer(str(model), device="cpu") for model in (tmp_path / "small", name))
    assert len(small.tokenizer) < 20_000
    np.testing.assert_allclose(*(m.encode(texts, normalize_embeddings=True) for m in (small, full)), atol=2e-3)
    assert small.tokenizer.tokenize("Reading") == ["▁Reading"]
    unseen = "Бу минем атым. ქართული"
    assert small.tokenizer.decode(small.tokenizer(unseen)["input_ids"], skip_special_tokens=True) == unseen


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_the_onnx_file_gives_the_models_vectors_for_any_batch(run_command, world, tmp_path, monkeypatch, architecture):
    pytest.importorskip("onnxruntime")
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))
    model, out = tiny.build_model(tmp_path, architecture, dense=True), tmp_path / "small"
    result = run_command(main, f"ckpt={model}", f"out={out}", f"vocabulary={world.data / 'parallel'}", "onnx=true")
    assert (result.code, result.err) == (0, "")
    file = out / "model.int8.onnx"
    assert f"| {file.name} |" in (out / "README.md").read_text()
    assert b"site-packages" not in file.read_bytes()
    small, full = isogloss.load(file), isogloss.load(model, precision="float32")
    assert small.fingerprint != isogloss.load(out).fingerprint
    for texts in ([""], ["red cat"], [*tiny.sentences(30), "red " * 99]):
        assert 0.99 < (small.encode(texts) * full.encode(texts)).sum(axis=1).min() < 1 - 1e-6

    runs.assert_refused(run_command(main, f"ckpt={file}", f"out={tmp_path / 'again'}"), "exported again")
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(isogloss.UserError, match="export it again"):
        isogloss.load(file)
    with pytest.raises(isogloss.UserError, match="no tokenizer beside it"):
        isogloss.load(file.rename(tmp_path / file.name))


def test_without_onnxruntime_one_line_says_what_is_needed(run_command, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = run_command(main, f"ckpt={tiny_model}", f"out={tmp_path / 'small'}", "onnx=true")
    runs.assert_refused(result, "onnx=true", "pip install", "onnxruntime")
