import signal

import pytest

from isogloss.training.schedule import Schedule


@pytest.fixture
def stop_at(monkeypatch):
    """Send this process a signal during a step."""

    def arrange(step, number=signal.SIGTERM):
        advance = Schedule.advance

        def signalling(self, *arguments, **options):
            advance(self, *arguments, **options)
            if self.state.step == step:
                signal.raise_signal(number)

        monkeypatch.setattr(Schedule, "advance", signalling)

    return arrange


@pytest.fixture
def keys(world, tmp_path, monkeypatch):
    """What `isogloss.train` needs to train the tiny student on the made-up pairs, into tmp_path/run."""
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))
    models = {"student": world.student, "teacher": world.teacher, "data": world.data / "parallel"}
    recipe = {"batch_size": 16, "optimizer": {"lr": 3e-3, "embedding_lr": 0.1}, "trainer.accelerator": "cpu"}
    return models | recipe | {"out": tmp_path / "run", "logger": "csv", "held_out_by": "hash"}
