"""Downloads from a local server that answers as the Hugging Face Hub does."""

import hashlib
import io
import json
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pyarrow
import pyarrow.parquet
import pytest

from isogloss.corpora.sources import training_data
from isogloss.errors import UnreachableError, UserError
from isogloss.files import cache_dir

DEFAULT = "sentence-transformers/parallel-sentences-"


def sentences(name, count):
    return [(f"This is line {n} of {name}.", f"Huu ni mstari wa {n}.") for n in range(count)]


def shard(name):
    return dict(zip(["english", "non_english"], zip(*sentences(name, 4), strict=True), strict=True))


@pytest.fixture
def hub(serve, monkeypatch):
    """`datasets` maps each one's file names to columns, or to None for a 404. Transfers of those in `cut` break."""
    state, commit = SimpleNamespace(datasets={}, fetched=[], cut=set()), "a" * 40

    def answer(request):
        owner, name, *rest = unquote(urlsplit(request.path).path).partition("/datasets/")[2].split("/", 4)
        if (files := state.datasets.get(f"{owner}/{name}")) is None:
            return 401, {"X-Error-Code": "RepoNotFound"}, b'{"error": "Repository not found"}'
        if not rest:
            siblings = [{"rfilename": file} for file in [".gitattributes", "README.md", *files]]
            info = {"id": f"{owner}/{name}", "sha": commit, "siblings": siblings, "cardData": {"license": "cc-by-4.0"}}
            return 200, {}, json.dumps(info).encode()
        if files[rest[-1]] is None:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        content = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.table(files[rest[-1]]), content)
        body = content.getvalue()
        state.fetched += [rest[-1]] * (request.command == "GET")
        headers = {
            "X-Repo-Commit": commit,
            "ETag": f'"{hashlib.sha256(body).hexdigest()}"',
            "Content-Length": len(body),
        }
        return 200, headers, b"" if name in state.cut else body

    monkeypatch.setenv("HF_ENDPOINT", serve(answer))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    return state


def test_training_files_of_the_language_until_the_cap(hub):
    names = ["all/train-0", "en-ka/train-0", "en-sw/dev-0", "en-sw/train-0", "en-sw/train-1", "en-sw/train-2"]
    hub.datasets["some/parallel-sentences-talks"] = {f"{name}.parquet": shard(name) for name in names}
    data = training_data(source="hub", dataset="some/parallel-sentences-talks", languages=["swh"], max_pairs=6)
    [corpus] = data.corpora
    assert (corpus.language, corpus.name, corpus.licence) == ("swh", "talks", "cc-by-4.0")
    assert list(corpus) == sentences("en-sw/train-0", 4) + sentences("en-sw/train-1", 2)
    assert hub.fetched == ["en-sw/train-0.parquet", "en-sw/train-1.parquet"]
    assert not list(cache_dir().rglob("*.parquet"))


def test_other_layouts(hub):
    hub.datasets["some/reversed"] = {"am-en/train.parquet": {"source": ["ውሃ"], "target": ["water"]}}
    hub.datasets["some/columns"] = {"data/train.parquet": {"translation": [{"am": "ውሃ", "en": "water", "sw": "maji"}]}}
    data = training_data(dataset=["some/reversed", "some/columns"], languages=["am"])
    assert [list(corpus) for corpus in data.corpora] == [[("water", "ውሃ")]] * 2


def test_any_pivot(hub):
    hub.datasets["some/news"] = {
        "en-wo/train.parquet": {"source": ["water"], "target": ["ndox"]},
        "fr-wo/train.parquet": {"source": ["de l'eau"], "target": ["ndox"]},
    }
    [corpus] = training_data(dataset="some/news", pivot="fra", languages=["wol"]).corpora
    assert (corpus.pivot, list(corpus)) == ("fra", [("de l'eau", "ndox")])


def test_the_default_skips_what_is_broken_and_filters_what_is_mined(hub):
    for name in ("global-voices", "opus-100", "wikimatrix"):
        hub.datasets[DEFAULT + name] = {"en-sw/train-0.parquet": shard(name)}
    hub.datasets[DEFAULT + "talks"] = {"en-sw/train-0.parquet": None}
    data = training_data(source="hub", languages=["swh"], filter_mined=lambda corpus, human: list(corpus)[:1])
    taken = [(corpus.name, corpus.mined, len(list(corpus))) for corpus in data.corpora]
    assert taken == [("global-voices", False, 4), ("opus-100", False, 4), ("wikimatrix", True, 1)]
    assert [each.name for each in data.passed_over] == [DEFAULT + "ccmatrix", "talks (Swahili)"]


def test_a_transfer_that_breaks_gives_one_line_and_a_rerun_goes_on(hub, monkeypatch, capfd):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    hub.datasets = {f"some/{name}": {f"en-sw/{name}.parquet": shard(name)} for name in ("first", "second")}
    hub.cut = {"second"}
    with pytest.raises(UnreachableError, match=r"^some/second could not be fetched from the Hub .*data\.path=$"):
        training_data(dataset=list(hub.datasets), languages=["sw"])
    assert "resume" not in capfd.readouterr().err
    hub.cut, hub.fetched = set(), []
    assert len(training_data(dataset=list(hub.datasets), languages=["sw"]).corpora) == 2
    assert hub.fetched == ["en-sw/second.parquet"]


def test_what_the_hub_lacks_is_named(hub):
    hub.datasets["some/talks"] = {"en-ka/train.parquet": {}}
    with pytest.raises(UserError, match="some/talks has no training files for English and Tatar"):
        training_data(dataset="some/talks", languages=["tat"])
    with pytest.raises(UserError, match="some/other is not on the Hub"):
        training_data(dataset="some/other")
