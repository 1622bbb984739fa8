import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli.export import main
from isogloss.exporting import folder as exporting
from tests import runs, tiny

STORED = Path(__file__).parents[1] / "stored" / "format1"


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.fixture(autouse=True)
def no_downloads(world, monkeypatch, isolated):
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))


def test_monolingual_files_choose_the_vocabulary(run_command, tiny_model, tmp_path):
    texts = ["red cat sees water", tiny.translate("old dog, hides bread", "swh")]
    for name, text in zip(("a.txt", "b.sw"), texts, strict=True):
        (tmp_path / name).write_text(f"{text}\n" * 3)
    files = f"vocabulary=[{tmp_path / 'a.txt'},{tmp_path / 'b.sw'}]"
    assert run_command(main, f"ckpt={tiny_model}", f"out={tmp_path / 'small'}", files).code == 0
    small, full = isogloss.load(tmp_path / "small"), isogloss.load(tiny_model)
    assert [small.model.tokenizer.tokenize(text) for text in texts] == list(map(full.model.tokenizer.tokenize, texts))
    assert "farmer" not in small.model.tokenizer.get_vocab()
    missing = run_command(main, f"ckpt={tiny_model}", f"out={tmp_path / 'other'}", "vocabulary=none.txt")
    runs.assert_refused(missing, "none.txt")


def test_a_file_saved_into_the_empty_folder_meanwhile_stays(tiny_model, tmp_path, monkeypatch):
    out, write_model = tmp_path / "small", exporting.write_model
    out.mkdir()

    def write_beside_a_user(*arguments, **keys):
        (out / "notes.txt").write_text("mine")
        write_model(*arguments, **keys)

    monkeypatch.setattr(exporting, "write_model", write_beside_a_user)
    result = isogloss.export(ckpt=tiny_model, out=out, dtype="float32")
    assert (out / "notes.txt").read_text() == "mine"
    assert result.accuracies["this export"] == result.accuracies["original"] and result.path == out
    np.testing.assert_array_equal(*(isogloss.load(model).encode("red cat") for model in (out, tiny_model)))


@pytest.mark.parametrize("limit", [100, 20_000])
def test_a_full_disk_is_one_line_naming_the_folder(run_command, tiny_model, tmp_path, limit):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        result = run_command(main, f"ckpt={tiny_model}", f"out={tmp_path / 'small'}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    runs.assert_refused(result, f"{tmp_path / 'small'}", "too large")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ckpt", ["transformer", "transformer/checkpoints/best.ckpt", "bilstm"])
def test_no_file_of_an_export_holds_a_local_path(tmp_path, ckpt):
    out = isogloss.export(ckpt=STORED / ckpt, out=tmp_path / "small").path
    for file in filter(Path.is_file, out.rglob("*")):
        assert not any(path.encode() in file.read_bytes() for path in ("/tmp/", str(STORED), str(tmp_path))), file
    assert f"This is an export of `{ckpt}`" in (out / "README.md").read_text()
    assert json.loads((out / "isogloss.json").read_text())["data"] == "parallel"


def test_the_card_gives_the_pivot_and_each_licence(run_command, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    origin = {"student": "a/b", "teacher": "c/d", "pivot": "fra", "languages": ["wol"], "data": "OPUS (News, Bible)"}
    licences = {"News": "CC BY 4.0", "Bible": "<b>CC0</b>"}
    (model / "isogloss.json").write_text(json.dumps(origin | {"licences": licences}))
    result = run_command(main, f"ckpt={model}", f"out={tmp_path / 'small'}")
    card = (tmp_path / "small" / "README.md").read_text()
    assert "for French and Wolof" in card and "`c/d` gives the French" in card
    assert "- `News`: `CC BY 4.0`\n- `Bible`: `<b>CC0</b>`" in card
    assert "English" not in card + result.out + result.err and "- eng" not in card


@pytest.mark.parametrize("onnx", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_prompt_and_truncate_dim_are_exported(tiny_model, tmp_path, onnx):
    if onnx:
        pytest.importorskip("onnxruntime")
    plain, texts = SentenceTransformer(str(tiny_model), device="cpu", truncate_dim=20), tiny.sentences(9)
    plain[1].include_prompt = False
    plain.save(str(tmp_path / "model"), create_model_card=False)
    out = isogloss.export(ckpt=tmp_path / "model", out=tmp_path / "small", prompt="old goat : ", onnx=onnx).path
    expected = plain.encode(texts, prompt="old goat : ", normalize_embeddings=True)
    exported = SentenceTransformer(str(out), device="cpu").encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(exported, expected, atol=2e-3)
    if onnx:
        assert (isogloss.load(out / "model.int8.onnx").encode(texts) * expected).sum(axis=1).min() > 0.99
