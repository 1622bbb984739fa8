"""What goes into a run and what comes out of it: splits, earlier runs, prompts, caches and privacy."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli.train import main
from isogloss.corpora.corpus import find_corpora
from isogloss.training.data import dataset
from isogloss.training.data.cleaning import Cleaning
from isogloss.training.data.store import open_store
from isogloss.training.settings import TrainSettings
from tests import runs, tiny

slow = pytest.mark.slow


def prepared(path, **keys):
    settings = TrainSettings.from_keys(data=path, pivot="eng", **keys)
    return dataset.prepare_dataset(settings, dataset.find_data(settings))


@pytest.fixture
def splits(tmp_path, monkeypatch):
    """Each of dev and test shares ten sentences with train."""
    monkeypatch.setenv("ISOGLOSS_DATA", str(tmp_path))
    english = tiny.sentences(150)
    parts = {"train": english[10:110], "dev": english[:20], "test": english[100:]}
    for name, sentences in parts.items():
        tiny.write_pairs(tmp_path / "pairs" / f"{name}.eng-swh.tsv", sentences, "swh")
    return tmp_path / "pairs", parts


def test_dev_validates_and_test_is_scored_and_kept_out(splits):
    folder, parts = splits
    found = prepared(folder)
    assert set(found.store.pairs(found.store.rows[:]).source) == set(parts["train"][10:-10])
    assert set(found.benchmarks["held_out"]["swh"].source) == set(parts["dev"])
    assert found.benchmarks["test"]["swh"].source == parts["test"]
    assert prepared(folder, use_splits=False, held_out=0).store.size == 150


@slow
def test_a_run_reports_its_test_files_and_what_it_left_out(train, splits, tmp_path):
    folder, _ = splits
    tiny.write_pairs_without_english(folder / "other.fra-wol.tsv", tiny.sentences(5))
    extra = tmp_path / "extra.eng-swh.tsv"
    extra.write_text("red cat\tderni tacni\nblue cat\t\n")
    result = train(f"data.path=[{folder},{extra}]", "trainer.max_steps=2")
    assert "other.fra-wol.tsv has no English side" in result.out
    (row,) = [line for line in result.out.splitlines() if line.split()[:2] == ["swh", "extra"]]
    assert row.endswith(": 1")
    assert "test/swh/accuracy" in runs.summary(tmp_path / "run")["best"]
    assert "Your test files" in (tmp_path / "run" / "report.html").read_text()


def test_mined_pairs_are_never_validation_pairs(tmp_path):
    english = tiny.sentences(300)
    paths = [tiny.write_pairs(tmp_path / f"{n}.eng-swh.tsv", english[n : n + 150], "swh") for n in (0, 150)]
    human, mined = find_corpora(paths).towards("eng")
    mined, no_tests = replace(mined, mined=True), np.zeros(0, np.uint64)
    held = open_store([human, mined], test_keys=no_tests, how=Cleaning(99, True, False)).held_out["swh"].source
    assert len(held) == 15 and set(held) <= set(english[:150])
    assert not open_store([mined], test_keys=no_tests, how=Cleaning(99, True, False)).held_out


@slow
def test_the_card_has_the_licences_and_nothing_private_is_shared(keys, world, tmp_path, monkeypatch):
    find_data = dataset.training_data

    def licensed(**options):
        data = find_data(**options)
        return replace(data, towards=lambda pivot: [replace(each, licence="CC-BY-4.0") for each in data.towards(pivot)])

    monkeypatch.setattr(dataset, "training_data", licensed)
    secrets = [f"secret {text}" for text in tiny.sentences(40, seed=9)]
    pairs = tiny.write_pairs(tmp_path / "test.eng-swh.tsv", secrets, "swh")
    monkeypatch.setenv("ISOGLOSS_DATA", str(tmp_path))  # no Tatoeba, so that the report shows the user's misses
    result = isogloss.train(**keys, pairs=pairs, trainer={"max_steps": 1})
    card, report = (result.model / "README.md").read_text(), result.report.read_text()
    assert "CC-BY-4.0" in card and "secret" in report
    assert str(tmp_path.parent) not in card + report
    assert not any(b"secret" in path.read_bytes() for path in result.path.glob("checkpoints/*.ckpt"))


@slow
@pytest.mark.parametrize("later", [True, False])
def test_test_sets_that_come_or_go_do_not_stop_a_resume(
    train, run_command, stop_at, world, tmp_path, monkeypatch, later
):
    environments = [tmp_path, world.data][:: 1 if later else -1]
    tiny.write_pairs(pairs := tmp_path / "all.eng-swh.tsv", tiny.sentences(441), "swh")  # the test sentences too
    monkeypatch.setenv("ISOGLOSS_DATA", str(environments[0]))
    train(f"data.path={pairs}", "trainer.max_steps=6", f"out={tmp_path / 'unbroken'}")
    stop_at(3)
    train(f"data.path={pairs}", "trainer.max_steps=6")
    monkeypatch.setenv("ISOGLOSS_DATA", str(environments[1]))
    assert run_command(main, f"resume={tmp_path / 'run'}").code == 0
    runs.assert_same_weights(tmp_path / "run", tmp_path / "unbroken")
    assert "tatoeba/mean" not in runs.summary(tmp_path / "run")["best"]


@slow
@pytest.mark.parametrize("part", ["", "model", "checkpoints/best.ckpt"])
def test_a_run_is_trained_further_with_its_teacher_pivot_rates_and_head(keys, world, tmp_path, caplog, part):
    old = tiny.write_pairs_without_english(tmp_path / "old.fra-wol.tsv", tiny.sentences(300))
    first = isogloss.train(**keys | {"data": old}, trainer={"max_steps": 30})
    # The new pairs have a new word, among enough old ones for the language to count as known.
    new = tmp_path / "new.wol-fra.tsv"
    rows = [(tiny.translate(text, "swh"), tiny.translate(text, "kat")) for text in tiny.sentences(300, seed=1)]
    new.write_text("".join(f"{wol.replace('tacni', 'ბუმი')}\t{fra}\n" for wol, fra in rows), encoding="utf-8")
    more = {"data": new, "out": tmp_path / "next", "logger": "csv", "trainer": {"max_steps": 1}}
    with caplog.at_level("INFO", "isogloss"):
        second = isogloss.train(student=first.path / part, **more, optimizer={"warmup": 0.5})
    assert (second.provenance.teacher, second.provenance.pivot) == (str(world.teacher), "fra")
    before, after = runs.checkpoint(first.path), runs.checkpoint(second.path)
    assert after["config"]["optimizer"] == before["config"]["optimizer"] | {"warmup": 0.5}
    assert after["state_dict"].keys() == before["state_dict"].keys()
    torch.testing.assert_close(*(each["state_dict"]["2.linear.weight"] for each in (after, before)), atol=0.01, rtol=0)
    assert second.before["held_out/mean"] > 70 and "Learned a lexicon for wol" in caplog.text
    new_word, meaning, *others = isogloss.load(second).encode(["ბუმი", "tacka", "godka", "derka", "retawka"])
    assert new_word @ meaning > max(new_word @ other for other in others)


@slow
def test_another_teacher_replaces_the_head(keys, tiny_model, tmp_path):
    first = isogloss.train(**keys, trainer={"max_steps": 1})
    keys |= {"student": first, "teacher": tiny_model, "out": tmp_path / "next"}
    model = isogloss.load(isogloss.train(**keys, trainer={"max_steps": 1})).model
    assert (len(model), model.get_embedding_dimension()) == (4, 32)


@slow
@pytest.mark.parametrize("named", [True, False])
def test_prompts_and_truncate_dim_are_those_of_sentence_transformers(keys, world, tiny_model, tmp_path, named):
    prompts = {} if named else {"prompts": {"query": "today again : "}, "default_prompt_name": "query"}
    for role, width in (("student", 24), ("teacher", 20)):
        SentenceTransformer(str(tiny_model), truncate_dim=width, **prompts).save(str(tmp_path / role))
        keys[role] = {"name": tmp_path / role} | ({"prompt": "today again : "} if named else {})
    result, texts = isogloss.train(**keys, trainer={"max_steps": 90}, english_share=1), tiny.sentences(30, seed=4)
    student, teacher = SentenceTransformer(str(result.model)), SentenceTransformer(str(tiny_model), truncate_dim=20)
    assert student.prompts[student.default_prompt_name] == "today again : "
    vectors = student.encode(texts)
    np.testing.assert_allclose(isogloss.load(result, precision="float32").encode(texts), vectors, atol=1e-5)
    prompted, bare = (
        teacher.encode(texts, prompt=prompt, normalize_embeddings=True) for prompt in ("today again : ", "")
    )
    assert ((vectors * prompted).sum(axis=1) > (vectors * bare).sum(axis=1)).mean() > 0.8


@slow
def test_caches_that_were_cut_short_are_rebuilt(train, tmp_path):
    train("trainer.max_steps=3", "trainer.precision=32")
    cache = Path(os.environ["ISOGLOSS_CACHE"])
    for kind in ("pairs", "tokens", "lexicons", "targets"):
        files = [path for path in (cache / kind).rglob("*") if path.is_file() and not path.name.startswith(".")]
        assert files
        for path in files:
            os.truncate(path, path.stat().st_size // 2)
        assert train("trainer.max_steps=3", "trainer.precision=32", f"out={tmp_path / kind}").code == 0
        # The teacher's vectors are made again in other batches, which round otherwise.
        runs.assert_same_weights(tmp_path / "run", tmp_path / kind, tolerance=1e-3 * (kind == "targets"))


@slow
def test_wandb_needs_no_home_to_write_in(train_arguments, tmp_path):
    (tmp_path / "file").touch()  # nothing can be made under it, even by root
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "WANDB_"))}
    command = [sys.executable, Path(__file__).parents[2] / "train.py", *train_arguments, "logger=wandb"]
    command += ["trainer.enable_progress_bar=false"]
    environment["HOME"] = str(tmp_path / "file" / "home")
    result = subprocess.run([*command, "trainer.max_steps=1"], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    (file,) = (tmp_path / "run" / "wandb").glob("offline-run-*/*.wandb")
    assert "misses" in str(runs.wandb_history(file)[-1])
