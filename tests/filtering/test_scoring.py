from itertools import islice, pairwise, product

import numpy as np
import pytest

from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.embeddings import encoding
from isogloss.errors import UserError
from isogloss.filtering import scoring
from isogloss.filtering.filter import filter_pairs
from isogloss.filtering.presets import preset_rules
from isogloss.filtering.selection import Selection
from isogloss.search.approximate import LEAST_KEYS


class ToyEncoder:
    """`source 7` and `target 7` get one vector, so every right pair is known."""

    name, width, device = "toy", 32, "cpu"

    def __init__(self):
        self.seen = []

    def encode(self, sentences):
        self.seen += sentences
        meanings = [sum(ord(letter) << 8 * n for n, letter in enumerate(text.split()[1])) for text in sentences]
        vectors = np.array([np.random.default_rng(meaning).normal(size=self.width) for meaning in meanings])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


WORDS = [first + second for first in "abcdef" for second in "uvwxyz"]
RIGHT = [f"source {word}\ttarget {word}" for word in WORDS]
SHIFTED = [f"source {word}\ttarget {other}" for word, other in pairwise(WORDS)]


def run(folder, encoder, index="auto", **options):
    pairs = open_pairs(folder / "pairs.tsv", ReadOptions(columns=[1, 2]))
    scorer = scoring.MarginScorer(encoder, index=index)
    return filter_pairs(pairs, folder / "out.tsv", rules=preset_rules(), scorer=scorer, **options)


@pytest.mark.parametrize("chunk", [5, 4096])
def test_translations_outrank_misalignments_and_each_sentence_is_embedded_once(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(scoring, "_BLOCK", chunk)
    monkeypatch.setattr(encoding, "PART", chunk + 2)
    lines = np.random.default_rng(0).permutation(RIGHT + SHIFTED + RIGHT + ["a copy\ta copy"])
    (tmp_path / "pairs.tsv").write_text("\n".join(lines))
    encoder = ToyEncoder()
    run(tmp_path, encoder, selection=Selection(top=len(RIGHT)))
    assert sorted((tmp_path / "out.tsv").read_text().splitlines()) == RIGHT
    assert sorted(encoder.seen) == sorted("\t".join(RIGHT).split("\t"))


def test_a_file_that_changes_between_passes_is_refused_and_nothing_is_left(tmp_path):
    class Meddler(ToyEncoder):
        def encode(self, sentences):
            (tmp_path / "pairs.tsv").write_text("\n".join(SHIFTED))
            return super().encode(sentences)

    (tmp_path / "pairs.tsv").write_text("\n".join(RIGHT))
    with pytest.raises(UserError, match="changed while"):
        run(tmp_path, Meddler(), selection=Selection(), scores_out=tmp_path / "scores.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["pairs.tsv"]


@pytest.mark.slow
def test_approximate_search_gives_nearly_the_same_scores(tmp_path, caplog):
    caplog.set_level("INFO", "isogloss")
    pytest.importorskip("faiss")
    words = map("".join, product("abcdefghijklmnopqrstuvwxyz", repeat=3))
    (tmp_path / "pairs.tsv").write_text("".join(f"source {w}\ttarget {w}\n" for w in islice(words, LEAST_KEYS)))
    exact, approximate = (
        run(tmp_path, ToyEncoder(), index, selection=Selection()) for index in ("exact", "approximate")
    )
    assert approximate.scores == pytest.approx(exact.scores, rel=0.1)
    assert caplog.text.count("Approximate search found") == 1
