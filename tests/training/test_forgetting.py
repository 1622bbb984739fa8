"""A student that knew other languages goes on knowing them."""

import numpy as np
import pytest

import isogloss
from isogloss.training.initialization import forgetting
from tests import runs, tiny


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", True),
        ("sentence-transformers/all-MiniLM-L6-v2", False),
        ("FacebookAI/xlm-roberta-base", False),
        (None, False),
    ],
)
@pytest.mark.slow
def test_only_a_multilingual_sentence_encoder_is_held(name, expected, tiny_model):
    assert forgetting.is_multilingual(isogloss.load(name or tiny_model, precision="float")) == expected


@pytest.mark.slow
def test_a_language_without_pairs_is_kept(train, world, tmp_path, monkeypatch):
    monkeypatch.setattr(forgetting, "CONCENTRATION", 1)  # a tiny vocabulary is not sorted by frequency
    first, english = tmp_path / "first", tiny.sentences(441)[400:]
    train("languages=[kat]", "trainer.max_steps=200", f"out={first}")
    before, apart = isogloss.load(first, precision="float32"), {}
    georgian = [tiny.translate(text, "kat") for text in english]
    for keep in ("true", "false"):
        keys = "languages=[swh]", "test_languages=[kat]", "trainer.max_steps=150", "optimizer.anchor=0.3"
        train(*keys, f"student.name={first}", f"keep_known={keep}", f"out={tmp_path / keep}")
        assert runs.summary(tmp_path / keep)["best"]["tatoeba/swh/accuracy"] > 70
        after = isogloss.load(tmp_path / keep, precision="float32")
        changed = (after.network.table.weight[: len(before.network.table.weight)] != before.network.table.weight).any(1)
        tokens = set(before.network.tokenizer.convert_ids_to_tokens(changed.nonzero().flatten().tolist()))
        assert (tokens == {tiny.translate(word, "swh") for word in tiny.ENGLISH}) == (keep == "true")
        apart[keep] = np.square(after.encode(georgian) - after.encode(english)).sum()
    assert apart["true"] < apart["false"] / 2
