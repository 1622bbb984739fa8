import gc
import os
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

collect_ignore = ["stored/make.py"]  # it runs under an earlier release

_DATA = Path(os.environ["ISOGLOSS_DATA"]).resolve() if os.environ.get("ISOGLOSS_DATA") else None


def pytest_collection_finish():
    gc.freeze()  # a run collects garbage thrice, and going over the libraries' objects takes a second each time


def pytest_unconfigure():
    gc.unfreeze()


@pytest.fixture(scope="session")
def closed_address():
    """A port of our own that refuses every connection."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}/"


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory, closed_address):
    """No test sees the user's cache, data or W&B account."""
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("WANDB_DATA_DIR", str(tmp_path_factory.getbasetemp() / "wandb"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", closed_address)
    monkeypatch.delenv("ISOGLOSS_DATA", raising=False)
    monkeypatch.delenv("WANDB_API_KEY", raising=False)


@pytest.fixture(scope="session")
def data_dir():
    return _DATA or pytest.skip("ISOGLOSS_DATA is not set")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tests import tiny

    return tiny.build_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture
def run_command(monkeypatch, capsys):
    """Call a command's `main` in this process, as the shell would."""

    def run(main, *arguments):
        monkeypatch.setattr(sys, "argv", ["isogloss", *map(str, arguments)])
        capsys.readouterr()
        try:
            main()
            code = 0
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A tiny teacher and student, and a folder of made-up pairs and test sets laid out as ISOGLOSS_DATA is."""
    from tests import tiny

    root = tmp_path_factory.mktemp("world")
    return SimpleNamespace(
        data=tiny.write_data(root / "data"),
        teacher=tiny.build_model(root / "teacher", width=16, seed=1),
        student=tiny.build_transformer(root / "student", seed=2),
    )


@pytest.fixture
def train_arguments(world, monkeypatch, tmp_path):
    """What trains the tiny student on the made-up pairs, into tmp_path/run."""
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))
    return [
        f"student.name={world.student}",
        f"teacher.name={world.teacher}",
        f"data.path={world.data / 'parallel'}",
        f"out={tmp_path / 'run'}",
        "held_out_by=hash",  # the made-up pairs are in no articles
        *("logger=csv", "batch_size=16", "trainer.accelerator=cpu", "optimizer.lr=3e-3", "optimizer.embedding_lr=0.1"),
    ]


@pytest.fixture
def train(train_arguments, run_command):
    from isogloss.cli.train import main

    def run(*arguments):
        keys = {str(argument).partition("=")[0] for argument in arguments}
        return run_command(main, *(a for a in train_arguments if a.partition("=")[0] not in keys), *arguments)

    return run
