from tempfile import TemporaryFile

import numpy as np
import pytest

from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.errors import UserError
from isogloss.filtering import screening
from isogloss.filtering.presets import preset_rules
from isogloss.filtering.rule import Rule, Verdicts
from isogloss.filtering.spool import Spool

RULES = preset_rules().rules
NAMES = ["", *RULES]


def screen(path, rules=RULES, **options):
    with TemporaryFile() as file:
        spool = Spool(file, as_tsv=False)
        found = screening.screen(open_pairs(path, ReadOptions(["eng", "swh"])), rules, spool, **options)
        return found, list(map(list, spool.rows(found.spool_rows)))


@pytest.fixture
def corpus(tmp_path):
    """Good pairs, copies and German in turn, and then all of them again."""
    targets = ["Nina vitabu {} nyumbani kwangu.", "I have {} books at home.", "Ich habe {} Bücher bei mir zu Hause."]
    lines = [f"I have {number} books at home.\t{targets[number % 3].format(number)}\n" for number in range(90)]
    (tmp_path / "pairs.tsv").write_text("".join(lines * 2), encoding="utf-8")
    return tmp_path / "pairs.tsv"


def test_rows_come_back_in_any_order_without_pread_which_windows_lacks(monkeypatch):
    monkeypatch.delattr("os.pread", raising=False)
    with TemporaryFile() as file:
        spool = Spool(file, as_tsv=True)
        spool.extend([("one", "moja"), ("two", "mbili"), ("three", "tatu")])
        assert "".join(spool.tsv_blocks(np.array([2, 0]))) == "three\ttatu\none\tmoja\n"


@pytest.mark.parametrize(("batch", "workers"), [(1024, 1), (1, 1), (7, 1), pytest.param(3, 2, marks=pytest.mark.slow)])
def test_any_batch_size_and_number_of_workers_gives_the_same(corpus, monkeypatch, caplog, batch, workers):
    whole, _ = screen(corpus)
    monkeypatch.setattr(screening, "BATCH", batch)
    found, rows = screen(corpus, workers=workers)
    assert [NAMES[verdict] for verdict in found.dropped_by] == ["", "overlap", "language"] * 30 + ["duplicate"] * 90
    assert rows == [line.split("\t") for line in corpus.read_text("utf-8").split("\n")[:90:3]]
    warning = "60 sentences given as swh were taken for another language, most often German"
    assert caplog.text.count(warning) == 2
    assert np.array_equal(found.agreement, whole.agreement)


def test_a_rule_that_workers_cannot_be_sent_gets_the_fix(corpus, monkeypatch):
    class Local(Rule):
        def check(self, pairs):
            return Verdicts(np.zeros(len(pairs), bool))

    monkeypatch.setattr(screening, "BATCH", 3)
    with pytest.raises(UserError, match="add workers=1"):
        screen(corpus, {"local": Local()}, workers=2)


def test_a_second_translation_is_no_duplicate(tmp_path):
    (tmp_path / "pairs.tsv").write_text("car\tgari\ncar\tmotokaa\ngari\tcar\ncar\t gari\n")
    assert [NAMES[verdict] for verdict in screen(tmp_path / "pairs.tsv")[0].dropped_by] == ["", "", "", "duplicate"]


def test_an_accent_saved_apart_is_the_same_text_and_is_written_as_it_came(tmp_path):
    (tmp_path / "pairs.tsv").write_text("cafe\u0301\tmkahawa\ncaf\u00e9\tmkahawa\n", encoding="utf-8")
    found, rows = screen(tmp_path / "pairs.tsv")
    assert ([NAMES[verdict] for verdict in found.dropped_by], rows) == (["", "duplicate"], [["cafe\u0301", "mkahawa"]])
