"""Which language each column is in, and which of them is the pivot."""

import pytest
import yaml

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.options import ReadKeys, ReadOptions
from isogloss.corpora.reading import open_pairs
from isogloss.errors import UserError
from tests.corpora.sentences import TEXT, as_csv, as_jsonl, as_tmx, as_tsv, as_xlsx, pairs

PAIRS = pairs("eng", "swh")
TOPICS = ["art", "hr", "it", "law", "med", "news", "war"]


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        ("texts_russian_tatar.tsv", "rus tat"),
        ("Russian to Tatar 2024.tsv", "rus tat"),
        ("train_fr_wo.tsv", "fra wol"),
        ("news.fra-bbj.tsv", "fra bbj"),
        ("spanish_aymara.tsv", "spa aym"),
        ("Sentence pairs in English-Moroccan Arabic - 2025-03-04.tsv", "eng ary"),
        ("Sentence pairs in French-Central Kurdish.tsv", "fra ckb"),
        ("Sentence pairs in English-Tok Pisin.tsv", "eng tpi"),
        ("Proverbs in Wolof.tsv", "eng wol"),
        ("ui.en-zh_TW.tsv", "eng zho_Hant"),
        ("eng_Latn-tat_Latn.tsv", "eng tat_Latn"),
    ],
)
def test_languages_in_a_name(write, both, name, languages):
    assert both(write(name, "left\tright\n")) == (languages, [("left", "right")])


@pytest.mark.parametrize("name", ["a.en-sw.tsv", "swahili.tsv", "swh/a.tsv"])
def test_columns_in_the_other_order_than_their_name_are_turned(write, caplog, name):
    path = write(f"data/{name}", as_tsv(pairs("swh", "eng")))
    [corpus] = find_corpora(path.parent.parent if "/" in name else path).towards("eng")
    assert (corpus.language, list(corpus)) == ("swh", PAIRS)
    assert "is read as Swahili and English, going by its text" in caplog.text


def test_scripts_turn_a_word_list(write):
    [corpus] = find_corpora(write("a.en-ka.tsv", "ჩაი\ttea\n")).towards("eng")
    assert list(corpus) == [("tea", "ჩაი")]


@pytest.mark.parametrize("name", ["swahili.tsv", "a.en-sw.tsv", "a.tsv"])
@pytest.mark.parametrize("order", [("fra", "swh"), ("swh", "fra")])
def test_french_is_not_taken_for_english(write, name, order):
    found = find_corpora(write(name, as_tsv(pairs(*order))), ReadOptions(["swh"]))
    assert (found.pivots, list(found.towards("fra")[0])) == (["fra"], pairs("fra", "swh"))


def test_columns_and_languages_together_overrule_the_text(write):
    path = write("a.tsv", as_tsv(pairs("fra", "swh")))
    assert open_pairs(path, ReadOptions(["eng", "swh"], [1, 2])).languages == ("eng", "swh")


def test_a_small_language_is_not_taken_for_its_big_relative(write, both, tmp_path):
    write("data/swc/a.tsv", as_tsv(PAIRS))
    assert both(tmp_path / "data") == both(write("a.en-swc.tsv", as_tsv(PAIRS))) == ("eng swc", PAIRS)


@pytest.mark.parametrize("languages", [["swh"], None])
def test_topics_are_not_languages(write, both, tmp_path, languages):
    for topic in TOPICS:
        write(f"folders/{topic}/a.tsv", as_tsv(PAIRS))
        write(f"files/{topic}.tsv", as_tsv(PAIRS))
    book = write("a.xlsx", as_xlsx(**dict.fromkeys(TOPICS, PAIRS)))
    for path in (tmp_path / "folders", tmp_path / "files", book):
        assert both(path, languages=languages) == ("eng swh", PAIRS * len(TOPICS))


def test_topics_are_not_languages_for_one_that_cld2_does_not_know(write, both, tmp_path):
    rows = [(french, f"ɔɛ {swahili[::-1]}") for french, swahili in pairs("fra", "swh")]
    for topic in TOPICS:
        write(f"{topic}/a.tsv", as_tsv(rows))
    assert both(tmp_path, languages=["fra", "ewe"]) == ("fra ewe", rows * len(TOPICS))


def test_a_language_that_was_not_asked_for_is_named(write, tmp_path):
    write("swh/a.tsv", as_tsv(PAIRS))
    other = write("fr/a.tsv", as_tsv(pairs("eng", "fra")))
    found = find_corpora(tmp_path, ReadOptions(["swh"]))
    assert [list(corpus) for corpus in found.towards("eng")] == [PAIRS]
    assert list(map(str, found.passed_over)) == [f"{other} is in eng and fra"]


SCRIPTED = pairs("eng", "zho_Hans", "zho_Hant")
SCRIPTED_FILES = {
    "aligned": {f"{code}.txt": "\n".join(TEXT[code][:3]) for code in ("eng", "zho_Hans", "zho_Hant")},
    "header": {"a.csv": as_csv([("English", "Chinese (Simplified)", "Chinese (Traditional)"), *SCRIPTED])},
    "regions": {"a.tmx": as_tmx(*(dict(zip(("en", "zh-CN", "zh-TW"), row, strict=True)) for row in SCRIPTED))},
    "one unmarked": {"a.jsonl": as_jsonl([("en", "zh", "zh-Hant"), *SCRIPTED])},
    "text alone": {f"{n}.en-zh.tsv": as_tsv(pairs("eng", code)) for n, code in enumerate(["zho_Hans", "zho_Hant"])},
}


@pytest.mark.parametrize("script", ["zho_Hans", "zho_Hant"])
@pytest.mark.parametrize("layout", SCRIPTED_FILES)
def test_a_named_script_is_kept(write, both, tmp_path, layout, script):
    for name, content in SCRIPTED_FILES[layout].items():
        write(name, content)
    assert both(tmp_path, languages=["eng", script]) == (f"eng {script}", pairs("eng", script))


def test_the_usual_script_can_be_named_too(write, both):
    path = write("a.csv", "en,tt_Latn,tt_Cyrl\nwater,su,су\n")
    assert both(path, languages=["eng", "tat_Cyrl"])[1] == [("water", "су")]
    assert both(path, languages=["eng", "tat_Latn"])[1] == [("water", "su")]


def test_two_languages_label_a_file_that_does_not_say(write, both):
    assert both(write("a.tsv", "вода\tсу\n"), languages=["rus", "tat"]) == ("rus tat", [("вода", "су")])
    assert both(write("wolof.tsv", "eau\tndox\n"), languages=["fra", "wol"]) == ("fra wol", [("eau", "ndox")])


def test_two_languages_pick_two_beside_english_where_files_say(write, tmp_path):
    write("tgl/a.tsv", "water\ttubig\n")
    write("swh/a.tsv", "water\tmaji\n")
    found = find_corpora(tmp_path, ReadOptions(["tgl", "swh"]))
    assert (found.pivots, [corpus.language for corpus in found.towards("eng")]) == (["eng"], ["swh", "tgl"])


def test_pivots(write, tmp_path, caplog):
    write("a.wo-fr.tsv", "ndox\teau\n")
    write("a.fr-bm.tsv", "eau\tji\n")
    assert find_corpora(tmp_path).pivots == ["fra", "bam", "wol"]
    assert [list(corpus) for corpus in find_corpora(tmp_path).towards("fra")] == [[("eau", "ji")], [("eau", "ndox")]]
    write("a.en-wo.tsv", "water\tndox\n")
    assert find_corpora(tmp_path, ReadOptions(["fra", "wol"])).pivots == ["wol", "fra"]
    found = find_corpora(tmp_path)
    assert (found.pivots, len(found.towards("eng")), len(found.passed_over)) == (["eng"], 1, 2)
    assert "a.fr-bm.tsv has no English side, only fra and bam" in caplog.text


def test_norwegian_in_yaml():
    assert ReadKeys.checked(yaml.safe_load("languages: [no, nan]")).read_options().languages == ("nor", "nan")


def test_a_file_that_shows_no_languages_is_refused_with_the_fix(write):
    with pytest.raises(UserError, match=r"a\.tsv does not say what its languages are; .*languages="):
        find_corpora(write("a.tsv", "left\tright\n"))
