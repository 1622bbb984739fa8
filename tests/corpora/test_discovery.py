"""Which files are read, in which format and encoding, and which are kept out of training."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.monolingual import sentences_in
from isogloss.corpora.options import ReadKeys, ReadOptions
from isogloss.corpora.writing import write_rows
from isogloss.errors import UserError
from tests.corpora.sentences import TEXT, as_csv, as_jsonl, as_tmx, as_tsv, as_xlsx, pairs

PAIRS = pairs("eng", "swh")
HEADED = [("en", "sw"), *PAIRS]
ENGLISH, SWAHILI = ("\n".join(TEXT[code]) for code in ("eng", "swh"))
CONTENTS = {
    "tsv": as_tsv(HEADED),
    "jsonl": as_jsonl(HEADED),
    "xlsx": as_xlsx(Sheet=HEADED),
    "tmx": as_tmx(*({"en": en, "sw": sw} for en, sw in PAIRS), prolog='<?xml version="1.0"?>\n'),
    "po": 'msgid ""\nmsgstr "Language: sw\\n"\n\n'
    + "".join('msgid "{}"\nmsgstr "{}"\n\n'.format(*(text.replace('"', '\\"') for text in pair)) for pair in PAIRS),
}


@pytest.mark.parametrize("name", ["a.tsv", "a.csv", "a.txt", "a.json", "a.xlsx", "a.tmx", "a.xls", "a.export", "a"])
@pytest.mark.parametrize("kind", CONTENTS)
def test_contents_decide_the_format_alone_and_in_a_folder(write, both, kind, name):
    path = write(name, CONTENTS[kind])
    assert both(path) == both(path.parent) == ("eng swh", PAIRS)


@pytest.mark.parametrize("separator", ",;")
def test_csv_without_a_header_is_told_from_prose_by_its_two_languages(write, both, separator):
    assert both(write("a.en-sw.tsv", as_csv(PAIRS, delimiter=separator))) == ("eng swh", PAIRS)
    with pytest.raises(UserError, match="has no tabs"):
        both(write("b.en-sw.tsv", as_csv(zip(TEXT["eng"], TEXT["eng"][::-1], strict=True), delimiter=separator)))


def test_data_with_the_name_of_documentation_is_read(write, both, tmp_path):
    names = ["citation.en-sw.tsv", "licence-terms.csv", "notice-board.txt", "readme.tsv", "copying.en-sw.json"]
    for name in names:
        write(name, as_jsonl(HEADED) if name.endswith("json") else as_tsv(HEADED))
    for name in ("README.md", "LICENSE", "NOTICE.txt"):
        write(name, "name\tmeaning\n")
    assert both(tmp_path) == ("eng swh", PAIRS * len(names))


@pytest.mark.parametrize(
    "names",
    [
        ("set-src.eng.txt", "set-ref.swa.txt"),
        ("set.src.en", "set.tgt.sw"),
        ("news_en.txt", "news_sw.txt"),
        ("notice.en", "notice.sw"),
    ],
)
def test_the_sides_of_aligned_files_find_each_other(write, both, tmp_path, names):
    source, target = write(names[0], ENGLISH), write(names[1], SWAHILI)
    assert both(tmp_path) == both(source) == both(target) == ("eng swh", PAIRS)
    assert len(find_corpora([source, target, tmp_path]).towards("eng")) == 1


def test_a_test_sets_source_goes_with_each_reference(write, tmp_path):
    for name, code in {"src.eng": "eng", "ref.eng-US": "eng", "ref.swa": "swh", "ref.fra": "fra"}.items():
        write(f"set-{name}.txt", "\n".join(TEXT[code][::-1] if name == "ref.eng-US" else TEXT[code]))
    found = find_corpora(tmp_path)
    assert [list(corpus) for corpus in found.towards("eng")] == [pairs("eng", "fra"), PAIRS]
    assert [Path(each.name).name for each in found.passed_over] == ["set-ref.eng-US.txt"]


@pytest.mark.parametrize("code", ["tar", "tab", "doc"])
def test_a_language_whose_code_is_a_suffix(write, both, code):
    write("dev.es", "Hace frío.\n")
    assert both(write(f"dev.{code}", "Aba ke.\n"), languages=["spa", code]) == (
        f"spa {code}",
        [("Hace frío.", "Aba ke.")],
    )


@pytest.mark.parametrize(
    "names",
    [
        ["train.tsv", "dev.tsv", "test.tsv"],
        ["news_train.en-sw.tsv", "news_valid.en-sw.tsv", "news_test.en-sw.tsv"],
        ["train/a.tsv", "validation/a.tsv", "test/a.tsv"],
        ["a.tsv", "a.dev.tsv", "test-00000-of-00001.tsv"],
    ],
)
def test_splits(write, tmp_path, names):
    paths = [write(f"test/{name}", as_tsv([HEADED[0], PAIRS[place]])) for place, name in enumerate(names)]
    splits = {corpus.split: list(corpus) for corpus in find_corpora(tmp_path / "test").towards("eng")}
    assert splits == {"train": [PAIRS[0]], "dev": [PAIRS[1]], "test": [PAIRS[2]]}
    assert [corpus.split for corpus in find_corpora(paths[2]).towards("eng")] == ["train"]


def test_a_language_with_only_a_test_file_is_not_trained_on(write, tmp_path):
    for name in ("train.en-sw.tsv", "test.en-wo.tsv", "dev.en-yo.tsv"):
        write(name, "left\tright\n")
    splits = {corpus.language: corpus.split for corpus in find_corpora(tmp_path).towards("eng")}
    assert splits == {"swh": "train", "wol": "test", "yor": "train"}


def test_sheets_may_be_splits(write):
    path = write("a.xlsx", as_xlsx(train=HEADED, test=HEADED))
    assert [corpus.split for corpus in find_corpora(path).towards("eng")] == ["train", "test"]


def test_a_list_of_paths_keeps_its_order_and_each_must_hold_pairs(write):
    second, first = write("a.en-sw.tsv", "one\tmoja\n"), write("b/c.csv", "en,ka\ntea,ჩაი\n")
    assert [corpus.name for corpus in find_corpora([first.parent, str(second)]).towards("eng")] == ["c", "a"]
    with pytest.raises(UserError, match="d holds no parallel text"):
        find_corpora([second, write("d/README.md", "notes").parent])


@pytest.mark.parametrize("has_sidecar", [True, False])
@pytest.mark.parametrize("name", ["ids.en-sw.tsv", "ids.en-sw.csv", "ids.en-sw.jsonl"])
def test_mined_ids_are_passed_over_and_named(write, both, tmp_path, caplog, name, has_sidecar):
    write("a.tsv", as_tsv(HEADED))
    rows = [(1.5 - n / 10, f"en-{n:04}", f"sw-{n:04}") for n in range(4)]
    about = {"columns": ["score", "source_id", "target_id"], "languages": ["eng", "swh"], "model": "m", "settings": {}}
    write_rows(tmp_path / name, rows, **about)
    if not has_sidecar:
        (tmp_path / f"{name}.json").unlink()
    assert both(tmp_path) == ("eng swh", PAIRS)
    assert f"passed over: {tmp_path / name} " in caplog.text


def test_every_file_is_read_or_named(write, tmp_path):
    files = {
        "a.tsv": as_tsv(HEADED),
        "README.md": "notes",
        "book.pdf": b"%PDF\xff",
        "photo.jpg": b"\xff\xd8\xff",
        "run.log": "started\tloading\nended\tsaving\n",
        "story.txt": SWAHILI,
        "unnamed.tsv": "left\tright\n",
        "other.fr-wo.tsv": "eau\tndox\n",
        "settings.json": '{\n"a": 1\n}',
        ".old.tsv": as_tsv(HEADED),
    }
    for name, content in files.items():
        write(name, content)
    found = find_corpora(tmp_path)
    read = [corpus.path.name for corpus in found.towards("eng")]
    assert read == ["a.tsv"]
    assert sorted(read + [Path(each.name).name for each in found.passed_over]) == sorted(files)


FRENCH = [("It is hot", "Il fait très chaud")]


@pytest.mark.parametrize("encoding", ["cp1252", {"old.*": "cp1252"}, {"old": {"en-fr": {"csv": "cp1252"}}}])
def test_encoding_garbles_no_other_file(write, both, tmp_path, encoding):
    declared = '<?xml version="1.0" encoding="IBM850"?>'
    write("old.en-fr.csv", as_csv(FRENCH).encode("cp1252"))
    write("plain.en-fr.tsv", as_tsv(FRENCH))
    write("marked.en-fr.csv", as_csv(FRENCH).encode("utf-8-sig"))
    write("wide.en-fr.txt", as_tsv(FRENCH).encode("utf-16"))
    write("declared.tmx", as_tmx(dict(zip(("en", "fr"), FRENCH[0], strict=True)), prolog=declared).encode("cp850"))
    po = 'msgid ""\nmsgstr "Language: fr\\n"\n"Content-Type: text/plain; charset=cp850\\n"\n\nmsgid "{}"\nmsgstr "{}"\n'
    write("declared.po", po.format(*FRENCH[0]).encode("cp850"))
    assert both(tmp_path, encoding=encoding) == ("eng fra", FRENCH * 6)


def test_a_wide_encoding_garbles_no_ascii_file(write, both, tmp_path):
    write("a.en-sw.tsv", as_tsv(PAIRS).encode("utf-16-le"))
    write("b.en-sw.tsv", as_tsv(PAIRS))
    assert both(tmp_path, encoding="utf-16-le") == ("eng swh", PAIRS * 2)


def test_each_file_may_have_its_own_encoding(write, tmp_path):
    write("a.en-fr.tsv", as_tsv(FRENCH).encode("cp1252"))
    write("old/b.en-ru.tsv.gz", gzip.compress("water\tвода\n".encode("cp1251")))
    options = ReadOptions(encoding={"*": "cp1252", "old/*": "cp1251"})
    assert [list(corpus) for corpus in find_corpora(tmp_path, options).towards("eng")] == [FRENCH, [("water", "вода")]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("news.sw", SWAHILI),
        ("numbered.txt", as_tsv((str(number), text) for number, text in enumerate(TEXT["swh"]))),
        ("a.jsonl", as_jsonl([("text",), *pairs("swh")])),
        ("a.tmx", as_tmx(*({"sw": text} for text in TEXT["swh"]))),
    ],
)
def test_all_text_of_monolingual_and_parallel_files(write, tmp_path, name, content):
    assert list(sentences_in(write(name, content))) == TEXT["swh"]
    write("b.en-fr.tsv", as_tsv(FRENCH))
    assert sorted(sentences_in(tmp_path)) == sorted([*TEXT["swh"], *FRENCH[0]])


def test_languages_pick_the_parallel_text(write):
    path = write("a.csv", "en,sw,ka\ntea,chai,ჩაი\n")
    assert list(sentences_in(path, ReadOptions(["kat"]))) == ["tea", "ჩაი"]


def test_a_stored_runs_format_does_not_run_unasked():
    keys = ReadKeys.checked({"formats": {"x": {"_target_": "isogloss.corpora.formats.delimited.Csv"}}})
    assert list(keys.read_options().formats) == [".x"]
    with pytest.raises(UserError, match=r"formats\.x\._target_"):
        keys.read_options(trusted=[])


@pytest.mark.slow
def test_the_example_format_runs_from_the_command_line(write, read, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples" / "file_format.py", tmp_path)
    write("texts/a.sfm", "".join(f"\\ref {n}\n\\tx {sw}\n\\fte {en}\n\n" for n, (en, sw) in enumerate(PAIRS)))
    write("texts/old.en-sw.csv", "Two cafés,Mikahawa miwili\n".encode("cp1252"))
    keys = ["pairs=texts", "languages=[eng,swh]", "out=o.tsv", "rules=none", "encoding={old.en-sw.csv:cp1252}"]
    keys += ["formats.sfm._target_=file_format.Toolbox", "formats.sfm.translation=fte"]
    command = [sys.executable, "-c", "from isogloss.cli.filter import main; main()", *keys]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(read(tmp_path / "o.tsv")) == sorted([*PAIRS, ("Two cafés", "Mikahawa miwili")])
