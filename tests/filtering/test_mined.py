import numpy as np
import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.errors import UnreachableError, UserError
from isogloss.filtering import mined

THINGS = {"dog": "mbwa", "cat": "paka", "house": "nyumba", "book": "kitabu", "tree": "mti", "river": "mto"}
THINGS |= {"road": "barabara", "child": "mtoto", "school": "shule", "market": "soko"}
PLACES = {"here": "hapa", "there": "pale", "today": "leo", "yesterday": "jana", "outside": "nje", "inside": "ndani"}
PAIRS = [
    (f"We saw the {thing} {place}", f"Sisi tuliona {kitu} {mahali}")
    for thing, kitu in THINGS.items()
    for place, mahali in PLACES.items()
]


def corpus(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return find_corpora(path).towards("eng")[0]


@pytest.fixture
def judge(tiny_model, monkeypatch):
    """An encoder that gives the sentences of each of `PAIRS` one direction, and all others their own."""
    from isogloss.encoders.encoder import Encoder

    rows = {sentence: row for row, pair in enumerate(PAIRS) for sentence in pair}

    def encode(self, sentences, **options):
        return np.eye(128, dtype=np.float32)[[rows.setdefault(text, len(rows) - len(PAIRS)) for text in sentences]]

    monkeypatch.setattr(Encoder, "encode", encode)
    monkeypatch.setattr(Encoder, "width", property(lambda self: 128, lambda self, width: None), raising=False)
    return str(tiny_model)


@pytest.mark.slow
def test_only_translations_pass(judge, tmp_path):
    misaligned = [(PAIRS[row][0], PAIRS[row + 1][1]) for row in range(10, 50, 2)]
    copied = [(PAIRS[55][0], PAIRS[55][0])]
    crawl = corpus(tmp_path / "crawl.en-sw.tsv", [*misaligned, *PAIRS[:10], *copied, PAIRS[0]])
    human = corpus(tmp_path / "talks.en-sw.tsv", PAIRS)
    assert sorted(mined.filter_mined(crawl, [human], model=judge)) == sorted(PAIRS[:10])
    with pytest.raises(UserError, match="none of its first 20 pairs pass"):
        mined.filter_mined(corpus(tmp_path / "noise.en-sw.tsv", misaligned), model=judge)


@pytest.mark.slow
def test_a_model_that_misses_human_translations_is_no_judge(judge, tmp_path):
    human = corpus(tmp_path / "talks.en-sw.tsv", [(source, f"{target} tena") for source, target in PAIRS])
    with pytest.raises(UserError, match="does not read Swahili well enough"):
        mined.filter_mined(corpus(tmp_path / "crawl.en-sw.tsv", PAIRS), [human], model=judge)


def test_a_model_that_cannot_be_had_is_not_blamed_on_the_corpus(tmp_path):
    with pytest.raises(UnreachableError, match="could not be loaded"):
        mined.filter_mined(corpus(tmp_path / "crawl.en-sw.tsv", PAIRS), model=str(tmp_path / "gone"))
