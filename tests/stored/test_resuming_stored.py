"""Runs that commit 982f08c left unfinished end where that commit's unbroken runs did."""

import shutil
from pathlib import Path

import pytest

from isogloss.cli.train import main
from tests import runs

pytestmark = pytest.mark.slow

STORED = Path(__file__).parent / "format1"
MOVED = {
    "transformer": [f"student.name={STORED / 'student'}", f"teacher.name={STORED / 'teacher/model'}"],
    "bilstm": [],
}


@pytest.mark.parametrize("name", MOVED)
@pytest.mark.parametrize("part", ["", "checkpoints/last.ckpt"])
def test_an_unfinished_run_resumes(run_command, tmp_path, monkeypatch, name, part):
    monkeypatch.setenv("ISOGLOSS_DATA", str(STORED / "data"))
    run = shutil.copytree(STORED / f"{name}-unfinished", tmp_path / "run")
    moved = f"data.path={STORED / 'data/parallel'}", *MOVED[name], "trainer.accelerator=cpu"
    result = run_command(main, f"resume={run / part}", *moved)
    assert (result.code, "Going on from step 12" in result.out) == (0, True), result.err
    runs.assert_same_weights(run, STORED / name, tolerance=2e-3)
    assert runs.summary(run)["best"] == pytest.approx(runs.summary(STORED / name)["best"])
    assert [row["step"] for row in runs.evaluations(run)] == [0, 40]


def test_other_pairs_are_refused(run_command, tmp_path, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(STORED / "data"))
    run = shutil.copytree(STORED / "bilstm-unfinished", tmp_path / "run")
    runs.assert_refused(run_command(main, f"resume={run}", f"data.path={STORED / 'data/parallel/swh'}"), "other pairs")


def test_a_finished_run_is_trained_further_with_its_own_head(run_command, tmp_path, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(STORED / "data"))
    keys = f"student.name={STORED / 'transformer'}", MOVED["transformer"][1], "trainer.max_steps=2", "logger=csv"
    assert run_command(main, *keys, "languages=[swh]", f"out={tmp_path / 'next'}").code == 0
    after, before = runs.checkpoint(tmp_path / "next"), runs.checkpoint(STORED / "transformer")
    assert after["state_dict"].keys() == before["state_dict"].keys()
    assert after["config"]["optimizer"] == before["config"]["optimizer"]
