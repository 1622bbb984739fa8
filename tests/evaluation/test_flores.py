import json

import numpy as np
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from isogloss.corpora.pairs import PairSet
from isogloss.errors import UserError
from isogloss.evaluation.benchmark import Model, Request, Unavailable
from isogloss.evaluation.flores import Flores
from isogloss.evaluation.suite import find_test_sets
from tests.evaluation.lookup import Lookup

TAGS = ("eng_Latn", "fra_Latn", "wol_Latn", "ewe_Latn", "zho_Hans", "zho_Hant", "ace_Arab", "ace_Latn")


def lines(tag, split="devtest"):
    return [f"{tag} {split} {row}" for row in range(3)]


@pytest.fixture
def folder(tmp_path):
    for split in ("dev", "devtest"):
        (tmp_path / "flores" / split).mkdir(parents=True)
        for tag in TAGS:
            (tmp_path / "flores" / split / f"{tag}.{split}").write_text("\n".join(lines(tag, split)) + "\n")
    return tmp_path / "flores"


@pytest.mark.parametrize(
    ("request_", "names"),
    [
        (Request("fra", ("wol", "ewe")), ["fra-wol", "fra-ewe"]),
        (Request("fra", ("wol",), named=("ewe",)), ["fra-ewe"]),
        (Request("fra", ("wol",), named=("wol", "fra")), ["fra-wol"]),
        (Request("fra", ("wol",), named=("eng", "wol")), ["eng-wol"]),
        (Request("fra", ("wol", "ewe"), named=("wol", "ewe")), ["fra-wol", "fra-ewe"]),
        (Request(named=("wol",)), ["eng-wol"]),
        (Request(named=("fra", "wol")), ["fra-wol"]),
        (Request(named=("fra", "wol", "ewe")), ["eng-fra", "eng-wol", "eng-ewe"]),
        (Request(every=True), [f"eng-{code}" for code in ("ace_Arab", "ace_Latn", "ewe", "fra", "wol", *TAGS[4:6])]),
    ],
)
def test_the_pairs_of_languages_follow_the_model_and_the_names(folder, request_, names):
    sets = Flores(path=folder, split="devtest").load(request_)
    assert list(sets) == names
    for name, pairs in sets.items():
        assert "-".join(pairs.languages) == name
        assert pairs.source[0].startswith(pairs.languages[0]) and pairs.target[0].startswith(pairs.languages[1])


@pytest.mark.parametrize(("language", "tag"), [("cmn", "zho_Hans"), ("zho_Hant", "zho_Hant"), ("ace", "ace_Latn")])
def test_a_language_is_read_in_its_named_or_usual_script(folder, language, tag):
    (pairs,) = Flores(path=folder, split="dev").load(Request(named=(language,))).values()
    assert pairs.target == lines(tag, "dev")


@pytest.mark.parametrize("name", ["{tag}.devtest", "devtest.{tag}", "{tag}.jsonl", "{tag}.parquet"])
def test_each_published_layout_is_read(tmp_path, name):
    (inside := tmp_path / "release" / "devtest").mkdir(parents=True)
    for tag in TAGS[:2]:
        rows, path = [{"id": n, "text": text} for n, text in enumerate(lines(tag))][::-1], inside / name.format(tag=tag)
        if path.suffix == ".parquet":
            parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        else:
            path.write_text("\n".join(map(json.dumps, rows) if path.suffix == ".jsonl" else lines(tag)))
    sets = Flores(path=tmp_path, split="devtest").load(Request(named=("fra",)))
    assert sets == {"eng-fra": PairSet(lines("eng_Latn"), lines("fra_Latn"), ("eng", "fra"))}


def test_what_is_lacking_or_damaged_is_named(folder):
    flores, request = Flores(path=folder, split="devtest"), Request("fra", ("wol", "chv"))
    assert list(flores.load(request)) == ["fra-wol"] and list(request.not_run) == ["flores/chv"]
    with pytest.raises(Unavailable, match="no rus,chv"):
        flores.load(Request("rus", ("chv",)))
    (folder / "devtest" / "wol_Latn.devtest").write_text("one line\n")
    with pytest.raises(UserError, match=r"3 lines and .*wol_Latn.devtest has 1"):
        flores.load(request)


@given(st.integers(0, 1000))
def test_accuracy_and_xsim_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    pairs = PairSet([f"a{row}" for row in range(40)], [f"b{row}" for row in range(40)])
    source = rng.normal(size=(40, 8)) + 1
    encoder = Lookup(dict(zip(pairs.source + pairs.target, [*source, *source + rng.normal(size=(40, 8))], strict=True)))
    cosines, right, wrong = encoder.encode(pairs.source) @ encoder.encode(pairs.target).T, [], []
    for matrix in (cosines, cosines.T):
        means = np.sort(matrix)[:, -4:].mean(axis=1)[:, None] + np.sort(matrix.T)[:, -4:].mean(axis=1)
        margins = np.where(matrix >= np.sort(matrix)[:, -4:-3], matrix / (means / 2), -np.inf)
        right.append(matrix.argmax(axis=1) == np.arange(40))
        wrong.append(margins.argmax(axis=1) != np.arange(40))
    scores = Flores(path=None, split="dev").score({"fra-wol": pairs}, Model(encoder))["fra-wol"]
    assert (scores["accuracy"], scores["xsim"]) == pytest.approx((100 * np.mean(right), 100 * np.mean(wrong)))


def test_training_keeps_out_both_splits_and_gets_no_tatoeba_without_english(folder, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(folder.parent))
    tests = find_test_sets(["wol"], pivot="fra")
    assert (tests.sets, tests.not_run) == ({}, {})
    expected = [text for split in ("dev", "devtest") for tag in TAGS[1:3] for text in lines(tag, split)]
    assert sorted(tests.sentences()) == sorted(expected)
