"""Stopped, killed and starved runs all go on to the weights of an unbroken one."""

import errno
import multiprocessing
import os
import random
import resource
import signal
import time

import pytest
from filelock import FileLock

from isogloss.cli.train import main
from isogloss.training.data import sampler
from isogloss.training.schedule import Schedule
from tests import runs


@pytest.mark.parametrize(("step", "number"), [(3, signal.SIGTERM), (45, signal.SIGINT), (50, signal.SIGTERM)])
@pytest.mark.slow
def test_a_stopped_run_ends_as_an_unbroken_one(train, run_command, stop_at, tmp_path, monkeypatch, step, number):
    monkeypatch.setattr(sampler, "_WINDOW", 256)  # so that the run crosses several
    run, unbroken = tmp_path / "run", tmp_path / "unbroken"
    train("trainer.max_steps=50", f"out={unbroken}")
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path / "another cache"))
    stop_at(step, number)
    assert train("trainer.max_steps=50").code == 128 + number
    assert runs.checkpoint(run)["global_step"] == step
    assert not (run / "model").exists() and not (run / "summary.json").exists()

    assert run_command(main, f"resume={run}").code == 0
    runs.assert_same_weights(run, unbroken)
    assert runs.summary(run)["best"] == runs.summary(unbroken)["best"]
    assert [row["step"] for row in runs.evaluations(run)] == [0, 45, 50]
    assert sorted(path.name for path in (run / "checkpoints").iterdir()) == ["best.ckpt", "last.ckpt"]
    assert "has finished" in run_command(main, f"resume={run}").out


@pytest.mark.parametrize("recipe", ["held", "similarity"])
@pytest.mark.slow
def test_other_recipes_resume_exactly(train, run_command, stop_at, world, tiny_model, tmp_path, recipe):
    keys = {
        "held": ["keep_known=true"],
        "similarity": [
            f"teacher.name=[{tiny_model},{world.teacher}]",
            "loss.similarity=1",
            "optimizer.layer_decay=0.5",
        ],
    }[recipe]
    train(*keys, "trainer.max_steps=12", f"out={tmp_path / 'unbroken'}")
    stop_at(5)
    train(*keys, "trainer.max_steps=12")
    assert run_command(main, f"resume={tmp_path / 'run'}").code == 0
    runs.assert_same_weights(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.slow
def test_resuming_keeps_the_wandb_run(train, run_command, stop_at, tmp_path):
    stop_at(3)
    train("trainer.max_steps=6", "logger=wandb")
    run_command(main, f"resume={tmp_path / 'run' / 'checkpoints' / 'last.ckpt'}")
    files = sorted((tmp_path / "run" / "wandb").glob("offline-run-*/*.wandb"))
    assert len(files) == 2 and len({file.name for file in files}) == 1
    for file in files:  # without it, syncing the second part would replace the first
        assert {record.run.resume for record in runs.wandb_records(file) if record.HasField("run")} == {True}
    assert [row["step"] for file in files for row in runs.wandb_history(file) if "tatoeba/mean" in row] == [0, 6]


@pytest.mark.slow
def test_a_timed_run_goes_on_with_the_time_it_had_left(train, run_command, stop_at, tmp_path, monkeypatch):
    advance, now = Schedule.advance, [0.0]

    def ticking(self, *_, **options):
        now[0] += 1  # every step takes a second, and nothing else takes any time
        self.state.evaluation_seconds = self.state.saving_seconds = 0
        advance(self, 1.0, teacher_seconds=0)

    monkeypatch.setattr(Schedule, "advance", ticking)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    stop_at(20)
    assert train("minutes=1").code == 143
    now[0] += 1000
    assert run_command(main, f"resume={tmp_path / 'run'}").code == 0
    summary = runs.summary(tmp_path / "run")
    assert (summary["steps"], summary["total_seconds"]) == (56, 56)  # four seconds are kept for closing
    assert len(runs.evaluations(tmp_path / "run")) >= 5


@pytest.mark.slow
def test_resuming_refuses_what_would_change_the_run(train, run_command, stop_at, tmp_path, world):
    run = tmp_path / "run"
    stop_at(47)
    train("trainer.max_steps=50")
    runs.assert_refused(run_command(main, f"resume={run}", "batch_size=8"), "batch_size=8", "16")
    runs.assert_refused(run_command(main, f"resume={run}", f"data.path={world.data}/parallel/swh"), "other pairs")
    runs.assert_refused(run_command(main, f"resume={run}", f"teacher.name={world.student}"), "another teacher")
    runs.assert_refused(run_command(main, f"resume={run}/checkpoints/best.ckpt"), "out=")
    with FileLock(run / ".lock"):
        runs.assert_refused(run_command(main, f"resume={run}"), "in use")
    assert run_command(main, f"resume={run}").code == 0  # no refusal has left a trace
    stop_at(-1)
    assert train("trainer.max_steps=50", f"resume={run}/checkpoints/last.ckpt", f"out={tmp_path / 'copy'}").code == 0
    runs.assert_same_weights(run, tmp_path / "copy")


@pytest.mark.slow
def test_a_failed_save_leaves_a_run_that_resumes(train, run_command, stop_at, tmp_path, monkeypatch):
    run = tmp_path / "run"
    train("trainer.max_steps=8", f"out={tmp_path / 'unbroken'}")
    stop_at(3)
    train("trainer.max_steps=8")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (run / "checkpoints" / "last.ckpt").stat().st_size * 3 // 4
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))  # writes fail part way, as on a full disk
    try:
        result = run_command(main, f"resume={run}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    runs.assert_refused(result, "last.ckpt", os.strerror(errno.EFBIG))
    assert runs.checkpoint(run)["global_step"] == 3
    assert run_command(main, f"resume={run}").code == 0
    runs.assert_same_weights(run, tmp_path / "unbroken")


@pytest.mark.slow
def test_twenty_kills_at_random_moments(train_arguments, tmp_path):
    context = multiprocessing.get_context("forkserver")  # each start then costs no imports
    context.set_forkserver_preload(
        ["isogloss.training.results", "isogloss.pipelines.train", "isogloss.cli.train", "hydra"]
    )
    run, unbroken, rng = tmp_path / "run", tmp_path / "unbroken", random.Random(0)

    def start(*arguments, cache):
        environment = dict(os.environ, ISOGLOSS_CACHE=str(tmp_path / cache))
        code = f"import os, sys; os.environ.update({environment!r}); sys.argv[1:] = {list(arguments)!r}\n"
        process = context.Process(target=exec, args=(code + "from isogloss.cli.train import main; main()", {}))
        process.start()
        return process

    def wait(process):
        process.join()
        return process.exitcode

    first = [*train_arguments, "trainer.max_steps=400", "checkpoint_minutes=0"]  # saving all the time
    assert wait(start(*first, f"out={unbroken}", "checkpoint_minutes=9", cache="a")) == 0
    for kill in range(20):
        process = start(*([f"resume={run}"] if kill else first), cache="b")
        mark = run / ("config.yaml" if kill < 4 else "metrics.csv" if kill % 2 else "checkpoints/last.ckpt")
        stamp = mark.stat().st_mtime_ns if mark.exists() else None
        while process.is_alive() and (not mark.exists() or mark.stat().st_mtime_ns == stamp) and kill not in (1, 2, 3):
            time.sleep(0.005)
        time.sleep(rng.uniform(0, 1.0 if kill < 4 else 0.2))
        process.kill()
        assert wait(process) == -signal.SIGKILL
    assert 0 < runs.checkpoint(run)["global_step"] < 400
    assert wait(start(f"resume={run}", "checkpoint_minutes=9", cache="b")) == 0
    runs.assert_same_weights(run, unbroken)
    assert [row["step"] for row in runs.metrics(run)] == [row["step"] for row in runs.metrics(unbroken)]
    assert not list(run.rglob(".partial-*"))
