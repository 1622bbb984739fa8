"""A batch that is split, over processes or over passes, gives the same run."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests import runs

TRAIN = str(Path(__file__).parents[2] / "train.py")
SAME = "trainer.max_steps=20", "trainer.precision=32", "batch_size=15"


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return str(holder.getsockname()[1])


def assert_same_run(first, second):
    runs.assert_same_weights(first, second, tolerance=2e-3)
    for ours, theirs in zip(runs.metrics(first), runs.metrics(second), strict=True):
        assert ours.get("loss", 0) == pytest.approx(theirs.get("loss", 0), rel=1e-3)
        assert {k: v for k, v in ours.items() if "/" in k} == {k: v for k, v in theirs.items() if "/" in k}


@pytest.mark.slow
def test_accumulation_matches_one_pass(train, tmp_path):
    train(*SAME)
    train(*SAME, "trainer.accumulate_grad_batches=4", f"out={tmp_path / 'split'}")
    assert_same_run(tmp_path / "run", tmp_path / "split")


@pytest.mark.slow
def test_two_torchrun_ranks_match_one(train, train_arguments, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*launch, f"--master-port={free_port()}", TRAIN, *train_arguments, *SAME]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Before training") == result.stdout.count("Trained on") == 1
    assert len(list(Path(os.environ["ISOGLOSS_CACHE"]).glob("targets/*.npy"))) == 1
    train(*SAME, f"out={tmp_path / 'one'}")
    assert_same_run(tmp_path / "run", tmp_path / "one")


@pytest.mark.slow
def test_slurm_ranks_stop_together_and_resume_as_one(train, train_arguments, stop_at, tmp_path):
    job = {"SLURM_NTASKS": "2", "SLURM_NNODES": "1", "SLURM_NODEID": "0", "SLURM_STEP_ID": "0", "SLURM_JOB_ID": "1"}
    job |= {"SLURM_JOB_NAME": "train", "SLURM_NTASKS_PER_NODE": "2", "SLURM_NODELIST": "127.0.0.1"}
    job |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, TRAIN, *train_arguments, "minutes=5", "checkpoint_minutes=0.01"]
    ranks = [subprocess.Popen(command, env=os.environ | job | {"SLURM_PROCID": n, "SLURM_LOCALID": n}) for n in "01"]
    run = tmp_path / "run"
    try:
        while not (run / "checkpoints" / "last.ckpt").exists() and all(rank.poll() is None for rank in ranks):
            time.sleep(0.1)
        ranks[1].send_signal(signal.SIGTERM)
        assert [rank.wait(60) for rank in ranks] == [143, 143]
    finally:
        for rank in ranks:
            rank.kill()
    step = runs.checkpoint(run)["global_step"]
    stop_at(step + 2)
    assert train(f"resume={run}").code == 143
    assert runs.checkpoint(run)["global_step"] == step + 2
