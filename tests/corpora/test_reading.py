"""Tables: TSV, CSV, workbooks, records and line-aligned files."""

import csv
import gzip
import io
import json
import subprocess
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.errors import UserError
from tests.corpora.sentences import as_csv, as_tsv, as_xlsx

PAIRS = [
    ("Good morning, friend.", "Habari za asubuhi, rafiki."),
    ('"No," she said', '"Hapana," alisema'),
    ("It is open; come in.", "Pamefunguliwa; ingia."),
    ("nan", "NULL"),
    ("One line\u2028still", "Mstari\x85mmoja"),
]
SWAPPED = [pair[::-1] for pair in PAIRS]
LAYOUTS = {
    "bare": PAIRS,
    "codes": [("en", "sw"), *PAIRS],
    "names in any case": [(" ENGLISH ", "kiswahili"), *PAIRS],
    "swapped": [("sw", "en"), *SWAPPED],
    "roles": [("Target", "Source"), *SWAPPED],
    "one language and a role": [("english", "non_english"), *PAIRS],
    "title": [("Our sentences",), (), ("Saved on", "Monday"), ("English", "Swahili"), *PAIRS],
    "empty rows": [(), ("en", "sw"), ("", ""), *PAIRS[:2], (), (" ", ""), *PAIRS[2:], ("", "")],
    "empty columns": [("", *row, "") for row in [("en", "sw"), *PAIRS]],
    "id column": [("ID", "Notes", "en", "sw"), *((f"s{n}", "read it twice", *pair) for n, pair in enumerate(PAIRS))],
    "score first": [(str(1.25 - n / 10), *pair) for n, pair in enumerate(PAIRS)],
    "addresses first": [(f"http://a.example/{n}", "news", *pair, "0.5") for n, pair in enumerate(PAIRS)],
    "unknown names": [("Left", "Right", "Weight"), *((*pair, "0.5") for pair in PAIRS)],
    "repeated header": [("en", "sw"), *PAIRS[:2], ("en", "sw"), *PAIRS[2:]],
}


SAVERS = {
    "plain.tsv": as_tsv,
    "windows.txt": lambda rows: "\ufeff" + as_tsv(rows, "\r\n"),
    "packed.TSV.gz": lambda rows: gzip.compress(as_tsv(rows).encode()),
    "quoted.tsv": lambda rows: as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas.csv": as_csv,
    "semicolons.csv": lambda rows: "\ufeffsep=;\r\n" + as_csv(rows, delimiter=";"),
    "quoted.csv": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "book.xlsx": lambda rows: as_xlsx(About=[["Made in 2024"]], Sheet=rows),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", SAVERS)
def test_the_same_pairs_however_they_are_saved(write, read, name, layout):
    assert read(write(name, SAVERS[name](LAYOUTS[layout]))) == PAIRS


@pytest.mark.parametrize(
    "record",
    [
        lambda en, sw: {"sw": sw, "id": 7, "en": en},
        lambda en, sw: {"translation": {"en": en, "sw": sw}},
        lambda en, sw: {"tags": ["a"], "sentence_eng_Latn": en, "sentence_swh_Latn": sw},
    ],
)
def test_records(write, read, tmp_path, record):
    records = [record(*pair) for pair in [*PAIRS, ("untranslated", None)]]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "a.parquet")
    packed = write("a.parquet.gz", gzip.compress((tmp_path / "a.parquet").read_bytes()))
    for path in (tmp_path / "a.parquet", packed, write("a.jsonl", "\n\n".join(map(json.dumps, records)))):
        assert read(path, languages=["en", "sw"]) == PAIRS


@pytest.mark.parametrize("first", [("be", "may"), ("so", "la"), ("text", "maandishi"), ("English", "Kiingereza")])
def test_an_entry_of_a_word_list_is_not_a_header(write, read, first):
    rows = [first, ("water", "maji"), ("fire", "moto")]
    assert read(write("words.tsv", as_tsv(rows))) == rows


def test_rows_keep_every_column_and_skips_are_counted_for_each_pass(write, caplog):
    pairs = open_pairs(write("a.tsv", "a b\t c d \t1\nalone\ne f\t\t2\ng\th\ti\t3\nj k\tl m\t4\t\n"))
    for _ in range(2):
        assert list(pairs) == [("a b", "c d", ["a b", " c d ", "1"]), ("j k", "l m", ["j k", "l m", "4"])]
        assert pairs.skipped == {"untranslated": 2, "extra columns": 1}
    assert (pairs.languages, pairs.header, pairs.columns) == ((None, None), None, ["source", "target", None])
    assert caplog.text.count("a.tsv, row 4: more than 3 columns") == 1


def test_columns_by_name_or_number(write, read):
    path = write("a.csv", "Draft,Final,Asili\nfirst try,second try,jaribio la pili\n")
    assert read(path, columns=["final", "ASILI"]) == [("second try", "jaribio la pili")]
    assert read(write("a.tsv", "a a\tb b\tc c\n"), columns=[3, 1]) == [("c c", "a a")]


def test_a_guess_among_three_text_columns_is_announced(write, read, caplog):
    assert read(write("a.tsv", "a a\tb b\tc c\n")) == [("a a", "b b")]
    assert "reading columns=[1,2]" in caplog.text


def test_id_is_indonesian_only_above_sentences(write):
    assert open_pairs(write("a.csv", "id,en\nselamat pagi,good morning\n")).languages == ("eng", "ind")
    assert open_pairs(write("a.csv", "id,en,sw\nabc,water,maji\n")).languages == ("eng", "swa")


@pytest.mark.parametrize(
    ("name", "options", "languages", "first"),
    [
        ("a.tsv", {"languages": ["sw"]}, ("eng", "swa"), "left"),
        ("a.tsv", {"languages": ["sw", "fr"]}, ("swa", "fra"), "left"),
        ("a.sw-en.tsv", {}, ("swa", "eng"), "left"),
        ("a.sw-en.tsv", {"languages": ["eng", "swh"]}, ("eng", "swa"), "right"),
        ("a.sw-en.tsv", {"languages": ["fr", "ka"], "columns": [1, 2]}, ("fra", "kat"), "left"),
        ("tat/a.tsv", {}, ("eng", "tat"), "left"),
        ("ben/a.tsv", {"languages": ["swh"]}, ("eng", "swh"), "left"),
        ("a=1, ქ/a b.tsv", {}, (None, None), "left"),
    ],
)
def test_where_languages_come_from(write, name, options, languages, first):
    pairs = open_pairs(write(name, "left\tright\n"), ReadOptions(**options))
    assert (pairs.languages, next(iter(pairs)).source) == (languages, first)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.tsv", "", {}, "is empty"),
        ("a.tsv", "\n \n", {}, "is empty"),
        ("a.tsv", "en\tsw\n", {}, "has no pairs"),
        ("a.tsv", "en\tsw\nalone\t\n", {}, r"has no pairs \(1 untranslated\)"),
        ("a.tsv", "Hello, you\nYes, me\n", {}, "has no tabs"),
        ("a.tsv", "1\tone\n2\ttwo\n", {}, "does not have two columns of text"),
        ("a.tsv", "en\tsw\n1\ta\tb\n2\tc\td\n", {}, "header has 2 columns but most rows have more"),
        ("a.tsv", "a\tb\n", {"columns": [1, 3]}, "has no column 3"),
        ("a.tsv", "English\tSwahili\na\tb\n", {"columns": ["English", "Swahli"]}, "did you mean Swahili"),
        ("a.tsv", "en\tsw\tka\na\tb\tc\n", {}, "holds eng, swa, kat; pick two"),
        ("a.en-de.tsv", "a\tb\n", {"languages": ["en", "sw"]}, "holds deu, eng"),
        ("a.csv", 'en,sw\na,b\n"open,c\nd,e\n', {}, "line 3: not valid CSV"),
        ("a.csv", "Hi, you,Hodi\nYes,Ndiyo\nNo, no, no,La, la\n", {}, "differing numbers of columns"),
        ("a.jsonl", '{"en": "a", "sw": "b"}\n{"en": \n', {}, "line 2: not JSON Lines"),
        ("a.jsonl", '{"en": "a", "sw": "\\ud800"}\n', {}, "line 1: not JSON Lines"),
        ("a.jsonl", "[" * 100_000, {}, "line 1: not JSON Lines"),
        ("a.json", '[{"en": "a", "sw": "b"}]', {}, "one object on each line"),
        ("a.parquet", "not parquet at all", {}, "not a valid Parquet file"),
        ("a.xlsx", "not a workbook", {}, "not a valid workbook"),
        ("a.zip", "not a zip", {}, "cannot be unpacked"),
        ("a.ods", "some bytes", {}, "format that is not read"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_one_line_that_names_the_file(write, read, name, content, options, message):
    with pytest.raises(UserError, match=message) as caught:
        read(write(name, content), **options)
    assert name in str(caught.value) and "\n" not in str(caught.value)


def test_a_workbook_gives_its_labelled_sheet_and_no_formula_errors(write, read):
    rows = [("en", "sw"), ("two", 2), ("lost", "#N/A"), ("a_x000D_\nb", "c")]
    path = write("a.xlsx", as_xlsx(About=[("Made by", "our team")], Pairs=rows))
    assert read(path) == [("two", "2"), ("a\r\nb", "c")]


@pytest.mark.parametrize("pattern", ["corpus.{}", "corpus.en-sw.{}", "corpus.{}.txt", "{}.txt", "{}.dev"])
def test_aligned_files_drop_blanks_as_pairs(write, pattern):
    english = write(pattern.format("en"), "one\n\nthree\tthree\nfour\n\n")
    swahili = write(pattern.format("sw"), "moja\r\nmbili\r\ntatu\r\nnne")
    for path in (english, swahili, english.parent):
        pairs = open_pairs(path)
        assert [pair[:2] for pair in pairs] == [("one", "moja"), ("three\tthree", "tatu"), ("four", "nne")]
        assert (pairs.languages, pairs.skipped) == (("eng", "swa"), {"untranslated": 1})


def test_aligned_files_by_their_common_name(write, read, tmp_path):
    write("train.tgt", "moja\n")
    write("train.src", "one\n")
    assert read(tmp_path / "train") == [("one", "moja")]


def test_unequal_aligned_files_are_refused_with_both_counts(write):
    write("a.en", "line\n" * 5)
    with pytest.raises(UserError, match=r"a\.en has 5 lines but .*a\.sw has 6"):
        open_pairs(write("a.sw", "mstari\n" * 6))


def test_an_opus_zip_is_read_in_place(read, tmp_path):
    path = tmp_path / "inner" / "en-sw.txt.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("README", "LICENSE", "T.en-sw.xml", "T.en-sw.ids", "T.en-sw.scores", "__MACOSX/._a.tsv"):
            archive.writestr(f"../{name}", "not\tsentences\n")
        archive.writestr("./T.en-sw.en", "one\n")
        archive.writestr("./T.en-sw.sw", "moja\n")
    assert read(path) == [("one", "moja")]
    assert set(tmp_path.rglob("*")) == {path.parent, path}


def test_reading_tsv_imports_no_heavy_library(write):
    program = "import sys, isogloss.corpora.corpus as c; c.find_corpora(sys.argv[1]); print(*sys.modules)"
    arguments = [sys.executable, "-c", program, write("a.en-sw.tsv", as_tsv(PAIRS))]
    modules = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "pyarrow", "openpyxl", "lxml", "translate", "requests", "huggingface_hub"} & set(modules)


@pytest.mark.parametrize("cell", ['She said "no"', "two\nlines"])
def test_tsv_quoted_by_a_spreadsheet_gives_the_cells_as_typed(write, read, cell):
    rows = [("a b", "c d"), (cell, "e f"), ("g h", "i j")]
    assert read(write("a.tsv", as_csv(rows, delimiter="\t"))) == rows
    assert read(write("a.csv", as_csv(rows, delimiter="\t"))) == rows


def test_ordinary_quotes_in_tsv_get_no_warning(write, read, caplog):
    rows = [*PAIRS, ('"Stop."', '"Simama."'), ('"Unclosed', "Wazi")]
    assert (read(write("a.tsv", as_tsv(rows))), caplog.text) == (rows, "")


def test_a_workbook_with_entities_is_refused(read, tmp_path):
    with zipfile.ZipFile(io.BytesIO(as_xlsx(Sheet=PAIRS))) as plain, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as copy:
        for name in plain.namelist():
            declared = b'<!DOCTYPE worksheet [<!ENTITY e "text">]><worksheet'
            copy.writestr(name, plain.read(name).replace(b"<worksheet", declared))
    with pytest.raises(UserError, match="not a valid workbook"):
        read(tmp_path / "a.xlsx")
