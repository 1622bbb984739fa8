"""Every argument of Lightning's Trainer is obeyed or refused, and a run with no limit sets its own."""

import inspect
import time

import pytest
import pytorch_lightning as pl
import torch

import isogloss
from isogloss.training.callbacks.timer import forecast
from isogloss.training.schedule import RunState, Schedule
from isogloss.training.settings import TrainSettings
from isogloss.training.trainer import make_trainer
from isogloss.training.trainer_settings import REFUSED
from tests import runs


def steps(run):
    return [row["step"] for row in runs.evaluations(run)]


def course(keys, *, step_seconds=1.0, epoch_pairs=640, on_cpu=True):
    """A schedule that has been run to its end on a made-up clock, and the steps at which it validated."""
    with pytest.MonkeyPatch.context() as patch:
        now, validated = [0.0], []
        patch.setattr(time, "monotonic", lambda: now[0])
        settings = TrainSettings.from_keys(**keys, student="minilm", started=0.0)
        schedule = Schedule(settings, RunState(evaluated_step=0), epoch_pairs=epoch_pairs, on_cpu=on_cpu)
        while not schedule.finished:
            now[0] += step_seconds
            schedule.advance(step_seconds, teacher_seconds=0)
            if schedule.state.step == 10:
                schedule.said = forecast(schedule)
            if schedule.validation_due():
                schedule.state.evaluated_step, schedule.state.evaluated_progress = (
                    schedule.state.step,
                    schedule.state.progress,
                )
                validated.append(schedule.state.step)
    return schedule, validated


SCHEDULED = [
    ("max_steps", 15, [10, 15]),
    ("max_epochs", 2, [10, 20]),
    ("max_time", "00:00:00:08", [1, 2, 3, 4]),
    ("max_time", {"seconds": 8}, [1, 2, 3, 4]),
    ("min_steps", 35, [10, 20, 30, 35]),
    ("min_epochs", 4, [10, 20, 30, 40]),
    ("val_check_interval", 12, [12, 24, 30]),
    ("val_check_interval", 0.5, [5, 10, 15, 20, 25, 30]),
    ("check_val_every_n_epoch", 2, [20, 30]),
]
PASSED_ON = {
    "accelerator": ("cpu", lambda trainer: trainer.strategy.root_device.type == "cpu"),
    "strategy": ("ddp", lambda trainer: type(trainer.strategy).__name__ == "DDPStrategy"),
    "devices": (2, lambda trainer: trainer.num_devices == 2),
    "num_nodes": (2, lambda trainer: trainer.num_nodes == 2),
    "log_every_n_steps": (7, lambda trainer: trainer.log_every_n_steps == 7),
    "deterministic": (True, lambda _: torch.are_deterministic_algorithms_enabled()),
    "benchmark": (True, lambda _: torch.backends.cudnn.benchmark),
    "detect_anomaly": (True, lambda trainer: trainer._detect_anomaly),
    "profiler": ("simple", lambda trainer: type(trainer.profiler).__name__ == "SimpleProfiler"),
}
IN_THE_STEP = {"precision": "bf16-mixed", "gradient_clip_val": 1e-9, "gradient_clip_algorithm": "value"}
ELSEWHERE = {"accumulate_grad_batches", "enable_progress_bar"}  # in test_processes.py, and below


def test_every_argument_is_accounted_for():
    tested = [*dict.fromkeys(key for key, *_ in SCHEDULED), *PASSED_ON, *IN_THE_STEP, *ELSEWHERE, *REFUSED]
    assert sorted(tested) == sorted(inspect.signature(pl.Trainer).parameters)


@pytest.mark.parametrize("key", REFUSED)
def test_a_key_that_would_not_work_is_refused(key):
    with pytest.raises(isogloss.UserError, match=f"^trainer.{key} can't be set; "):
        TrainSettings.from_keys(trainer={key: 1})


@pytest.mark.parametrize(("key", "value", "validated"), SCHEDULED)
def test_the_schedule_obeys(key, value, validated):
    assert course({"trainer": {key: value}})[1] == validated


@pytest.mark.parametrize("key", PASSED_ON)
def test_lightning_obeys(key, tmp_path, monkeypatch):
    value, holds = PASSED_ON[key]
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", "")  # which Lightning sets
    try:
        assert holds(make_trainer(TrainSettings.from_keys(trainer={"accelerator": "cpu", key: value}), tmp_path))
    finally:
        torch.use_deterministic_algorithms(False)
        torch.backends.cudnn.benchmark = False


@pytest.mark.slow
def test_the_step_obeys(train, tmp_path):
    same = "trainer.max_steps=3", "trainer.precision=32", "trainer.gradient_clip_val=1e-3"
    train(*same)
    for key, value in IN_THE_STEP.items():
        assert train(*same, f"trainer.{key}={value}", f"out={tmp_path / key}").code == 0
        with pytest.raises(AssertionError):
            runs.assert_same_weights(tmp_path / "run", tmp_path / key, tolerance=1e-5)


@pytest.mark.slow
def test_the_progress_bar_can_be_turned_off(train, monkeypatch):
    from isogloss.training.callbacks import timer

    bars, progress = [], timer.progress
    monkeypatch.setattr(
        timer, "progress", lambda *a, **options: bars.append(options["show"]) or progress(*a, **options)
    )
    train("trainer.max_steps=1", "trainer.enable_progress_bar=false")
    assert set(bars) == {False}


@pytest.mark.slow
def test_max_time_is_a_budget(train, tmp_path):
    assert "one step only" in train("trainer.max_time=00:00:00:01").err
    assert steps(tmp_path / "run") == [0, 1]


@pytest.mark.slow
def test_min_epochs_holds_off_early_stopping_but_not_a_signal(train, stop_at, tmp_path):
    keys = "callbacks=early_stopping", "callbacks.early_stopping.min_delta=100", "trainer.val_check_interval=10"
    assert train(*keys, "patience=null", "trainer.min_epochs=1").code == 0
    assert steps(tmp_path / "run") == [0, 10, 20, 30, 40, 50]
    stop_at(2)
    assert train("trainer.min_epochs=1", f"out={tmp_path / 'stopped'}").code == 143


@pytest.mark.slow
def test_a_default_run_forecasts_its_time_and_stops_when_validation_stalls(train, tmp_path):
    result = train("optimizer.lr=0", "optimizer.embedding_lr=0", "trainer.val_check_interval=10")
    assert "expected to take" in result.out and "2 validations in a row brought no gain" in result.out
    assert steps(tmp_path / "run") == [0, 10, 20, 30]
    assert (tmp_path / "run" / "model").exists()


def test_a_default_run_takes_at_most_an_hour_on_a_cpu():
    slow = {"step_seconds": 2.0, "epoch_pairs": 64_000}
    schedule, validated = course({}, **slow)
    assert 3590 < schedule.state.total_seconds <= 3600 and "about 60 minutes, the most" in schedule.said
    assert max(after - before for before, after in zip([0, *validated], validated, strict=False)) <= 500
    for keys, on_cpu in (({}, False), ({"trainer": {"max_epochs": 3}}, True), ({"cpu_minutes": None}, True)):
        schedule, _ = course(keys, **slow, on_cpu=on_cpu)
        assert schedule.state.step == 3000 and "about 100 minutes" in schedule.said
