"""Each format holds what other programs expect of it, and reads back as it was written."""

import csv
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.reading import open_pairs
from isogloss.corpora.sidecar import sidecar_path
from isogloss.corpora.writers import workbook
from isogloss.corpora.writing import check_format, write_rows
from isogloss.errors import UserError

NAMED = ["csv", "xlsx", "jsonl", "parquet"]
FIELDS = ["score", "source", "target", "source_document", "target_document", "source_line", "target_line"]
LANGUAGE_FIELDS = ["source_language", "target_language"]
PAIRS = [
    ("=1+1 font deux", "- Waaw, ñaar la"),
    ("Il pleut.", "Dafa taw."),
    ("Le marché est loin.", "Marse bi sore na."),
]

PIECES = [
    "=1+1",
    "+",
    "-",
    "@SUM(A1)",
    "'",
    "''=",
    '"',
    '""',
    ",",
    ";",
    "|",
    "\t",
    "\n",
    "\r\n",
    "\r",
    " ",
    "\\",
    "\\n",
]
PIECES += [
    "<b>",
    "&amp;",
    "]]>",
    "<r>",
    "</r>",
    "_x0041_",
    "_x005F",
    "x0042_",
    "\x00",
    "\x0b",
    "\x1b",
    "\x85",
    "\u2028",
]
PIECES += ["\ufeff", "\uffff", "😀", "é", "e\u0301", "שלום", "007", "1e5", "TRUE", "#N/A", "nan", "{=A1}", "http://a.b"]
hostile = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
sentences = st.builds("{}mot{}".format, hostile, hostile).map(str.strip)
pair_lists = st.lists(st.tuples(sentences, sentences), min_size=1, max_size=6)


def write_mined(path, pairs, languages=("fra", "wol")):
    rows = [(f"{1.5 - n / 4:.6f}", *pair, "=a.txt", "b.txt", n, 2 * n) for n, pair in enumerate(pairs, 1)]
    return write_rows(path, rows, columns=FIELDS, languages=languages, model="tiny", settings={})


def training_pairs(path, languages=("fra", "wol")):
    corpora = find_corpora(path).towards(languages[0])
    assert {corpus.language for corpus in corpora} == {languages[1]}
    return [pair for corpus in corpora for pair in corpus]


def load_table(path):
    """The header and the rows, as another program sees them."""
    match path.suffix:
        case ".csv":
            with path.open(encoding="utf-8-sig", newline="") as file:
                return list(csv.reader(file))
        case ".xlsx":
            return [list(row) for row in openpyxl.load_workbook(path).active.values]
        case ".jsonl":
            records = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        case _:
            records = pyarrow.parquet.read_table(path).to_pylist()
    return [list(records[0]), *(list(record.values()) for record in records)]


def correct_and_delete(path, text):
    """Give the first row another target and delete the second, as a person would."""
    match path.suffix:
        case ".xlsx":
            book = openpyxl.load_workbook(path)
            book.active["C2"] = text
            book.active.delete_rows(3)
            return book.save(path)
        case ".tmx":
            tree = etree.parse(path)
            tree.findall(".//seg")[1].text = text
            tree.find("body").remove(tree.findall(".//tu")[1])
            return tree.write(path, encoding="UTF-8")
        case ".tsv":
            rows = [line.split("\t") for line in path.read_bytes().decode().split("\n")]
            rows[0][2] = text
            return path.write_bytes("\n".join(map("\t".join, rows[:1] + rows[2:])).encode())
    header, *rows = load_table(path)
    rows[0][2] = text
    del rows[1]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            return csv.writer(file).writerows([header, *rows])
        return file.writelines(json.dumps(record) + "\n" for record in records)


def as_held(suffix, text):
    """TSV and TMX have spaces for what they can't hold."""
    if suffix.startswith("tsv"):
        return re.sub("\r\n|[\t\r\n]", " ", text).strip()
    if suffix.startswith("tmx"):
        return re.sub(" *[\t\r\n][ \t\r\n]*", " ", re.sub("[\x00\x0b\x1b\uffff]", " ", text)).strip()
    return text


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["tsv", "tmx", *NAMED, "csv.gz", "jsonl.xz", "tmx.bz2"])
@settings(max_examples=25)
@given(pairs=pair_lists, languages=st.sampled_from([("fra", "wol"), ("zho_Hant", "eng"), ("rus", "tat_Latn")]))
def test_hostile_text_reads_back(suffix, pairs, languages):
    with TemporaryDirectory() as folder:
        path = Path(folder, f"out.{suffix}")
        assert write_mined(path, pairs, languages) == len(pairs)
        expected = [(as_held(suffix, source), as_held(suffix, target)) for source, target in pairs]
        assert training_pairs(Path(folder), languages) == expected
        if suffix != "tsv":
            sidecar_path(path).unlink()
        assert training_pairs(path, languages) == expected


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["tsv", "tmx", *NAMED])
@settings(max_examples=10)
@given(rest=pair_lists)
def test_a_file_reads_back_after_a_person_has_edited_it(suffix, rest):
    # openpyxl, which stands in for the person, can't save a literal _x0041_ or x005F_ as Excel does.
    rest = [(source.replace("_", ""), target.replace("_", "")) for source, target in rest]
    with TemporaryDirectory() as folder:
        path = Path(folder, f"review.{suffix}")
        write_mined(path, [*PAIRS[:2], *rest])
        correct_and_delete(path, "Benn ak benn, ñaar")
        kept = [(as_held(suffix, source), as_held(suffix, target)) for source, target in rest]
        assert training_pairs(path) == [(PAIRS[0][0], "Benn ak benn, ñaar"), *kept]


@pytest.mark.parametrize("suffix", NAMED)
def test_fields_have_their_names_and_types(tmp_path, suffix):
    write_mined(tmp_path / f"out.{suffix}", PAIRS)
    first = [1.25, *PAIRS[0], "=a.txt", "b.txt", 1, 2, "fra", "wol"]
    if suffix == "csv":
        first = ["1.25", "'=1+1 font deux", "'- Waaw, ñaar la", "'=a.txt", "b.txt", "1", "2", "fra", "wol"]
    assert load_table(tmp_path / f"out.{suffix}")[:2] == [[*FIELDS, *LANGUAGE_FIELDS], first]


def test_a_workbook_has_no_formulas_or_links(tmp_path):
    write_mined(tmp_path / "out.xlsx", [*PAIRS, ("{=A1}", "https://example.org")])
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    cells = [cell for row in sheet["B2:E5"] for cell in row]
    assert {(cell.data_type, cell.number_format, cell.hyperlink) for cell in cells} == {("s", "@", None)}


def test_excels_limits_never_cut_a_row_short(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    assert write_mined(tmp_path / "out.xlsx", [("😀" * 16_384, "x"), *PAIRS]) == 3
    assert "lacks 1 rows with a cell over Excel's limit" in caplog.text
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames == ["pairs", "pairs 2"]
    assert training_pairs(tmp_path / "out.xlsx") == PAIRS


def test_tmx_has_what_its_specification_requires(tmp_path):
    write_mined(tmp_path / "out.tmx.gz", PAIRS[:1], ("fra", "zho_Hant"))
    root = etree.fromstring(gzip.decompress((tmp_path / "out.tmx.gz").read_bytes()))
    header, body = root
    assert (root.tag, root.get("version"), header.tag, body.tag) == ("tmx", "1.4", "header", "body")
    required = {"creationtool", "creationtoolversion", "segtype", "o-tmf", "adminlang", "srclang", "datatype"}
    assert (set(header.attrib), header.get("srclang")) == (required, "fr")
    assert [child.tag for child in body[0]] == ["prop"] * 5 + ["tuv"] * 2
    assert (body[0][0].get("type"), body[0][0].text) == ("x-score", "1.25")
    assert root.xpath("//tuv/@xml:lang") == ["fr", "zh-Hant"]


@pytest.mark.parametrize("suffix", ["tsv", "tmx", *NAMED])
def test_no_pairs_give_a_file_without_rows(tmp_path, suffix):
    assert write_mined(tmp_path / f"out.{suffix}", []) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"out.{suffix}", f"out.{suffix}.json"]


def rewrite(source, out, scores):
    pairs = open_pairs(source)
    about = {"columns": pairs.columns, "header": pairs.header, "languages": pairs.languages}
    write_rows(out, [pair.row for pair in pairs], **about, scores=scores, model=None, settings={})


@pytest.mark.parametrize("suffix", NAMED)
def test_rewritten_rows_keep_every_column_and_gain_their_score(tmp_path, suffix):
    write_mined(tmp_path / "mined.jsonl", PAIRS)
    rewrite(tmp_path / "mined.jsonl", tmp_path / f"out.{suffix}", [0.9, 0.8, 0.7])
    header, *rows = load_table(tmp_path / f"out.{suffix}")
    assert header == ["score", "input_score", *FIELDS[1:], *LANGUAGE_FIELDS]
    assert [(float(row[0]), float(row[1])) for row in rows] == [(0.9, 1.25), (0.8, 1.0), (0.7, 0.75)]
    assert training_pairs(tmp_path / f"out.{suffix}") == PAIRS


@pytest.mark.parametrize("suffix", NAMED)
def test_an_input_column_never_takes_one_of_our_names(write, tmp_path, suffix):
    sheet = "source,French,Wolof,,note,note\nradio,Il pleut.,Dafa taw.,x,y,z\n"
    sheet += "radio,Le riz est cuit.,Ceeb bi ñor na.,x,y,z\n"
    rewrite(write("in.csv", sheet), tmp_path / f"out.{suffix}", [0.9, 0.8])
    fields = ["score", "input_source", "source", "target", "column_4", "note", "input_note", *LANGUAGE_FIELDS]
    assert load_table(tmp_path / f"out.{suffix}")[0] == fields
    assert training_pairs(tmp_path / f"out.{suffix}")[0] == ("Il pleut.", "Dafa taw.")


@pytest.mark.parametrize(("old", "new"), [("", ""), ("a17\t", ""), ("1.0625\t", "\t0.900000")])
def test_tsv_gains_a_score_only_beside_an_older_one(write, tmp_path, old, new):
    rewrite(write("in.fr-wo.tsv", f"{old}Il pleut ce soir.\tDafa taw ci ngoon.\n"), tmp_path / "out.tsv", [0.9])
    assert (tmp_path / "out.tsv").read_text() == f"{old}Il pleut ce soir.\tDafa taw ci ngoon.{new}\n"
    assert training_pairs(tmp_path / "out.tsv") == [("Il pleut ce soir.", "Dafa taw ci ngoon.")]


@pytest.mark.parametrize(
    ("name", "facts", "message"),
    [
        *((f"o.{suffix}", {}, "does not write") for suffix in ("xliff", "PO", "json", "ods", "zip", "docx.gz", "npy")),
        ("o.xlsx.gz", {}, "leave .gz off"),
        ("o.parquet.xz", {}, "leave .xz off"),
        ("o.tmx", {"languages": ["fra", None]}, "languages="),
        ("o.tmx", {"has_text": False}, "not ids"),
    ],
)
def test_what_cannot_be_written_is_refused_beforehand(name, facts, message):
    with pytest.raises(UserError, match=message):
        check_format(Path(name), **facts)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_and_its_target_both_read_back(tmp_path):
    write_mined(tmp_path / "real.tsv", PAIRS, ("eng", "swh"))
    (tmp_path / "link.tsv").symlink_to("real.tsv")
    write_mined(tmp_path / "link.tsv", PAIRS)
    assert training_pairs(tmp_path / "link.tsv") == training_pairs(tmp_path / "real.tsv") == PAIRS


FULL_DISK = """
import os, pathlib, resource, sys
from isogloss.corpora.writing import write_rows

about = dict(columns=["source", "target"], languages=["fra", "wol"], model=None, settings={})
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
for name in sys.argv[2:]:
    rows = ((os.urandom(20).hex(), "ndox") for _ in range(2000 if int(sys.argv[1]) > 5000 else 60))
    try:
        write_rows(pathlib.Path(name), rows, **about)
    except OSError as error:
        print(error.filename, "make room" in error.strerror)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("room", [1_000, 20_000])
def test_a_full_disk_names_the_output_and_leaves_the_old_one(write, tmp_path, room):
    paths = [write(f"out.{suffix}", "earlier work") for suffix in ["tsv", "tmx", "tsv.gz", *NAMED]]
    run = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, str(room), *paths], capture_output=True, text=True)
    assert (run.stdout.splitlines(), run.stderr) == ([f"{path} True" for path in paths], "")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "earlier work")
