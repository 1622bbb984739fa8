"""student=auto, and the model with an n-gram residual that it makes."""

import json
import os
import random
import shutil
import subprocess
import sys
import unicodedata
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch

import isogloss
from isogloss.cli.train import main
from isogloss.training import auto
from isogloss.training.settings import TrainSettings
from isogloss.training.teachers.published import LABSE, MULTILINGUAL_MINILM
from tests import runs, tiny
from tests.training.test_processes import TRAIN, free_port

UNSEEN = tiny.sentences(500)[441:]


def settled(**keys):
    return auto.choose_start(auto.unless_models_are_named(TrainSettings.from_keys(**keys)))


@pytest.mark.parametrize(
    ("minutes", "quick", "gigabytes", "model"),
    [
        (None, False, 16, LABSE),
        (5, False, 8, LABSE),
        (3, True, 16, LABSE),
        (3, False, 16, MULTILINGUAL_MINILM),
        (1, True, 16, MULTILINGUAL_MINILM),
        (None, True, 4, MULTILINGUAL_MINILM),
    ],
)
def test_the_start_is_the_best_model_that_there_is_time_and_memory_for(monkeypatch, minutes, quick, gigabytes, model):
    monkeypatch.setattr(auto, "_is_quick", lambda _: quick)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 1e9))
    settings = settled(minutes=minutes)
    assert (settings.student.name, settings.teacher.candidates[0], settings.residual) == (model, [model], True)


@pytest.mark.parametrize("named", [{"student.name": "a/b"}, {"teacher.name": "a/b"}])
def test_naming_a_model_alone_keeps_the_recipe_of_minilm(named):
    ours, minilm = (
        settled(**named, **preset, batch_size=8, out="x").stored() for preset in ({}, {"student": "minilm"})
    )
    assert ours | {"run_id": ""} == minilm | {"run_id": ""}
    assert (ours["batch_size"], ours["optimizer"]["lr"], ours["residual"]) == (8, 1e-4, False)


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"monolingual": "a.txt"}, "only used with the n-gram residual"), ({"gradient_steps": False}, "without steps")],
)
def test_keys_that_need_the_residual_are_refused_without_it(keys, words):
    with pytest.raises(isogloss.UserError, match=words):
        settled(student="minilm", **keys)


def accented(sentence):
    return tiny.translate(sentence, "swh").replace("e", "ë")


def accuracy(model, sources, targets):
    return 100 * ((model.encode(targets) @ model.encode(sources).T).argmax(axis=1) == np.arange(len(sources))).mean()


@pytest.fixture(scope="module")
def auto_keys(world, tmp_path_factory):
    pairs = tmp_path_factory.mktemp("auto") / "made.eng-swh.tsv"
    pairs.write_text("".join(f"{text}\t{accented(text)}\n" for text in tiny.sentences(400)), encoding="utf-8")
    return {
        "student": "auto",
        "student.name": world.teacher,
        "data": pairs,
        "logger": "csv",
        "trainer.accelerator": "cpu",
    }


@pytest.fixture(scope="module")
def trained(auto_keys, world, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ISOGLOSS_DATA", str(world.data))
        patch.setenv("ISOGLOSS_CACHE", str(tmp_path_factory.mktemp("cache")))
        return isogloss.train(**auto_keys, out=tmp_path_factory.mktemp("auto") / "run")


@pytest.fixture(autouse=True)
def with_data(world, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))


@pytest.mark.slow
class TestTrained:
    def test_it_learns_and_says_what_to_expect(self, trained, world):
        targets = list(map(accented, UNSEEN))
        assert accuracy(isogloss.load(world.teacher), UNSEEN, targets) < 15
        assert accuracy(isogloss.load(trained), UNSEEN, targets) > 90
        assert trained.before["held_out/mean"] < 15 < 80 < trained.best["held_out/mean"]
        outlook, (advice,) = trained.summary["outlook"]["swh"], trained.summary["advice"]
        assert f"F1 of {outlook['low']} to {outlook['high']}" in advice
        assert advice in trained.report.read_text() and advice in (trained.model / "README.md").read_text()

    def test_the_body_is_left_as_it_was(self, trained, world):
        ours, start = isogloss.load(trained).plain.model.state_dict(), isogloss.load(world.teacher).model.state_dict()
        assert [name for name in start if not torch.equal(ours[name], start[name])] == [
            "0.model.embeddings.word_embeddings.weight"
        ]

    def test_accents_and_their_composition_make_no_difference(self, trained):
        model, typed = isogloss.load(trained, precision="float32"), list(map(accented, UNSEEN))
        for retyped in ([unicodedata.normalize("NFD", text) for text in typed], [t.replace("ë", "e") for t in typed]):
            np.testing.assert_allclose(model.encode(retyped), model.encode(typed), atol=1e-5)

    def test_sentence_transformers_alone_gives_the_same_vectors(self, trained, tmp_path):
        texts = ["", "7", *UNSEEN[:5], *map(accented, UNSEEN[:5]), "Совсем другой язык"]
        code = f"""import sys; sys.modules["isogloss"] = None
import numpy, sentence_transformers
model = sentence_transformers.SentenceTransformer({str(trained.model)!r}, trust_remote_code=True, device="cpu")
numpy.save("plain.npy", model.encode({texts!r}, batch_size=4))"""
        environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path)}
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
        for ckpt in (trained, trained.path / "checkpoints" / "best.ckpt"):
            ours = isogloss.load(ckpt, precision="float32").encode(texts)
            np.testing.assert_allclose(ours, np.load(tmp_path / "plain.npy"), atol=1e-4)

    def test_the_code_in_its_folder_is_never_run(self, trained, tmp_path):
        folder = shutil.copytree(trained.model, tmp_path / "theirs")
        (folder / "ngram_residual.py").write_text("raise SystemExit")
        assert isogloss.load(folder).fingerprint == isogloss.load(trained).fingerprint

    @pytest.mark.parametrize("onnx", [False, True])
    def test_it_is_exported(self, trained, auto_keys, tmp_path, onnx):
        if onnx:
            pytest.importorskip("onnxruntime")
        out = isogloss.export(ckpt=trained, out=tmp_path / "small", vocabulary=auto_keys["data"], onnx=onnx).path
        small, texts = isogloss.load(out / "model.int8.onnx" if onnx else out), [*UNSEEN, *map(accented, UNSEEN)]
        assert (small.encode(texts) * isogloss.load(trained).encode(texts)).sum(axis=1).min() > 0.98
        assert json.loads((out / "modules.json").read_text())[0]["type"] == "ngram_residual.NgramResidual"
        assert "trust_remote_code=True" in (out / "README.md").read_text()

    def test_it_mines_and_filters(self, trained, tmp_path):
        (source := tmp_path / "a.sw").write_text("\n".join(map(accented, UNSEEN)), encoding="utf-8")
        (target := tmp_path / "a.en").write_text("\n".join(sorted(UNSEEN)))
        isogloss.mine_files(ckpt=trained, source=source, target=target, threshold=None, out=tmp_path / "mined.tsv")
        isogloss.filter_file(ckpt=trained, pairs=tmp_path / "mined.tsv", rules="none", top=40, out=tmp_path / "top.tsv")
        rows = [line.split("\t")[1:3] for line in (tmp_path / "top.tsv").read_text(encoding="utf-8").splitlines()]
        assert len(rows) == 40 and all(source == accented(target) for source, target in rows)

    def test_trained_further_on_the_same_pairs_it_is_not_judged_by_them(self, trained, auto_keys, tmp_path, caplog):
        caplog.set_level("INFO", "isogloss")
        keys = {"logger": "csv", "trainer.accelerator": "cpu", "out": tmp_path / "second"}
        second = isogloss.train(student=trained, data=auto_keys["data"], **keys)
        assert "was trained on the validation pairs" in caplog.text
        assert isogloss.load(second).fingerprint != isogloss.load(trained).fingerprint
        assert accuracy(isogloss.load(second), UNSEEN, list(map(accented, UNSEEN))) > 90

    def test_trained_further_in_another_language_it_keeps_the_first(self, trained, world, tmp_path):
        keys = {"logger": "csv", "trainer.accelerator": "cpu", "out": tmp_path / "second"}
        model = isogloss.load(isogloss.train(student=trained, data=world.data / "parallel" / "kat", **keys))
        assert [language.code for language in model.residual.languages] == ["swh", "kat", "eng"]
        assert accuracy(model, UNSEEN, list(map(accented, UNSEEN))) > 85
        assert accuracy(model, UNSEEN, [tiny.translate(text, "kat") for text in UNSEEN]) > 85


@pytest.mark.slow
def test_pairs_that_teach_nothing_leave_the_model_as_it_came(auto_keys, world, tmp_path):
    english = tiny.sentences(300)
    others = random.Random(0).sample(english, len(english))
    (pairs := tmp_path / "noise.eng-swh.tsv").write_text(
        "".join(f"{a}\t{tiny.translate(b, 'swh')}\n" for a, b in zip(english, others, strict=True))
    )
    result = isogloss.train(**auto_keys | {"data": pairs}, out=tmp_path / "run")
    assert result.best == result.before | {"step": 0}
    for ckpt in (result, result.path / "checkpoints" / "best.ckpt"):
        np.testing.assert_array_equal(*(isogloss.load(each).encode(UNSEEN) for each in (ckpt, world.teacher)))


@pytest.mark.slow
def test_the_residual_alone_learns_and_takes_monolingual_text(auto_keys, run_command, tmp_path):
    more = [*map(accented, tiny.sentences(900)[500:]), *[f"{accented(text)} zuqxo" for text in UNSEEN[:3]]]
    (tmp_path / "more.txt").write_text("\n".join(more), encoding="utf-8")
    keys = {**auto_keys, "data.path": auto_keys["data"], "data": "auto", "out": tmp_path / "run"}
    result = run_command(
        main,
        *(f"{key}={value}" for key, value in keys.items()),
        "lexicon=false",
        f"monolingual={tmp_path / 'more.txt'}",
    )
    assert (result.code, result.err) == (0, "")
    assert "no gradient steps" in result.out and "Next, " in result.out
    summary = runs.summary(tmp_path / "run")
    assert summary["steps"] == 0 and summary["best"]["held_out/mean"] > summary["before"]["held_out/mean"] + 30
    assert "zuqxo" in isogloss.load(tmp_path / "run").residual.languages[0].columns


@pytest.mark.slow
def test_a_stopped_run_ends_as_an_unbroken_one(auto_keys, trained, stop_at, tmp_path):
    stop_at(5)
    with pytest.raises(SystemExit):
        isogloss.train(**auto_keys, out=tmp_path / "run")
    resumed = isogloss.train(resume=tmp_path / "run")
    texts = list(map(accented, UNSEEN))
    assert resumed.best == trained.best
    np.testing.assert_allclose(isogloss.load(resumed).encode(texts), isogloss.load(trained).encode(texts), atol=1e-3)


@pytest.mark.slow
def test_two_ranks_make_the_model_that_one_does(auto_keys, trained, tmp_path):
    keys = {**auto_keys, "data.path": auto_keys["data"], "data": "auto", "out": tmp_path / "run"}
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    launcher += [f"--master-port={free_port()}", TRAIN]
    subprocess.run([*launcher, *(f"{key}={value}" for key, value in keys.items())], check=True, timeout=300)
    ours, alone = (isogloss.load(run).encode(list(map(accented, UNSEEN))) for run in (tmp_path / "run", trained))
    assert (ours * alone).sum(axis=1).min() > 0.95
