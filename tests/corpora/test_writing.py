import json

import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.reading import open_pairs
from isogloss.corpora.writing import write_rows
from isogloss.errors import UserError

MINED = {"columns": ["score", "source", "target"], "languages": ["swh", "eng"], "model": "tiny", "settings": {"k": 4}}


def test_one_row_a_pair_and_a_sidecar(tmp_path):
    assert write_rows(tmp_path / "out.tsv", [(1.5, '"Hodi', "a\tb\r\nc\nd")], **MINED) == 1
    assert (tmp_path / "out.tsv").read_bytes() == b'1.5\t"Hodi\ta b c d\n'
    assert json.loads((tmp_path / "out.tsv.json").read_text()) == {"format": 1, **MINED}


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out"])
def test_written_files_train_as_they_stand(tmp_path, name):
    write_rows(tmp_path / name, [(1.2, "Swahili", "English"), (1.1, "maji", "water")], **MINED)
    assert open_pairs(tmp_path / name).languages == ("swh", "eng")
    [corpus] = find_corpora(tmp_path).towards("eng")
    assert (corpus.language, list(corpus)) == ("swh", [("English", "Swahili"), ("water", "maji")])


def test_a_file_can_be_read_and_written_again(write, tmp_path):
    pairs = open_pairs(write("in.csv", 'source,Swahili,English\nbook,"maji,\nsafi",clean water\n'))
    rows = [pair.row for pair in pairs]
    description = {"columns": pairs.columns, "languages": pairs.languages, "header": pairs.header}
    assert write_rows(tmp_path / "out.tsv", rows, **description, model=None, settings={}) == 1
    again = open_pairs(tmp_path / "out.tsv")
    assert (again.header, again.languages) == (["source", "Swahili", "English"], ("eng", "swa"))
    assert list(again) == [("clean water", "maji, safi", ["book", "maji, safi", "clean water"])]


def test_a_failed_write_leaves_what_was_there(write, tmp_path):
    def rows():
        yield 1, "a", "b"
        raise UserError("bad input")

    path = write("out.tsv", "earlier work")
    with pytest.raises(UserError):
        write_rows(path, rows(), **MINED)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "has format 2"),
        ({"columns": ["a"]}, "does not name"),
        ({"columns": ["source", "target"]}, "3 col"),
    ],
)
def test_a_sidecar_that_does_not_fit_is_refused(write, change, cause):
    write("out.tsv.json", json.dumps({"format": 1, **MINED, **change}))
    with pytest.raises(UserError, match=cause):
        open_pairs(write("out.tsv", "1.2\tmaji\twater\n"))
