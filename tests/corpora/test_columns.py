"""Which row is the header, which columns are paired, and what their cells hold."""

import csv
import gzip
import os

import pytest

from isogloss.corpora import streams
from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.corpora.writing import write_rows
from isogloss.errors import UserError
from tests.corpora.sentences import NOTES, TEXT, as_csv, as_jsonl, as_tsv, as_xlsx, pairs

PAIRS = pairs("eng", "swh")
WORDS = [
    ("fish", "samaki"),
    ("bean", "haragwe"),
    ("cup", "kikombe"),
    ("river", "mto"),
    ("city", "mji"),
    ("kid", "toto"),
]


@pytest.mark.parametrize(
    ("header", "order"),
    [
        ("English,Swahili,English sentence,Swahili sentence", (0, 1, 2, 3)),
        ("English,Swahili sentence,English sentence,Swahili", (0, 3, 2, 1)),
        ("en,sw,en,sw", (0, 1, 2, 3)),
        ("title_en,body_en,title_sw,body_sw", (0, 2, 1, 3)),
        ("Swahili question,English question,Swahili answer,English answer", (1, 0, 3, 2)),
    ],
)
def test_each_column_goes_with_its_own_partner(write, both, header, order):
    rows = [[(*word, *pair)[place] for place in order] for word, pair in zip(WORDS, PAIRS, strict=True)]
    languages, found = both(write("a.csv", f"{header}\n{as_csv(rows)}"))
    assert (languages, sorted(found)) == ("eng swh", sorted(WORDS + PAIRS))


def test_a_column_without_a_partner_is_named(write, both, caplog):
    rows = [(word[0], *pair) for word, pair in zip(WORDS, PAIRS, strict=True)]
    assert both(write("a.tsv", as_tsv([("English", "English", "Swahili"), *rows]))) == ("eng swh", PAIRS)
    assert "column 1 has no partner" in caplog.text


@pytest.mark.parametrize(
    "origins",
    [
        ["radio", "book", "radio", "web", "book", "radio"],
        ["The Daily Nation"] * 3 + ["Radio One"] * 3,
        [f"https://a.example/{n}" for n in range(6)],
        ["radio", "book", "leaflet", "web", "letter", "sermon"],
    ],
)
@pytest.mark.parametrize("header", [("source", "text", "translation"), ("Source", "Original line", "Target")])
def test_a_column_named_source_may_be_the_origin(write, both, origins, header):
    rows = [(origin, *pair) for origin, pair in zip(origins, PAIRS, strict=True)]
    assert both(write("a.en-sw.csv", as_csv([header, *rows]))) == ("eng swh", PAIRS)


@pytest.mark.parametrize(("name", "cell"), [("ter", "0.25"), ("wer", "12"), ("mos", "4.5"), ("tip", "Read it aloud")])
@pytest.mark.parametrize("header", [("source", "translation"), ("English", "Swahili")])
def test_a_metric_or_a_word_is_no_language(write, both, header, name, cell):
    assert both(write("a.tsv", as_tsv([(*header, name), *((*pair, cell) for pair in PAIRS)]))) == ("eng swh", PAIRS)


@pytest.mark.parametrize("labels", [("bbc", "children"), ("en", "sw")])
def test_source_and_target_may_hold_labels(write, both, labels):
    rows = [("source", "target", "sentence1", "sentence2"), *((*labels, *pair) for pair in PAIRS)]
    assert both(write("a.csv", as_csv(rows))) == ("eng swh", PAIRS)


def test_a_header_of_unknown_names_is_told_by_its_script(write, both):
    assert both(write("a.ru-tt.csv", as_csv([("Left", "Right"), *pairs("rus", "tat")])))[1] == pairs("rus", "tat")


def test_a_language_may_start_below_the_first_rows(write):
    rows = [("en", "sw", "kmr"), *[(*PAIRS[0], "__NULL__")] * 250, ("water", "maji", "av")]
    assert list(find_corpora(write("a.tsv", as_tsv(rows))).towards("eng")[1]) == [("water", "av")]


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("layout", ["{a}\t{b}\t{0}\t{1}\n", "7\t{a}\t{0}\t8\t{b}\t{1}\n"])
def test_languages_on_every_row_are_no_header(write, both, layout, count):
    content = "".join(layout.format(*pair, a="eng", b="swh") for pair in PAIRS[:count])
    assert both(write("a.txt", content)) == ("eng swh", PAIRS[:count])


@pytest.mark.parametrize(
    "header",
    [
        ("source_language", "target_language", "source", "target"),
        ("src_lang", "tgt_lang", "src_text", "tgt_text"),
        ("lang1", "lang2", "sentence1", "sentence2"),
    ],
)
@pytest.mark.parametrize(("name", "save"), [("a.csv", as_csv), ("a.jsonl", as_jsonl)])
def test_rows_may_each_give_their_languages(write, both, header, name, save):
    rows = [(a, b, *pair) for a, b in [("fra", "swh"), ("fra", "tat")] for pair in pairs(a, b)]
    path = write(name, save([header, *sorted(rows, key=lambda row: TEXT["fra"].index(row[2]))]))
    assert both(path, languages=["fra", "tat"]) == ("fra tat", pairs("fra", "tat"))
    corpora = find_corpora(path).towards("fra")
    assert {corpus.language: list(corpus) for corpus in corpora} == {
        code: pairs("fra", code) for code in ("swh", "tat")
    }


def test_a_row_added_without_its_languages_is_in_those_of_the_rest(write, both):
    rows = [
        ("source", "target", "source_language", "target_language"),
        ("eau", "ndox", "fra", "wol"),
        ("feu", "safara"),
    ]
    assert both(write("a.csv", as_csv(rows))) == ("fra wol", [("eau", "ndox"), ("feu", "safara")])


@pytest.mark.parametrize("language", ["swh", "zho_Hans"])
def test_a_key_is_not_a_sentence(write, both, language):
    rows = [(word[0], *pair) for word, pair in zip(WORDS, pairs("eng", language), strict=False)]
    assert both(write(f"a.en-{language[:3]}.tsv", as_tsv(rows)))[1] == pairs("eng", language)


def test_notes_in_the_sources_language_are_told_by_their_lengths(write, both):
    rows = [(note, *pair) for note, pair in zip(NOTES, PAIRS, strict=True)]
    assert both(write("a.en-sw.tsv", as_tsv(rows))) == ("eng swh", PAIRS)


def test_two_plausible_readings_are_both_named(write, read):
    path = write("a.en-sw.tsv", as_tsv([(note, *pair) for note, pair in zip(NOTES[:3], PAIRS, strict=False)]))
    with pytest.raises(UserError, match=r"reads as columns=\[1,3\] or as columns=\[2,3\]"):
        read(path)
    assert read(path, columns=[2, 3]) == PAIRS[:3]


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(("name", "entry"), [("a.en-es.tsv", ("in", "en")), ("a.en-fr.tsv", ("to", "en"))])
def test_two_short_words_are_not_a_header(write, both, place, name, entry):
    rows = [("sun", "sol"), ("sea", "mar"), ("salt", "sal")]
    rows.insert(place, entry)
    assert both(write(name, as_tsv(rows)))[1] == rows


@pytest.mark.parametrize("header", [("Russian", "Tatar"), ("ru", "tt"), ("русский", "татар"), ("text_ru", "text_tt")])
def test_a_header_without_english_may_follow_a_title(write, header):
    file = open_pairs(write("a.tsv", as_tsv([("Saved on", "Monday"), header, *pairs("rus", "tat")])))
    assert (file.languages, [pair[:2] for pair in file]) == (("rus", "tat"), pairs("rus", "tat"))
    assert file.skipped == {"above the header": 1}


@pytest.mark.parametrize("null", ["__NULL__", "\\N", "#N/A", "NULL", "NaN"])
def test_a_missing_value_is_no_translation(write, null):
    rows = [("talk", "en", "sw", "fr"), ("t1", *PAIRS[0], null), ("t1", PAIRS[1][0], null, null)]
    file = open_pairs(write("a.tsv", as_tsv(rows)), ReadOptions(["eng", "swh"]))
    assert ([pair[:2] for pair in file], file.skipped) == (PAIRS[:1], {"untranslated": 1})


@pytest.mark.parametrize(
    "rows", ['"Come here,Njoo hapa\nSit down,Keti\nHe said",Alisema', '"Come, he said,Njoo\nGo,Nenda"']
)
def test_stray_quotes_never_join_rows_unnoticed(write, read, rows):
    with pytest.raises(UserError, match=r"a\.csv, line 3: quotes join"):
        read(write("a.csv", f"en,sw\nRun,Kimbia\n{rows}\nEat,Kula\n"))


def test_stray_quotes_in_tsv_are_text(write, read):
    rows = [('"Come here', "Njoo hapa"), ("Sit down", "Keti"), ('He said"', "Alisema")]
    assert read(write("a.tsv", as_tsv(rows))) == rows


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "cell",
    [
        "Dear friend, hello\nand goodbye",
        "Good morning,\nfriend",
        "One;\ntwo;\nthree",
        "It costs 1,000\nshillings",
        '"Come,"\nhe said',
        "你好,朋友\n再见",
    ],
)
def test_a_cell_may_hold_commas_and_line_ends(write, read, cell, separator):
    rows = [(cell, "Rafiki"), ("Run", "Kimbia"), ("Friend", cell)]
    assert read(write("a.csv", as_csv([("en", "sw"), *rows], delimiter=separator))) == rows


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
@pytest.mark.parametrize("cell", ['"Go," she said', '"Go"', "two\nlines", "a\ttab"])
def test_quoted_tsv_gives_the_cells_as_typed_however_late_the_first_quote(write, both, monkeypatch, quoting, cell):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 512)
    typed = [*PAIRS[:3] * 70, (cell, "Nenda"), PAIRS[4]]
    content = as_csv([(number, *pair) for number, pair in enumerate(typed)], delimiter="\t", quoting=quoting)
    assert both(write("a.en-sw.tsv.gz", gzip.compress(content.encode())))[1] == typed


def test_excel_quotes_commas_in_tsv(write, read):
    content = '"Yes, sir"\t"Ndiyo, bwana"\nRun\tKimbia\n"No, thanks"\tHapana\n'
    assert read(write("a.txt", content)) == [("Yes, sir", "Ndiyo, bwana"), ("Run", "Kimbia"), ("No, thanks", "Hapana")]


def test_our_tsv_is_unquoted_only_once_someone_has_saved_it_again(tmp_path, read):
    path, about = tmp_path / "a.tsv", {"languages": ["eng", "swh"], "model": None, "settings": {}}
    write_rows(path, [(1.5, '"A ""b"""', "Ndiyo")], columns=["score", "source", "target"], **about)
    assert read(path) == [('"A ""b"""', "Ndiyo")]
    os.utime(path, (path.stat().st_mtime + 60,) * 2)
    assert read(path) == [('A "b"', "Ndiyo")]


def test_a_sheet_without_a_header_is_read_if_it_holds_translations(write, both):
    content = as_xlsx(One=[("en", "sw"), *PAIRS[:2]], Two=PAIRS, About=[("Made by", "our team")])
    path = write("a.xlsx", content)
    assert both(path) == ("eng swh", PAIRS[:2] + PAIRS)
    assert [str(each) for each in find_corpora(path).passed_over] == [
        f"{path}, sheet About names no language; add a header row to read it"
    ]
