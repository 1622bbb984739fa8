"""A student that knew other languages goes on knowing them."""

import numpy as np
import pytest
import torch
import yaml

import isogloss
from isogloss.cli.train import main
from isogloss.training import keeping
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
def test_only_a_multilingual_sentence_encoder_is_held(name, expected, tiny_model):
    assert keeping.is_multilingual(isogloss.load(name or tiny_model, precision="float")) == expected


def test_a_language_without_pairs_is_kept(train, world, tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "CONCENTRATION", 1)  # a tiny vocabulary is not sorted by frequency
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


@pytest.mark.parametrize("name", ["", "checkpoints/last.ckpt"])
def test_a_run_that_release_0_1_stopped_goes_on_as_it_began(train, run_command, stop_at, tmp_path, name):
    run = tmp_path / "run"
    train("trainer.max_steps=12", f"out={tmp_path / 'unbroken'}")
    stop_at(5)
    train("trainer.max_steps=12")
    saved = runs.checkpoint(run)
    for key in ("objective", "like_lengths", "keep_known", "bilstm", "decoder"):
        del saved["config"][key]
    del saved["config"]["optimizer"]["anchor"], saved["keep_known"], saved["row_optimizer"]["shares"]
    del saved["config"]["optimizer"]["layer_decay"], saved["config"]["loss"]["similarity"]
    torch.save(saved, run / "checkpoints" / "last.ckpt")
    (run / "config.yaml").write_text(yaml.safe_dump(saved["config"]))
    assert run_command(main, f"resume={run / name}").code == 0
    runs.assert_same_weights(run, tmp_path / "unbroken")


def test_a_checkpoint_names_its_teacher_as_release_0_1_did(train, tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"  # whose tokenizer comes with padding
    train(f"teacher.name={name}", "trainer.max_steps=1", "lexicon=false")
    teacher = isogloss.load(name)
    teacher.encode("Hello")
    assert runs.checkpoint(tmp_path / "run")["teacher"] == teacher.fingerprint != isogloss.load(name).fingerprint
