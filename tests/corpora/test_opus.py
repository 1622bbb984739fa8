"""Downloads from a local server that answers as OPUS's API and its object store do."""

import hashlib
import io
import json
import os
import re
import zipfile
from collections import Counter
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from isogloss.corpora import streams
from isogloss.corpora.downloads import mixing, remote
from isogloss.corpora.downloads.fetching import Part
from isogloss.corpora.downloads.service import Offer
from isogloss.corpora.sources import training_data
from isogloss.errors import UserError
from isogloss.files import cache_dir

WORDS = {"ka": "თარგმანი", "tt": "тәрҗемә"}


def sentences(name, count, word="tafsiri"):
    return [(f"{name} {hashlib.sha256(bytes(n % 256)).hexdigest()} {n}", f"{word} {n}") for n in range(count)]


def sizes(data):
    return {corpus.name: len(list(corpus)) for corpus in data.corpora}


def every_other(corpus, human):
    return list(corpus)[::2]


class Opus:
    def __init__(self):
        self.entries, self.files, self.sends_ranges = [], {}, True
        self.faults, self.down_for, self.bytes_sent = {}, None, Counter()

    def add(self, corpus, code, count, *, pivot="en", word=None, spoil=lambda text: text, notes=None):
        source, target = sorted([pivot, code])
        pairs = sentences(corpus, count, word or WORDS.get(code, "tafsiri"))
        first, second = ("".join(f"{pair[side]}\n" for pair in pairs).encode() for side in (0, 1))
        content, path = io.BytesIO(), f"/OPUS-{corpus}/v1/moses/{source}-{target}.txt.zip"
        with zipfile.ZipFile(content, "w") as archive:
            for name, text in (notes or {"README": "About this corpus"}).items():
                archive.writestr(name, text)
            archive.writestr(f"{corpus}.{source}-{target}.{pivot}", first)
            archive.writestr(f"{corpus}.{source}-{target}.{code}", spoil(second))
        self.files[path] = content.getvalue()
        entry = {"corpus": corpus, "source": source, "target": target, "alignment_pairs": count}
        self.entries.append({**entry, "url": self.address + path, "preprocessing": "moses", "latest": "True"})
        return path

    def __call__(self, request):
        url = urlsplit(request.path)
        return self._query(dict(parse_qsl(url.query))) if url.path == "/opusapi/" else self._file(url.path, request)

    def _query(self, query):
        assert (query["preprocessing"], query["version"]) == ("moses", "latest")
        asked = {query["source"], query.get("target", query["source"])}
        if self.down_for in asked:
            return 502, {}, b""
        found = [entry for entry in self.entries if asked <= {entry["source"], entry["target"]}]
        partners = {entry[side] for entry in found for side in ("source", "target")} - asked
        return (
            200,
            {},
            json.dumps({"languages": sorted(partners)} if "languages" in query else {"corpora": found}).encode(),
        )

    def _file(self, path, request):
        status, headers, body = 200, {}, self.files[path]
        if self.sends_ranges:
            start, end = map(int, re.findall(r"\d+", request.headers["Range"]))
            status, headers, body = 206, {"Content-Range": f"bytes {start}-{end}/{len(body)}"}, body[start : end + 1]
        fault = self.faults[path].pop(0) if self.faults.get(path) else None
        if fault == "cut":
            return status, {**headers, "Content-Length": len(body)}, body[: len(body) // 2]
        self.bytes_sent[path] += len(body)
        return (fault, {}, b"") if fault else (status, headers, body)


@pytest.fixture
def opus(serve, monkeypatch):
    service = Opus()
    service.address = serve(service)
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", f"{service.address}/opusapi/")
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 0)
    return service


@pytest.fixture
def swahili(opus):
    counts = {"NLLB": 500, "TED2020": 10, "GlobalVoices": 50, "WikiMatrix": 30, "GNOME": 50, "Tatoeba": 5}
    return {corpus: opus.add(corpus, "sw", count) for corpus, count in counts.items()}


def test_mined_corpora_are_not_fetched_while_human_translations_suffice(opus, swahili):
    data = training_data(languages=["swh"], max_pairs=40, filter_mined=every_other)
    assert sizes(data) == {"TED2020": 10, "GlobalVoices": 30}
    assert data.description == "OPUS (TED2020, GlobalVoices; at most 40 pairs a language)"
    assert (data.pivots, data.languages, data.description[:4]) == (["eng"], ["swh"], "OPUS")
    assert set(opus.bytes_sent) == {swahili["TED2020"], swahili["GlobalVoices"]}


def test_mined_corpora_fill_up_through_the_filter_once(swahili, monkeypatch, offline):
    seen = []

    def keep(corpus, human):
        seen.append((corpus.name, [each.name for each in human]))
        return every_other(corpus, human)

    data = training_data(languages=["swh"], max_pairs=100, filter_mined=keep)
    assert sizes(data) == {"TED2020": 10, "GlobalVoices": 50, "WikiMatrix": 15, "NLLB": 25}
    assert [corpus.mined for corpus in data.corpora] == [False, False, True, True]
    assert list(data.corpora[-1]) == sentences("NLLB", 50)[::2]
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", offline)
    again = training_data(languages=["swh"], max_pairs=100, filter_mined=keep)
    assert [corpus.fingerprint for corpus in again.corpora] == [corpus.fingerprint for corpus in data.corpora]
    assert seen == [(name, ["TED2020", "GlobalVoices"]) for name in ("WikiMatrix", "NLLB")]


def test_a_mined_corpus_is_never_taken_unfiltered(swahili):
    data = training_data(languages=["swh"], corpora=["TED2020", "NLLB"])
    assert sizes(data) == {"TED2020": 10}
    assert [each.name for each in data.passed_over] == ["NLLB (Swahili)"]


def test_only_so_much_is_filtered_unless_the_corpora_are_named(swahili, monkeypatch):
    monkeypatch.setattr(mixing, "MAX_FILTERED", 70)
    assert sizes(training_data(languages=["swh"], filter_mined=every_other))["NLLB"] == 20
    assert sizes(training_data(languages=["swh"], filter_mined=every_other, corpora=["NLLB"])) == {"NLLB": 250}


@given(st.lists(st.integers(0, 30), max_size=6), st.integers(1, 100))
def test_shares_fill_the_cap_whatever_the_corpora_turn_out_to_hold(held, cap):
    offers = [Offer(str(size), [], mined=False) for size in held]
    parts = mixing._share_out(offers, cap, lambda offer, limit: Part(offer.name, min(int(offer.name), limit)))
    assert sum(part.size for part in parts) == min(cap, sum(held))


@pytest.mark.parametrize("sends_ranges", [True, False])
def test_a_language_without_the_usual_corpora_takes_the_rest_but_benchmarks(opus, sends_ranges):
    opus.sends_ranges = sends_ranges
    for corpus in ("QED", "Tatoeba", "ParaCrawl-Bonus"):
        opus.add(corpus, "ceb", 7)
    human, mined = training_data(source="opus", languages=["ceb"], max_pairs=None, filter_mined=every_other).corpora
    assert (list(human), list(mined)) == (sentences("QED", 7), sentences("ParaCrawl-Bonus", 7)[::2])


@pytest.mark.parametrize(("code", "language"), [("wo", "wol"), ("bm", "bam")])
def test_any_pivot(opus, code, language):
    opus.add("wikimedia", code, 4, pivot="fr")
    opus.add("TED2020", code, 9)
    data = training_data(pivot="fra", languages=[language])
    [corpus] = data.towards("fra")
    assert (data.pivots, corpus.pivot, corpus.language) == (["fra"], "fra", language)
    assert list(corpus) == sentences("wikimedia", 4)


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("cmn", {"TED2020-zh": 2, "TED2020-zh_cn": 3, "TED2020-zh_tw": 4}),
        ("zho_Hant", {"TED2020-zh_tw": 4}),
        ("tgl", {"TED2020-tl": 5, "TED2020-fil": 6}),
        ("kmr", {"wikimedia": 8}),
        ("ckb", {"TED2020": 7}),
    ],
)
def test_every_code_of_a_language_and_only_its_script(opus, language, expected):
    words = {
        "zh": "这个问题",
        "zh_cn": "这个问题",
        "zh_tw": "這個問題",
        "tl": "salin",
        "fil": "salin",
        "ku": "وەرگێڕان",
    }
    for count, (code, word) in enumerate(words.items(), 2):
        opus.add("TED2020", code, count, word=word)
    opus.add("wikimedia", "ku_Latn", 8, word="werger")
    data = training_data(languages=[language])
    assert (sizes(data), data.languages) == (expected, [language])
    assert all("not in the script of" in each.reason for each in data.passed_over)
    assert len(data.passed_over) == (language in ("kmr", "zho_Hant"))


def test_stray_lines_in_another_script_are_dropped(opus):
    opus.add("TED2020", "tt", 5, spoil=lambda text: text.replace("тәрҗемә 3".encode(), b"tarceme"))
    assert sizes(training_data(languages=["tat"])) == {"TED2020": 4}


def test_a_capped_download_fetches_a_small_part_and_only_once(opus, monkeypatch, offline):
    monkeypatch.setattr(remote, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 3_000)
    path = opus.add("TED2020", "ka", 20_000)
    [corpus] = training_data(languages=["ka"], max_pairs=300).corpora
    assert list(corpus) == sentences("TED2020", 300, WORDS["ka"])
    assert opus.bytes_sent[path] < len(opus.files[path]) / 10
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", offline)
    assert training_data(languages=["ka"], max_pairs=300).corpora[0].fingerprint == corpus.fingerprint


def test_a_download_cut_short_in_the_cache_is_fetched_again(swahili):
    os.truncate(training_data(languages=["sw"]).corpora[0].path, 200)
    assert sizes(training_data(languages=["sw"]))["TED2020"] == 10


def test_passing_faults_are_retried(opus):
    opus.faults[opus.add("TED2020", "sw", 20)] = [503, None, "cut", 429]
    assert sizes(training_data(source="opus", languages=["sw"])) == {"TED2020": 20}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (404, "HTTP 404"),
        (b"<html>Moved</html>", "cannot be unpacked"),
        (lambda text: b"", "is empty"),
        (lambda text: b"\n" * 60, "has no usable pairs"),
        (lambda text: text.replace(b"59", b"\xff"), "line 60: not utf-8"),
        (lambda text: text.partition(b"\n")[2], "sides of unequal length"),
    ],
)
def test_a_broken_corpus_is_skipped_and_named(opus, caplog, spoil, cause):
    opus.add("TED2020", "sw", 50)
    path = opus.add("wikimedia", "sw", 60, **({"spoil": spoil} if callable(spoil) else {}))
    opus.faults[path] = [spoil] if spoil == 404 else []
    opus.files[path] = spoil if isinstance(spoil, bytes) else opus.files[path]
    for _ in range(2):
        data = training_data(languages=["sw"], max_pairs=120)
        assert sizes(data) == {"TED2020": 50}
        [left_out] = data.passed_over
        assert left_out.name == "wikimedia (Swahili)" and cause.lower() in left_out.reason.lower()
    assert caplog.text.count("passed over: wikimedia") == 2


@pytest.mark.parametrize(("faults", "cause"), [([500] * 4, "HTTP 500"), (["cut"] * 4, "incomplete")])
def test_a_transfer_that_fails_keeps_what_has_arrived(opus, faults, cause):
    first = opus.add("TED2020", "sw", 5)
    opus.faults[opus.add("wikimedia", "sw", 20)] = [None, *faults]
    with pytest.raises(UserError, match=f"wikimedia.* could not be downloaded .*{cause}"):
        training_data(languages=["sw"])
    del opus.files[first]
    assert sizes(training_data(languages=["sw"])) == {"TED2020": 5, "wikimedia": 20}
    assert not list(cache_dir().rglob(".partial*"))


def test_an_outage_at_the_fourth_language_is_an_error_and_a_rerun_goes_on(opus):
    paths = [opus.add("TED2020", code, 5) for code in ("ka", "sw", "tl", "tt")]
    for opus.down_for in ("tt", "en"):
        with pytest.raises(UserError, match="HTTP 502"):
            training_data()
    opus.down_for, opus.files = None, {paths[-1]: opus.files[paths[-1]]}
    assert training_data().languages == ["kat", "swh", "tgl", "tat"]


def test_a_language_with_nothing_usable_is_asked_for_again(opus):
    opus.faults[opus.add("TED2020", "sw", 5)] = [404]
    with pytest.raises(UserError, match=r"OPUS has no pairs for English and Swahili \(TED2020.*404"):
        training_data(languages=["sw"])
    assert sizes(training_data(languages=["sw"])) == {"TED2020": 5}


def test_corpora_by_name(swahili):
    assert sizes(training_data(languages=["sw"], corpora=["gnome"])) == {"GNOME": 50}
    with pytest.raises(UserError, match="did you mean NLLB"):
        training_data(languages=["sw"], corpora=["NLB"])
    with pytest.raises(UserError, match="OPUS has no pairs for English and Tatar"):
        training_data(languages=["tt"])


def test_each_corpus_keeps_its_licence(opus):
    readme = " Corpus Name: X\n     License: <a href=https://example.org/by>Open By</a>\n\nAbout it"
    opus.add("TED2020", "sw", 1, notes={"README": readme, "LICENSE": "See the website"})
    opus.add("wikimedia", "sw", 2, notes={"README": "About it", "LICENSE": "The same as\nits sources.\n"})
    opus.add("tico-19", "sw", 3)
    opus.add("NLLB", "sw", 4, notes={"README": "License: Share-Alike"})
    licences = [corpus.licence for corpus in training_data(languages=["sw"], filter_mined=every_other).corpora]
    assert licences == ["Open By (https://example.org/by)", "The same as its sources.", None, "Share-Alike"]


def test_a_page_in_place_of_the_api_counts_as_offline(serve, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_OPUS_URL", serve(lambda request: (200, {}, b"<html>Sign in to this network</html>")))
    assert "starter sample" in training_data().description


@pytest.mark.slow
def test_training_filters_what_is_mined_and_gives_the_licences_to_the_card(opus, train, tmp_path, monkeypatch):
    opus.add("wikimedia", "wo", 200, pivot="fr", notes={"README": "License: Open By"})
    opus.add("NLLB", "wo", 100, pivot="fr", word="tekki", notes={"README": "License: Share Alike"})
    monkeypatch.setattr("isogloss.training.data.dataset.filter_mined", every_other)
    run = train("data.path=null", "data=opus", "pivot=fra", "languages=[wol]", "trainer.max_steps=2")
    assert run.code == 0, run.err
    card = (tmp_path / "run" / "model" / "README.md").read_text()
    assert all(text in card for text in ("Open By", "Share Alike", "NLLB filtered"))
    assert "English" not in run.out + card
