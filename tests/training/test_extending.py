"""Training from Python, and with a student, a loss or a callback from outside the package."""

import sys
from pathlib import Path

import pytest
import pytorch_lightning as pl
import torch
import yaml

import isogloss
from isogloss.cli.train import main
from isogloss.training.objectives.loss import Loss
from isogloss.training.settings import TrainSettings
from tests import runs

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture
def beside_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "path", list(sys.path))


class Steps(pl.Callback):
    def __init__(self):
        self.seen = []

    def on_train_batch_end(self, trainer, *_):
        self.seen.append((trainer.global_step, trainer.callback_metrics["loss"].item() > 0))


def test_training_is_a_library_call_that_prints_nothing(keys, tmp_path, capsys):
    result = isogloss.train(**keys, trainer={"max_steps": 30}, callbacks=[steps := Steps()])
    assert steps.seen == [(step, True) for step in range(1, 31)]
    assert (result.path, result.provenance.languages) == (tmp_path / "run", ["kat", "swh"])
    assert result.before["tatoeba/mean"] < 15 < 70 < result.best["tatoeba/mean"]
    assert isogloss.load(result).width == 16
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("data", "source", "path"),
    [
        ("a.tsv", "auto", "a.tsv"),
        ([Path("a.tsv"), "b"], "auto", ["a.tsv", "b"]),
        ("starter", "starter", None),
        ({"path": "starter"}, "auto", "starter"),
    ],
)
def test_data_is_a_path_several_a_preset_or_its_keys(data, source, path):
    settings = TrainSettings.from_keys(data=data).data
    assert (settings.source, settings.path) == (source, path)


def test_the_example_loss(train, beside_examples, tmp_path):
    assert (
        train("loss._target_=examples.loss.CosineLoss", "loss.scale=4", "lexicon=false", "trainer.max_steps=90").code
        == 0
    )
    run = tmp_path / "run"
    assert yaml.safe_load((run / "config.yaml").read_text())["loss"] == {
        "_target_": "examples.loss.CosineLoss",
        "scale": 4,
    }
    first, *_, last = (row["loss"] for row in runs.metrics(run) if "loss" in row)
    assert 0 < last < first / 2 < 4


def test_the_example_student(train, beside_examples, tmp_path):
    assert train("student._target_=examples.student.LowerLayers", "student.layers=1", "trainer.max_steps=40").code == 0
    assert len(isogloss.load(tmp_path / "run").network.transformer.encoder.layer) == 1
    assert runs.summary(tmp_path / "run")["best"]["tatoeba/mean"] > 70


def test_the_example_callback(train, beside_examples, tmp_path):
    goal = "callbacks.goal._target_=examples.callback.StopAtGoal", "callbacks.goal.accuracy=80"
    assert "Stopping early at step 45" in train(*goal).out
    rows = runs.evaluations(tmp_path / "run")
    assert [row["gap_to_goal"] for row in rows] == pytest.approx([80 - row["held_out/mean"] for row in rows])
    assert [row["step"] for row in rows] == [0, 45]


def test_lightnings_early_stopping_monitors_validation_across_a_resume(train, run_command, stop_at, tmp_path):
    keys = "callbacks=early_stopping", "callbacks.early_stopping.min_delta=100", "trainer.val_check_interval=3"
    stop_at(7)
    assert train(*keys, "trainer.max_steps=99").code == 143
    assert run_command(main, f"resume={tmp_path / 'run'}").code == 0
    assert [row["step"] for row in runs.evaluations(tmp_path / "run")] == [0, 3, 6, 9, 12]


@pytest.mark.parametrize(
    "target",
    [
        "loss._target_=examples.loss.CosineLoss",
        "student._target_=examples.student.LowerLayers",
        "callbacks.a._target_=examples.callback.StopAtGoal",
    ],
)
@pytest.mark.parametrize("part", ["", "checkpoints/last.ckpt"])
def test_stored_code_runs_only_when_asked_for_again(
    train, run_command, stop_at, beside_examples, tmp_path, target, part
):
    stop_at(2)
    train(target, *["callbacks.a.accuracy=101"] * ("callback" in target), "trainer.max_steps=4")
    module, resume = target.partition("=")[2].rpartition(".")[0], f"resume={tmp_path / 'run' / part}"
    del sys.modules[module], sys.modules["examples"]
    runs.assert_refused(run_command(main, resume), f"add {target}")
    assert module not in sys.modules
    assert run_command(main, resume, target).code == 0


@pytest.mark.parametrize("key", ["loss", "student", "formats", "callbacks"])
def test_code_nested_in_a_stored_run_is_refused_too(train, run_command, stop_at, tmp_path, key):
    stop_at(1)
    train("trainer.max_steps=2")
    path, mark = tmp_path / "run" / "config.yaml", tmp_path / "mark"
    config = yaml.safe_load(path.read_text())
    config[key]["extra"] = [{"_target_": "os.mkdir", "path": str(mark)}]
    path.write_text(yaml.safe_dump(config))
    runs.assert_refused(run_command(main, f"resume={path.parent}"), "os.mkdir")
    assert not mark.exists()


def test_stored_trust_and_a_stored_profiler_lapse(train, run_command, stop_at, tmp_path):
    run = tmp_path / "run"
    stop_at(1)
    train("trainer.max_steps=2", "trust_remote_code=true", "trainer.profiler=simple")
    for profile in run.glob("*profile*"):
        profile.unlink()
    assert run_command(main, f"resume={run}").code == 0
    assert runs.checkpoint(run)["config"]["trust_remote_code"] is False
    assert not list(run.glob("*profile*"))


class Scaled(Loss):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(1))

    def forward(self, vectors, teacher):
        return (vectors - self.scale * teacher.targets).square().sum(dim=1)


def test_a_loss_object_with_weights_is_trained_and_resumed(keys, stop_at, tmp_path):
    keys |= {"trainer.max_steps": 6}
    isogloss.train(**keys | {"out": tmp_path / "unbroken"}, loss=Scaled())
    stop_at(3)
    with pytest.raises(SystemExit):
        isogloss.train(**keys, loss=Scaled())
    with pytest.raises(isogloss.UserError, match="Scaled"):
        isogloss.train(resume=keys["out"])
    isogloss.train(resume=keys["out"], loss=Scaled())
    runs.assert_same_weights(keys["out"], tmp_path / "unbroken")
    assert runs.checkpoint(keys["out"])["objective"]["loss.scale"] != 1


def test_a_loss_for_the_whole_batch_is_refused(keys):
    class Mean(Loss):
        def forward(self, vectors, teacher):
            return vectors.mean()

    with pytest.raises(isogloss.UserError, match="one loss for each sentence"):
        isogloss.train(**keys, loss=Mean())
