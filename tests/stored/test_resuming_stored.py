"""Runs that commit 982f08c left unfinished end where that commit's unbroken runs did."""

import os
import shutil
from pathlib import Path

import pytest

from isogloss.cli.train import main
from isogloss.files import cache_dir
from isogloss.training.data import dataset
from isogloss.training.resuming import resume
from isogloss.training.settings import TrainSettings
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
    assert "its files are read again" in result.err
    runs.assert_same_weights(run, STORED / name, tolerance=2e-3)
    assert runs.summary(run)["best"] == pytest.approx(runs.summary(STORED / name)["best"])
    assert [row["step"] for row in runs.evaluations(run)] == [0, 40]


@pytest.fixture
def unfinished(tmp_path, monkeypatch):
    """A run whose cleaned pairs are still in the cache."""
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ISOGLOSS_DATA", str(STORED / "data"))
    shutil.copytree(STORED / "pairs", cache_dir() / "pairs")
    return shutil.copytree(STORED / "bilstm-unfinished", tmp_path / "run")


def test_a_run_keeps_its_pairs_however_its_files_now_read(run_command, unfinished, tmp_path):
    (tmp_path / "made.eng-swh.tsv").write_text('"Say ""no"" twice"\tKataa mara mbili\n')
    keys = f"data.path={tmp_path / 'made.eng-swh.tsv'}", "trainer.accelerator=cpu"
    result = run_command(main, f"resume={unfinished}", *keys)
    assert result.code == 0, result.err
    runs.assert_same_weights(unfinished, STORED / "bilstm", tolerance=2e-3)

    shutil.rmtree(cache_dir() / "pairs")
    again = run_command(main, f"resume={unfinished / 'checkpoints/last.ckpt'}", f"out={tmp_path / 'again'}")
    assert again.code == 0, again.err


def test_a_run_on_downloaded_pairs_asks_for_no_download(unfinished):
    start = resume(TrainSettings.of(None, {"resume": str(unfinished)}), str(unfinished))
    settings = start.settings.updated({"data.path": None, "data.source": "opus"})
    found = dataset.prepare_dataset(settings, dataset.find_data(settings, start.checkpoint), start.checkpoint)
    assert (found.store.key, found.store.size, found.store.languages) == (start.checkpoint.pairs, 720, ["kat", "swh"])


def test_cleaned_pairs_that_were_cut_short_are_refused(run_command, unfinished):
    (text,) = cache_dir().glob("pairs/*/text")
    os.truncate(text, 100)
    runs.assert_refused(run_command(main, f"resume={unfinished}", f"data.path={STORED / 'data/parallel'}"), "damaged")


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
