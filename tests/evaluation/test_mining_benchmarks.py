import pytest

from isogloss.errors import UserError
from isogloss.evaluation import bucc, un
from isogloss.evaluation.benchmark import Model
from tests.mining.toy import NumberEncoder, write_lines


@pytest.fixture
def folder(tmp_path):
    """Thirty true pairs, of which the gold file lists twenty, and one more that can't be found."""
    write_lines(tmp_path / "sw-en.train.sw", [f"sw-{n}\tnamba {n}" for n in range(1, 131)])
    write_lines(tmp_path / "sw-en.train.en", [f"en-{n}\tnumber {n}" for n in range(101, 231)])
    write_lines(tmp_path / "sw-en.train.gold", ["sw-1\ten-230", *(f"sw-{n}\ten-{n}" for n in range(101, 121))])
    return tmp_path


def test_bucc_counts_right_pairs_at_each_threshold(folder):
    benchmark, sets = bucc.Bucc(path=folder, threshold=None), bucc.find(folder)
    results = benchmark.score(sets, Model(NumberEncoder()))
    found = results["sw-en"]
    assert found["automatic"]["precision"] == pytest.approx(100 * 20 / 30)
    assert found["automatic"]["recall"] == pytest.approx(100 * 20 / 21)
    assert found["f1"] == found["gold_tuned_f1"]["ratio"]["max"] >= found["automatic"]["f1"]
    assert "tuned on gold" in benchmark.table(sets, results)


def test_bucc_takes_a_threshold_from_another_split(folder):
    found = bucc.Bucc(path=folder, threshold=9).score(bucc.find(folder), Model(NumberEncoder()))["sw-en"]
    assert (found["f1"], found["threshold"], found["threshold_from"]) == (0, 9.0, "given")


def test_an_unknown_gold_id_is_named(folder):
    write_lines(folder / "sw-en.train.gold", ["sw-130\ten-230", "sw-131\ten-231"])
    with pytest.raises(UserError, match="line 2: the id sw-131"):
        bucc.find(folder)


def test_un_scores_by_text_and_keeps_identical_sides(tmp_path):
    write_lines(tmp_path / "dev.en", [*(f"number {n}" for n in range(1, 49)), "number 1", "99", "number 500"])
    write_lines(tmp_path / "dev.fr", [*(f"nombre {n}" for n in range(1, 49)), "nombre 1", "99", "nombre 2"])
    write_lines(tmp_path / "README.md", ["notes"])
    benchmark, sets = un.Un(path=tmp_path), un.find(tmp_path)
    results = benchmark.score(sets, Model(NumberEncoder()))
    assert results.keys() == {"en-fr"}
    assert results["en-fr"]["pairs"] == 50
    assert results["en-fr"]["precision"] in (98, 100)  # "number 500" has a partner that it can only hit by luck
    assert results["en-fr"]["automatic_keeps"] >= 98
    assert "en-fr" in benchmark.table(sets, results)


def test_un_refuses_unequal_files(tmp_path):
    write_lines(tmp_path / "dev.en", "abcde")
    write_lines(tmp_path / "dev.fr", "abcdef")
    with pytest.raises(UserError, match=r"5 lines but .* has 6"):
        un.find(tmp_path)


def test_the_public_sets_are_found(data_dir):
    assert len(bucc.find(data_dir / "bucc")["zh-en"].pairs) == 257
    assert un.find(data_dir / "un").keys() == {"en-es", "en-fr"}
