"""Both services, against local servers that answer in their shape."""

import hashlib
import io
import json
import re
import zipfile
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow
import pyarrow.parquet
import pytest

from isogloss.corpora import download, streams
from isogloss.corpora.sources import training_data
from isogloss.errors import UserError
from isogloss.files import cache_dir


def sentences(name, count):
    return [(f"{name} {hashlib.sha256(bytes(n % 256)).hexdigest()} {n}", f"tafsiri {n}") for n in range(count)]


def sizes(data):
    return {corpus.name: len(list(corpus)) for corpus in data.corpora}


class Opus:
    def __init__(self):
        self.entries, self.files, self.faults, self.bytes_sent, self.sends_pieces = [], {}, [], 0, True

    def add(self, corpus, code, count, *, lost=0):
        source, target = sorted(["en", code])
        english, other = zip(*sentences(corpus, count), strict=True)
        content, path = io.BytesIO(), f"/OPUS-{corpus}/v1/moses/{source}-{target}.txt.zip"
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr("README", "About this corpus")
            archive.writestr(f"{corpus}.{source}-{target}.en", "\n".join(english) + "\n")
            archive.writestr(f"{corpus}.{source}-{target}.{code}", "\n".join(other[lost:]) + "\n")
        self.files[path] = content.getvalue()
        entry = {"corpus": corpus, "source": source, "target": target, "alignment_pairs": count}
        self.entries.append({**entry, "url": self.address + path, "preprocessing": "moses", "latest": "True"})

    def __call__(self, request):
        url = urlsplit(request.path)
        if url.path == "/opusapi/":
            query = dict(parse_qsl(url.query))
            assert (query["preprocessing"], query["version"]) == ("moses", "latest")
            pair = sorted([query["source"], query["target"]])
            found = [entry for entry in self.entries if [entry["source"], entry["target"]] == pair]
            return 200, {}, json.dumps({"corpora": found}).encode()
        status, headers, body = 200, {}, self.files[url.path]
        if self.sends_pieces:
            start, end = map(int, re.findall(r"\d+", request.headers["Range"]))
            status, headers, body = 206, {"Content-Range": f"bytes {start}-{end}/{len(body)}"}, body[start : end + 1]
        fault = self.faults.pop(0) if self.faults else None
        if fault == "cut":
            return status, {**headers, "Content-Length": len(body)}, body[: len(body) // 2]
        self.bytes_sent += len(body)
        return (fault, {}, b"") if fault else (status, headers, body)


@pytest.fixture
def opus(serve, monkeypatch):
    service = Opus()
    service.address = serve(service)
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", f"{service.address}/opusapi/")
    monkeypatch.setattr(download, "BACKOFF_SECONDS", 0)
    return service


def test_auto_shares_the_cap_among_the_preferred_corpora(opus):
    for corpus, count in {"NLLB": 500, "TED2020": 10, "WikiMatrix": 300, "GNOME": 50, "Tatoeba": 5}.items():
        opus.add(corpus, "sw", count)
    data = training_data(languages=["swh"], max_pairs=100)
    assert sizes(data) == {"TED2020": 10, "WikiMatrix": 45, "NLLB": 45}
    assert data.description == "OPUS (NLLB, TED2020, WikiMatrix; at most 100 pairs a language)"
    assert (data.languages, data.is_starter) == (["swh"], False)


@pytest.mark.parametrize("sends_pieces", [True, False])
def test_a_language_without_preferred_corpora_takes_the_rest_but_tatoeba(opus, sends_pieces):
    opus.sends_pieces = sends_pieces
    opus.add("bible-uedin", "ceb", 7)
    opus.add("Tatoeba", "ceb", 5)
    [corpus] = training_data(source="opus", languages=["ceb"], max_pairs=None).corpora
    assert list(corpus) == sentences("bible-uedin", 7)


def test_a_capped_download_fetches_a_small_part_and_only_once(opus, monkeypatch, offline):
    monkeypatch.setattr(download, "PIECE_BYTES", 10_000)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 3_000)
    opus.add("NLLB", "ka", 20_000)
    [corpus] = training_data(languages=["ka"], max_pairs=300).corpora
    assert list(corpus) == sentences("NLLB", 300)
    assert opus.bytes_sent < len(*opus.files.values()) / 10
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", offline)
    assert training_data(languages=["ka"], max_pairs=300).corpora[0].fingerprint == corpus.fingerprint


def test_passing_faults_are_retried(opus):
    opus.add("NLLB", "sw", 20)
    opus.faults = [503, None, "cut", 429]
    assert sizes(training_data(source="opus", languages=["sw"])) == {"NLLB": 20}


@pytest.mark.parametrize(
    ("faults", "cause"), [([404], "HTTP 404"), ([500] * 4, "HTTP 500"), (["cut"] * 4, "incomplete")]
)
def test_a_failed_download_leaves_nothing_in_the_cache(opus, faults, cause):
    opus.add("TED2020", "sw", 5)
    opus.add("NLLB", "sw", 20)
    opus.faults = [None, None, None, *faults]
    with pytest.raises(UserError, match=f"NLLB.* could not be downloaded .*{cause}"):
        training_data(languages=["sw"])
    assert not list(cache_dir().rglob("*.tsv"))
    assert sizes(training_data(languages=["sw"])) == {"TED2020": 5, "NLLB": 20}


def test_corpora_by_name(opus):
    opus.add("GNOME", "sw", 5)
    opus.add("NLLB", "sw", 20, lost=1)
    assert sizes(training_data(languages=["sw"], corpora=["gnome"])) == {"GNOME": 5}
    for settings, message in [
        ({"languages": ["sw"], "corpora": ["NLB"]}, "did you mean NLLB"),
        ({"languages": ["sw"], "corpora": ["NLLB"]}, "sides of unequal length"),
        ({"languages": ["tt"]}, "OPUS has no pairs for tat"),
    ]:
        with pytest.raises(UserError, match=message):
            training_data(**settings)


def test_a_page_in_place_of_the_api_counts_as_offline(serve, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", serve(lambda request: (200, {}, b"<html>Sign in to this network</html>")))
    assert training_data().is_starter


@pytest.fixture
def hub(serve, monkeypatch):
    """Data sets by name, each a mapping from file names to columns. `hub["fetched"]` lists the files sent."""
    datasets, commit = {"fetched": []}, "a" * 40

    def answer(request):
        owner, name, *rest = unquote(urlsplit(request.path).path).partition("/datasets/")[2].split("/", 4)
        if (files := datasets.get(f"{owner}/{name}")) is None:
            return 401, {"X-Error-Code": "RepoNotFound"}, b'{"error": "Repository not found"}'
        if not rest:
            siblings = [{"rfilename": file} for file in [".gitattributes", "README.md", *files]]
            return 200, {}, json.dumps({"id": f"{owner}/{name}", "sha": commit, "siblings": siblings}).encode()
        content = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.table(files[rest[-1]]), content)
        datasets["fetched"] += [rest[-1]] * (request.command == "GET")
        etag = hashlib.sha256(content.getvalue()).hexdigest()
        return 200, {"X-Repo-Commit": commit, "ETag": f'"{etag}"'}, content.getvalue()

    monkeypatch.setenv("HF_ENDPOINT", serve(answer))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    return datasets


def test_the_hub_gives_training_files_of_the_language_until_the_cap(hub):
    def shard(name):
        return dict(zip(["english", "non_english"], zip(*sentences(name, 4), strict=True), strict=True))

    names = ["all/train-0", "en-ka/train-0", "en-sw/dev-0", "en-sw/train-0", "en-sw/train-1", "en-sw/train-2"]
    hub["some/parallel-sentences-talks"] = {f"{name}.parquet": shard(name) for name in names}
    data = training_data(source="hub", dataset="some/parallel-sentences-talks", languages=["swh"], max_pairs=6)
    [corpus] = data.corpora
    assert (corpus.language, corpus.name) == ("swh", "talks")
    assert list(corpus) == sentences("en-sw/train-0", 4) + sentences("en-sw/train-1", 2)
    assert hub["fetched"] == ["en-sw/train-0.parquet", "en-sw/train-1.parquet"]
    assert not list(cache_dir().rglob("*.parquet"))


def test_other_layouts_on_the_hub(hub):
    hub["some/reversed"] = {"am-en/train.parquet": {"source": ["ውሃ"], "target": ["water"]}}
    hub["some/columns"] = {"data/train.parquet": {"translation": [{"am": "ውሃ", "en": "water", "sw": "maji"}]}}
    data = training_data(dataset=["some/reversed", "some/columns"], languages=["am"])
    assert [list(corpus) for corpus in data.corpora] == [[("water", "ውሃ")]] * 2


def test_what_the_hub_lacks_is_named(hub):
    hub["some/talks"] = {"en-ka/train.parquet": {}}
    with pytest.raises(UserError, match="no training files for tat in some/talks"):
        training_data(dataset="some/talks", languages=["tat"])
    with pytest.raises(UserError, match="some/other is not on the Hub"):
        training_data(dataset="some/other")
