"""One untidy folder, through the commands."""

import pytest

from isogloss.cli.filter import main as filter_main
from tests.corpora.sentences import as_csv, as_jsonl, as_tsv, pairs

PAIRS = pairs("fra", "swh")


@pytest.fixture
def folder(write, tmp_path):
    write(
        "texts/law/old.csv",
        as_csv([("source", "text", "translation"), *(("radio", *p) for p in PAIRS[:2])]).encode("cp1252"),
    )
    write("texts/notice.json", as_jsonl([("sw", "fr"), *(pair[::-1] for pair in PAIRS[2:4])]))
    write("texts/sheet.tsv", as_tsv([("French", "Swahili"), *PAIRS[4:], ("Une ligne seule", "__NULL__")]))
    write("texts/book.pdf", b"%PDF\xff")
    return tmp_path / "texts"


KEYS = ("languages=[fra,swh]", "encoding={old.csv:cp1252}")


def test_the_filter_reads_it_all(folder, run_command, read, tmp_path):
    result = run_command(filter_main, f"pairs={folder}", f"out={tmp_path / 'o.tsv'}", "rules=none", *KEYS)
    assert result.code == 0 and "book.pdf is in a format that is not read" in result.err
    assert sorted(read(tmp_path / "o.tsv")) == sorted(PAIRS) and "untranslated" in result.out


@pytest.mark.slow
def test_training_reads_it_all(folder, train):
    result = train(f"data.path=[{folder}]", "pivot=fra", "trainer.max_steps=1", *KEYS)
    assert result.code == 0, result.err
    rows = [line.split()[:3] for line in result.out.splitlines() if line.startswith("swh ")]
    assert rows[:3] == [["swh", name, "2"] for name in ("old", "notice", "sheet")]
    assert "book.pdf is in a format that is not read" in result.out and "untranslated: 1" in result.out
