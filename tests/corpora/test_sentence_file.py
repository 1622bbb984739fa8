import gzip

import pytest

from isogloss.corpora.sentence_file import read_sentences
from isogloss.errors import UserError
from tests.mining.toy import write_lines

LINES = ["moja\u2028mbili", "", '"tatu', "nne\x0ctano"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.sw", ("\ufeff" + "\r\n".join(LINES)).encode()),
        ("packed.sw.gz", gzip.compress("\n".join(LINES).encode())),
        ("ids.sw", "".join(f"sw-{row}\t{line}\n" for row, line in enumerate(LINES)).encode()),
    ],
    ids=["windows", "gzip", "ids"],
)
def test_the_same_sentences_saved_another_way_keep_their_hash(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    sentences = read_sentences(tmp_path / name)
    assert list(sentences) == LINES
    assert sentences.distinct().tolist() == [0, 2, 3]
    assert sentences.digest == read_sentences(write_lines(tmp_path / "clean.sw", LINES)).digest


def test_a_line_that_lacks_its_id_is_named(tmp_path):
    path = write_lines(tmp_path / "a", ["1\tmoja", "2\tmbili", "tatu"])
    with pytest.raises(UserError, match="line 3: no tab"):
        read_sentences(path)


def test_a_table_gets_a_warning(tmp_path, caplog):
    assert len(read_sentences(write_lines(tmp_path / "a", ["one\tmoja", "two\tmbili"]))) == 2
    assert "looks like a table" in caplog.text


@pytest.mark.parametrize("layout", ["sw-{},{}", "{};{}", '"s{}","{}"'])
def test_ids_saved_by_a_spreadsheet_are_not_taken_for_text(tmp_path, layout):
    path = write_lines(tmp_path / "a", [layout.format(*row) for row in enumerate(["moja", "mbili", "tatu"])])
    with pytest.raises(UserError, match="save it with tabs"):
        read_sentences(path)
    assert len(read_sentences(path, ids=False)) == 3
    assert len(read_sentences(write_lines(tmp_path / "b", ["1,000 came", "2020, a year", "3,5 kg"]))) == 3
