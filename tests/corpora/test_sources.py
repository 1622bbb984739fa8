import gzip
from collections import Counter

import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.sources import training_data
from isogloss.errors import UserError


def contents(data):
    return {(corpus.language, corpus.name): list(corpus) for corpus in data.corpora}


@pytest.fixture
def folder(write, tmp_path):
    write("parallel/README.txt", "name\tmeaning\n")
    write("parallel/.backup/old.tsv", "")
    write("parallel/facts.json", "{}")
    write("parallel/kat/news.eng-kat.tsv.gz", gzip.compress("tea\tჩაი\n".encode()))
    write("parallel/ceb/words.tsv", "water\ttubig\n")
    write("parallel/stories.sw-en.txt", "moto\tfire\n")
    write("parallel/sheet.csv", "swh,English,Tatar\nmaji,water,су\nhewa,air,\n")
    return tmp_path / "parallel"


def test_a_folder_gives_the_languages_found_there(folder):
    assert contents(training_data(path=folder)) == {
        ("ceb", "words"): [("water", "tubig")],
        ("kat", "news"): [("tea", "ჩაი")],
        ("swh", "sheet"): [("water", "maji"), ("air", "hewa")],
        ("swh", "stories"): [("fire", "moto")],
        ("tat", "sheet"): [("water", "су")],
    }


@pytest.mark.parametrize(("languages", "found"), [(["sw"], ["swh"]), (["KA", "ceb"], ["ceb", "kat"])])
def test_languages_choose_among_files_and_relabel_none(folder, languages, found):
    data = training_data(path=folder, languages=languages)
    assert data.languages == found
    assert len(data.corpora) == 2


def test_a_file_without_languages_takes_them_from_the_key(write):
    path = write("pairs.tsv", "left\tright\n")
    assert contents(training_data(path=path, languages=["swh"])) == {("swh", "pairs"): [("left", "right")]}
    assert contents(training_data(path=path, languages=["swh", "en"])) == {("swh", "pairs"): [("right", "left")]}
    assert contents(training_data(path=path, languages=["rus", "tat"], pivot="rus")) == {
        ("tat", "pairs"): [("left", "right")]
    }
    with pytest.raises(UserError, match=r"pairs\.tsv does not say .*languages=\["):
        training_data(path=path)


def test_faults_are_found_before_anything_is_trained(folder, write):
    with pytest.raises(UserError, match=r"no pairs for languages=\[tgl\]"):
        contents(training_data(path=folder, languages=["kat", "tgl"]))
    with pytest.raises(UserError, match="gone does not exist"):
        training_data(path=folder / "gone")
    with pytest.raises(UserError, match="has no English side"):
        contents(training_data(path=write("a.fr-sw.tsv", "eau\tmaji\n"), pivot="en"))
    with pytest.raises(UserError, match="holds no parallel text"):
        training_data(path=write("papers/README.md", "notes").parent)
    write("parallel/kat/zero.tsv", "")
    with pytest.raises(UserError, match=r"zero\.tsv is empty"):
        training_data(path=folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"source": "opsu"}, "data=opsu is unknown"),
        ({"languages": ["xx"]}, "xx is not a known language"),
        ({"languages": ["en"]}, "nothing to learn"),
        ({"columns": [1]}, r"columns=\[1\] is not valid"),
        ({"path": ""}, "data.path= is empty"),
        ({"source": "starter", "path": "x"}, "does not go with data=starter"),
        ({"source": "starter", "languages": ["de"]}, "for deu, use data=opus"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(UserError, match=message):
        training_data(**settings)


def test_the_fingerprint_follows_content_and_options_but_not_the_folder(write):
    def fingerprint(path, **settings):
        return training_data(path=path, **settings).corpora[0].fingerprint

    first = fingerprint(write("a/x.en-sw.tsv", "one\tmoja\n"))
    assert fingerprint(write("b/x.en-sw.tsv", "one\tmoja\n")) == first
    assert fingerprint(write("b/x.en-sw.tsv", "one\tmoja\n"), columns=[2, 1]) != first
    assert fingerprint(write("b/x.en-sw.tsv", "two\tmoja\n")) != first


def test_auto_takes_the_data_folder_first(folder, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(folder.parent))
    data = training_data(languages=["ka"])
    assert (data.description, data.languages) == ("ISOGLOSS_DATA/parallel", ["kat"])


def test_auto_falls_back_to_the_starter_offline_and_says_so(caplog):
    data = training_data()
    assert "starter sample" in data.description and "model-written" in data.description
    assert sorted(data.languages) == ["kat", "swh", "tat", "tgl"]
    assert all(len(list(corpus)) >= 250 and not corpus.skipped for corpus in data.corpora)
    assert "OPUS cannot be reached" in caplog.text


@pytest.mark.parametrize(
    "settings", [{"source": "opus"}, {"corpora": ["NLLB"]}, {"source": "hub"}, {"languages": ["yor"]}]
)
def test_a_named_source_never_falls_back(settings):
    with pytest.raises(UserError, match="try again online"):
        training_data(**settings)


def test_every_line_of_the_real_training_files_is_a_pair(data_dir):
    lines, pairs = Counter(), Counter()
    for path in (data_dir / "parallel").glob("*/*.tsv.gz"):
        lines[path.parent.name] += gzip.decompress(path.read_bytes()).count(b"\n")
    for corpus in find_corpora(data_dir / "parallel").towards("eng"):
        pairs[corpus.language] += sum(1 for _ in corpus)
    assert pairs == lines


def test_text_files_named_after_a_pair_are_not_aligned_with_each_other(write, tmp_path):
    write("de-en.txt", "Wasser\twater\n")
    write("en-sw.txt", "fire\tmoto\n")
    write("crawl.en-ka", "tea\tჩაი\n")
    found = {corpus.language: list(corpus) for corpus in find_corpora(tmp_path).towards("eng")}
    assert found == {"deu": [("water", "Wasser")], "swh": [("fire", "moto")], "kat": [("tea", "ჩაი")]}


def test_any_pivot_and_several_paths(write):
    paths = [write("a/news.fr-wo.tsv", "de l'eau\tndox\n"), write("b/songs.tsv", "du riz\tceeb\n")]
    data = training_data(path=paths, pivot="fr", languages=["wo"])
    assert (data.description, data.pivots) == ("news.fr-wo.tsv, songs.tsv", ["fra"])
    assert contents(data) == {("wol", "news"): [("de l'eau", "ndox")], ("wol", "songs"): [("du riz", "ceeb")]}
    data = training_data(path=paths[0])
    assert sorted(data.pivots) == ["fra", "wol"]
    assert [list(corpus) for corpus in data.towards("wol")] == [[("ndox", "de l'eau")]]
