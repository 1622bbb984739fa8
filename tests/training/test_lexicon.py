from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli.train import main
from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.sources import STARTER
from isogloss.encoders.tokens import Tokens, offsets_of
from isogloss.encoders.vocabulary import Vocabulary
from isogloss.lexical import model1
from isogloss.training.initialization import lexicon
from isogloss.training.initialization.pieces import new_tokens
from tests import runs, tiny

SENTENCE = st.lists(st.integers(0, 5), max_size=5)
GEORGIAN = str.maketrans("abcdefghijklmnopqrstuvwxyz", "აბცდეფგჰიჯკლმნოპქრსტუვწხყზ")


def bags(sentences):
    ids = np.array([token for sentence in sentences for token in sentence], np.int32)
    return model1.bags(Tokens(ids, offsets_of(np.array([len(sentence) for sentence in sentences]))), 6)


@given(st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=8))
def test_links_are_those_of_model_one_written_plainly(pairs):
    chance = defaultdict(lambda: 1.0)
    for _ in range(5):
        counts, totals = Counter(), Counter()
        for other, english in pairs:
            for word in english:
                whole = sum(chance[token, word] for token in [*other, None])
                for token in [*other, None]:
                    counts[token, word] += chance[token, word] / whole
                    totals[token] += chance[token, word] / whole
        chance = {(token, word): count / (totals[token] + 1) for (token, word), count in counts.items()}
    expected = [[counts[token, word] for word in range(6)] for token in range(6)]
    np.testing.assert_allclose(model1.links(*map(bags, zip(*pairs, strict=True))).toarray(), expected, atol=1e-5)


@pytest.mark.slow
def test_each_word_moves_towards_its_translation_and_no_other_moves(tiny_model):
    network, english = isogloss.load(tiny_model).network, tiny.sentences(300)
    moved = lexicon.moved_rows(
        Vocabulary(network),
        [PairSet(english, [tiny.translate(text, "swh") for text in english])],
        new=0,
        keep=False,
    )
    words = network.tokenizer.convert_ids_to_tokens(moved["rows"].tolist())
    assert sorted(words) == sorted(tiny.translate(word, "swh") for word in tiny.ENGLISH)
    table = network.table.weight.detach()[network.tokenizer.convert_tokens_to_ids(tiny.ENGLISH)]
    nearest = torch.cdist(moved["values"], table).argmin(dim=1).tolist()
    assert [tiny.translate(tiny.ENGLISH[row], "swh") for row in nearest] == words


@pytest.mark.slow
def test_the_score_before_training_is_the_untouched_students(train, tmp_path):
    train("trainer.max_steps=5")
    train("trainer.max_steps=5", "lexicon=false", f"out={tmp_path / 'plain'}")
    helped, plain = runs.summary(tmp_path / "run"), runs.summary(tmp_path / "plain")
    assert helped["before"]["tatoeba/mean"] == plain["before"]["tatoeba/mean"]
    assert helped["best"]["tatoeba/mean"] > plain["best"]["tatoeba/mean"] + 10


@pytest.mark.slow
def test_an_unseen_script_gets_tokens_and_its_run_resumes_exactly(train, run_command, stop_at, tmp_path, monkeypatch):
    path = tmp_path / "own.en-ka.tsv"
    path.write_text("".join(f"{text}\t{text.translate(GEORGIAN)}\n" for text in tiny.sentences(400)), encoding="utf-8")
    arguments, run, unbroken = (f"data.path={path}", "trainer.max_steps=60"), tmp_path / "run", tmp_path / "unbroken"
    assert "Learned a lexicon for kat" in train(*arguments, f"out={unbroken}").out
    assert runs.summary(unbroken)["before"]["held_out/mean"] < 15 < 70 < runs.summary(unbroken)["best"]["held_out/mean"]
    train(*arguments, f"out={tmp_path / 'warm'}")
    runs.assert_same_weights(tmp_path / "warm", unbroken)

    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path / "another cache"))
    stop_at(7)
    train(*arguments)
    monkeypatch.setattr(lexicon, "new_tokens", None)  # the checkpoint has them
    assert run_command(main, f"resume={run}").code == 0
    runs.assert_same_weights(run, unbroken)
    tokenizer = SentenceTransformer(str(run / "model")).tokenizer
    assert tokenizer.tokenize("farmer".translate(GEORGIAN)) == ["ფარმერ"]
    assert tokenizer.unk_token not in tokenizer.tokenize("remraf".translate(GEORGIAN))


@pytest.mark.parametrize("text", ["1 2", "a", "x" * 900, "\u200b."])
@pytest.mark.slow
def test_pairs_with_nothing_to_learn_from_still_train(train, tmp_path, text):
    (tmp_path / "own.en-sw.tsv").write_text(f"red cat\t{text}\n", encoding="utf-8")
    result = train(f"data.path={tmp_path / 'own.en-sw.tsv'}", "columns=[1,2]", "trainer.max_steps=1", "lexicon=true")
    assert (result.code, result.err) == (0, "")


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "FacebookAI/xlm-roberta-base",
        "google-bert/bert-base-multilingual-cased",
    ],
)
@pytest.mark.slow
def test_a_real_vocabulary_grows_and_survives_saving(tmp_path, name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.add_tokens(["<mine>"])
    config = transformers.BertConfig(vocab_size=len(tokenizer) + 3, hidden_size=12, num_hidden_layers=1)
    transformers.BertModel(config).save_pretrained(tmp_path / "old")
    tokenizer.save_pretrained(tmp_path / "old")
    network = isogloss.load(tmp_path / "old").network
    english, tatar = map(list, zip(*find_corpora(STARTER / "tat").towards("eng")[0], strict=True))
    english.append("a <mine> b")
    before, vocabulary = [network.tokenize(side)[0].ids for side in (english, tatar)], Vocabulary(network)
    tokens = new_tokens(vocabulary, tatar, most=1000)
    vocabulary.extend(tokens)
    assert len(network.table.weight) == len(tokenizer) + len(tokens)
    assert any(token != token.lower() for token in tokens)
    assert network.tokenize(english)[0].ids.tolist() == before[0].tolist()
    assert len(network.tokenize(tatar)[0].ids) < 0.85 * len(before[1])

    network.model.save(str(tmp_path / "new"), create_model_card=False)
    reloaded = SentenceTransformer(str(tmp_path / "new"), device="cpu").tokenizer(english + tatar)["input_ids"]
    assert [token for ids in reloaded for token in ids] == network.tokenize(english + tatar)[0].ids.tolist()


@pytest.mark.slow
def test_a_language_that_the_student_knows_is_left_alone():
    student = isogloss.load("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    store = runs.store_of(STARTER)
    assert [code for code in store.languages if lexicon.matched_share(student, store, code) >= lexicon.KNOWN] == ["kat"]
