import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli.train import main
from isogloss.training import scoring
from isogloss.training.module import StudentModule
from isogloss.training.objectives.loss import DistillationLoss
from isogloss.training.settings import TrainSettings
from isogloss.training.students import pretrained
from isogloss.training.teachers import teacher
from tests import runs, tiny

CONF = Path(isogloss.__file__).parent / "conf"


@pytest.mark.slow
def test_a_student_learns_and_leaves_a_whole_run(train, tmp_path, device):
    result = train(f"trainer.accelerator={device}")
    run = tmp_path / "run"
    assert result.code == 0
    scores = runs.evaluations(run)
    assert [row["step"] for row in scores] == [0, 45, 90, 135]  # three epochs of 720 pairs
    assert scores[0]["tatoeba/mean"] < 15 and scores[-1]["tatoeba/mean"] > 70
    for row in scores:
        assert f"{row['tatoeba/swh/en_to_xx']:.2f} / {row['tatoeba/swh/xx_to_en']:.2f}" in result.out
    summary = runs.summary(run)
    assert summary["pairs_seen"] == 2160
    assert 0 < summary["teacher_seconds"] + summary["train_seconds"] < summary["total_seconds"]
    assert summary["best"]["held_out/mean"] == max(row["held_out/mean"] for row in scores[1:])
    assert runs.checkpoint(run, "best")["global_step"] == summary["best"]["step"]
    lines = result.out.splitlines()
    assert "parallel: 720 pairs in kat, swh" in lines[0] and "parallel: 720 pairs in kat, swh" in lines[-1]

    texts = tiny.sentences(20, seed=5)
    plain = SentenceTransformer(str(run / "model"), device="cpu")
    assert isinstance(plain[-2].activation_function, torch.nn.Identity)
    assert plain.encode(texts).shape == (20, 16)
    alone = shutil.copy(run / "checkpoints" / "best.ckpt", tmp_path)
    for ckpt in (run, run / "model", alone):
        np.testing.assert_allclose(
            isogloss.load(ckpt, precision="float32").encode(texts), plain.encode(texts), atol=1e-5
        )
    assert f"{summary['best']['tatoeba/mean']:.2f}" in (run / "model" / "README.md").read_text()


@pytest.mark.slow
def test_plain_mse_with_a_normalising_teacher_does_not_collapse(train, tmp_path):
    assert train("loss=mse", "head_pairs=0", "lexicon=false", "trainer.max_steps=200").code == 0
    assert runs.summary(tmp_path / "run")["best"]["tatoeba/mean"] > 30


@pytest.mark.parametrize("architecture", ["xlm-roberta", "distilbert", "mpnet"])
@pytest.mark.slow
def test_other_architectures_learn(train, tmp_path, architecture, device):
    student = tiny.build_transformer(tmp_path / "student", architecture)
    arguments = "trainer.max_steps=90", "trainer.precision=bf16-mixed", f"trainer.accelerator={device}"
    assert train(f"student.name={student}", *arguments).code == 0
    assert runs.summary(tmp_path / "run")["best"]["tatoeba/mean"] > 40


@pytest.mark.slow
def test_every_step_is_in_train_mode(train, monkeypatch):
    modes, step = [], StudentModule.training_step

    def watched(self, *arguments):
        modes.append(all(part.training for part in self.modules()))
        return step(self, *arguments)

    monkeypatch.setattr(StudentModule, "training_step", watched)
    train("trainer.max_steps=48")
    assert modes == [True] * 48


@pytest.mark.slow
def test_a_seed_of_zero_seeds_the_run(train, tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        train(f"seed={seed}", f"out={tmp_path / name}", "trainer.max_steps=3", "head_pairs=0")
    runs.assert_same_weights(tmp_path / "a", tmp_path / "b")
    with pytest.raises(AssertionError):
        runs.assert_same_weights(tmp_path / "a", tmp_path / "c")


@pytest.mark.slow
def test_test_sentences_are_removed_and_long_lines_cut(train, world, tmp_path):
    tests = (world.data / "tatoeba" / "tatoeba.swh-eng.eng").read_text().splitlines()
    path = tiny.write_pairs(tmp_path / "own.en-sw.tsv", [*tiny.sentences(8), "red cat " * 300], "swh")
    with path.open("a") as file:
        file.write(f"{tests[-1].upper()}!\tsomething\nsomething\t{tiny.translate(tests[-1], 'swh').title()} ?\n")
    student = tiny.build_transformer(tmp_path / "student", "xlm-roberta")
    result = train(f"data.path={path}", f"student.name={student}", "max_length=1000", "trainer.max_steps=2")
    assert result.code == 0
    assert "Removed 2 pairs that hold a test sentence" in result.out
    assert "Cut 2 sentences to 64 tokens" in result.out  # 66 positions, of which the first two are unusable


@pytest.mark.slow
def test_the_best_checkpoint_is_chosen_on_held_out_pairs(train, tmp_path, monkeypatch):
    held_out, real = iter([50.0, 70.0, 60.0]), scoring.score_sets

    def scores(encoder, sets, **options):
        results = real(encoder, sets, **options)
        return results | {"mean": next(held_out)} if len(sets["swh"]) == 40 else results

    monkeypatch.setattr(scoring, "score_sets", scores)
    train("trainer.max_epochs=2")
    run = tmp_path / "run"
    assert [runs.checkpoint(run, name)["global_step"] for name in ("best", "last")] == [45, 90]
    exported = SentenceTransformer(str(run / "model"), device="cpu").state_dict()
    torch.testing.assert_close(exported, runs.checkpoint(run, "best")["state_dict"], atol=0, rtol=0)


@pytest.mark.slow
def test_wandb_runs_offline_without_a_key_and_holds_every_score(train_arguments, tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("NETRC", raising=False)
    command = [sys.executable, Path(__file__).parents[2] / "train.py", *train_arguments, "logger=wandb"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd=tmp_path, check=True)
    (file,) = (tmp_path / "run" / "wandb").glob("offline-run-*/*.wandb")
    assert f"wandb sync {file.parent}" in result.stdout
    logged, written = runs.wandb_history(file), runs.metrics(tmp_path / "run")
    assert "misses" in str(logged.pop())
    assert [{name: row[name] for name in ours} for row, ours in zip(logged, written, strict=True)] == written
    wanted = {f"tatoeba/{code}/{way}" for code in ("kat", "swh") for way in ("en_to_xx", "xx_to_en", "accuracy")}
    assert [int(row["epoch"]) for row in logged if wanted <= row.keys()] == [0, 1, 2, 3]


@pytest.mark.slow
def test_awkward_paths_and_language_codes_work_as_typed(train, tmp_path):
    folder = tmp_path / "a=b, ქართული ${x} [1] it's"
    for code in ("no", "nan"):
        tiny.write_pairs(folder / f"text.en-{code}.tsv", tiny.sentences(30), "swh")
    result = train(f"data.path={folder}", f"out={folder}/run=1", "languages=[no,nan]", "trainer.max_steps=1")
    assert result.code == 0
    assert "tatoeba: not run" in result.out
    config = yaml.safe_load((folder / "run=1" / "config.yaml").read_text())
    assert (config["languages"], config["data"]["path"]) == (["no", "nan"], str(folder))
    assert json.loads((folder / "run=1" / "model" / "isogloss.json").read_text())["languages"] == ["nan", "nor"]


@pytest.mark.slow
def test_a_sweep_gives_each_job_its_own_folder(train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert train("-m", "seed=3,4", "languages=[sw],[KA]", "trainer.max_steps=1").code == 0
    configs = [yaml.safe_load((tmp_path / "run" / str(job) / "config.yaml").read_text()) for job in range(4)]
    assert [(c["seed"], c["languages"]) for c in configs] == [(3, ["sw"]), (3, ["KA"]), (4, ["sw"]), (4, ["KA"])]


@pytest.mark.slow
def test_the_starter_is_called_model_written(train):
    lines = train("data=starter", "data.path=null", "languages=[swh]", "trainer.max_steps=1").out.splitlines()
    assert all("model-written" in line and "data.path=" in line for line in (lines[0], lines[-1]))


@pytest.mark.parametrize("name", ["pontoon.en-tt.tmx", "focus-ios.en-ka.xliff", "omegat-sample.en-be.po"])
@pytest.mark.slow
def test_real_exports_train(train, data_dir, tmp_path, name):
    assert train(f"data.path={data_dir / 'formats' / name}", "trainer.max_steps=2", "held_out=20").code == 0
    assert runs.summary(tmp_path / "run")["pairs_seen"] == 32


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("data.path=missing.tsv", ["missing.tsv"]),
        ("data.path=empty.en-sw.tsv", ["empty.en-sw.tsv", "empty"]),
        ("languages=[zzzz]", ["zzzz"]),
        ("languages=[deu]", ["deu"]),
        ("minuts=3", ["minuts", "did you mean minutes?"]),
        ("+minuts=3", ["minuts"]),
        ("minutes=soon", ["minutes=soon"]),
        ("minutes=0", ["minutes=0"]),
        ("batch_size=1.5", ["batch_size=1.5", "whole"]),
        ("student=xlm", ["student=xlm", "xlmr"]),
        ("student.name=./nowhere", ["nowhere", "student.name="]),
        ("trainer.max_step=3", ["trainer.max_step"]),
        ("trainer.precision=16-mixed", ["16-mixed"]),
        ("trainer.accumulate_grad_batches=99", ["batch_size"]),
        ("student.layers=2", ["student.layers"]),
        ("loss.weight=2", ["loss.weight"]),
        ("pivot=fra", ["French"]),
        ("trainer.max_time=soon", ["trainer.max_time=soon", "DD:HH:MM:SS"]),
        ("callbacks.mine.patience=2", ["callbacks.mine._target_="]),
        ("loss._target_=nowhere.Loss", ["loss._target_=nowhere.Loss"]),
        ("resume=nowhere", ["nowhere"]),
        ("minutes=(", ["minutes=("]),
        ("stray", ["stray", "key=value"]),
    ],
)
def test_bad_input_gets_one_line_before_any_model_loads(train, tmp_path, monkeypatch, argument, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(teacher, "load_model", None)
    monkeypatch.setattr(pretrained, "load_model", None)
    (tmp_path / "empty.en-sw.tsv").touch()
    runs.assert_refused(train(argument), *words)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_second_run_does_not_replace_the_first(train, tmp_path):
    train("trainer.max_steps=1")
    before = {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}
    runs.assert_refused(train("trainer.max_steps=2"), "already holds a run", "resume=")
    assert before == {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}


@pytest.mark.slow
def test_divergence_is_reported_and_not_saved(train, tmp_path, monkeypatch):
    step = DistillationLoss.forward
    monkeypatch.setattr(DistillationLoss, "forward", lambda *arguments: step(*arguments) * float("nan"))
    runs.assert_refused(train("trainer.max_steps=5"), "optimizer.lr")
    assert not (tmp_path / "run" / "checkpoints").exists()


GROUPS = "student", "data", "loss", "logger", "trainer", "callbacks", "experiment"


@pytest.mark.parametrize(
    ("group", "choice"), [(group, path.stem) for group in GROUPS for path in sorted(CONF.glob(f"{group}/*.yaml"))]
)
def test_every_shipped_config_is_valid_and_is_stored_as_it_is(group, choice):
    stored = TrainSettings.from_keys(**{group: choice}).stored()
    assert TrainSettings.checked(yaml.safe_load(yaml.safe_dump(stored))).stored() == stored


@pytest.mark.parametrize("student", [path.stem for path in sorted(CONF.glob("student/*.yaml"))])
def test_the_papers_recipe_is_the_same_for_every_student(student):
    def method(**keys):
        settings = TrainSettings.from_keys(experiment="reimers2020", out="x", run_id="x", **keys).stored()
        return settings | {"student": None, "teacher": settings["teacher"]["name"]}

    ours = method(student=student)
    assert ours == method()
    assert ours["teacher"].endswith("/paraphrase-MiniLM-L12-v2") and ours["english_share"] == 1
    assert not any(ours[key] for key in ("lexicon", "new_tokens", "keep_known", "head", "head_pairs", "patience"))
    assert (ours["loss"]["contrastive"], ours["loss"]["similarity"], ours["optimizer"]["anchor"]) == (0, 0, 0)
    assert (ours["optimizer"]["lr"], ours["optimizer"]["embedding_lr"]) == (2e-5, 2e-5)


@pytest.mark.slow
def test_the_papers_recipe_adds_no_head_to_a_student_of_the_teachers_width(train, tiny_model, tmp_path):
    assert train("experiment=reimers2020", f"teacher.name={tiny_model}", "trainer.max_steps=1").code == 0
    modules = [type(module).__name__ for module in isogloss.load(tmp_path / "run").model]
    assert modules == ["Transformer", "Pooling", "Normalize"]


@pytest.mark.parametrize("command", ["train", "evaluate", "embed", "mine", "filter", "export"])
@pytest.mark.parametrize("argument", ["--help", "nonsense=1"])
@pytest.mark.slow
def test_help_and_bad_keys_do_not_import_torch(command, argument):
    code = f"import sys; sys.modules['torch'] = None; from isogloss.cli.{command} import main; main()"
    result = subprocess.run([sys.executable, "-c", code, argument], capture_output=True, text=True)
    assert (
        f"isogloss-{command}" in result.stdout if argument == "--help" else result.stderr.startswith("error: nonsense")
    )


def test_main_is_the_installed_command():
    from importlib.metadata import entry_points

    assert entry_points(group="console_scripts")["isogloss-train"].load() is main


@pytest.mark.slow
def test_several_teachers_are_joined(train, run_command, world, tiny_model, tmp_path):
    from isogloss.cli import evaluate

    assert train(f"teacher.name=[{tiny_model},{world.teacher}]", "trainer.max_steps=150").code == 0
    run, texts = tmp_path / "run", tiny.sentences(20)
    joined = np.hstack([isogloss.load(name).encode(texts) for name in (tiny_model, world.teacher)]) / 2**0.5
    assert (isogloss.load(run).encode(texts) * joined).sum(axis=1).mean() > 0.9
    assert "joined to" in (run / "model" / "README.md").read_text()
    result = run_command(evaluate.main, f"ckpt={run}", f"out={tmp_path / 'report'}")
    assert result.code == 0 and "teacher" not in result.out.replace(str(tmp_path), "")
    for path in (run / "model").rglob("*.safetensors"):
        assert path.stat().st_mode == (run / "model" / "README.md").stat().st_mode


@pytest.mark.parametrize(("typed", "meant"), [("false", False), ("True", True), ("AUTO", "auto"), (False, False)])
def test_a_switch_is_obeyed_however_it_is_typed(typed, meant):
    settings = TrainSettings.from_keys(lexicon=typed, keep_known=typed)
    assert (settings.lexicon, settings.keep_known) == (meant, meant)
