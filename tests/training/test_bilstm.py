"""The BiLSTM student, taught by translating or by a teacher."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli import embed, evaluate, export, filter, mine
from isogloss.cli.train import main
from isogloss.encoders.batch import lay_out
from isogloss.encoders.recurrent import RecurrentNetwork
from isogloss.encoders.tokens import Tokens, offsets_of
from isogloss.training.objectives import decoder, translation
from isogloss.training.settings import BiLstmSettings, DecoderSettings
from isogloss.training.students.bilstm import learn_tokenizer, new_bilstm
from tests import runs, tiny

TEXTS = [*tiny.sentences(20), "", "Red,  CAT! ", "ნინო", "red cat " * 20]
SMALL = ("bilstm.embedding=24", "bilstm.hidden=24", "decoder.hidden=48", "decoder.embedding=16")


@pytest.fixture(scope="module", params=[1, 2])
def model(request, world, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ISOGLOSS_CACHE", str(tmp_path_factory.mktemp("cache")))
        tokenizer = learn_tokenizer(runs.store_of(world.data / "parallel"), 120)
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("bilstm")
    sizes = BiLstmSettings(vocabulary=120, embedding=16, hidden=8, layers=request.param)
    new_bilstm(tokenizer, sizes, max_length=30, device=torch.device("cpu")).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture
def translate(run_command, world, tmp_path, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))

    def run(*arguments, experiment="artetxe2019-small", sizes=SMALL, out="run"):
        fixed = f"data.path={world.data / 'parallel'}", f"out={tmp_path / out}", "logger=csv", "batch_size=16"
        fixed += ("held_out_by=hash", "trainer.accelerator=cpu")
        return run_command(main, f"experiment={experiment}", *fixed, *sizes, *arguments)

    return run


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 3e-2)])
def test_vectors_are_those_of_sentence_transformers(model, device, precision, tolerance):
    encoder = isogloss.load(model, device=device, precision=precision)
    assert isinstance(encoder.network, RecurrentNetwork)
    plain = SentenceTransformer(str(model), device="cpu").encode(TEXTS)
    np.testing.assert_allclose(encoder.encode(TEXTS), plain, atol=tolerance)


def test_gradients_are_those_of_sentence_transformers(model):
    plain = SentenceTransformer(str(model), device="cpu")
    network, targets = RecurrentNetwork(plain), torch.randn(len(TEXTS), 16)
    fast = network(network.collate(network.tokenize(TEXTS)[0], torch.float32), torch.float32)
    outputs = torch.nn.functional.normalize(fast), plain(plain.preprocess(TEXTS))["sentence_embedding"]
    gradients = [torch.autograd.grad((output * targets).sum(), list(plain.parameters())) for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.slow
def test_padding_does_not_change_a_vector(model):
    encoder = isogloss.load(model, device="cpu", precision="float32")

    @given(st.lists(st.sampled_from(TEXTS), min_size=2, max_size=6))
    def check(texts):
        np.testing.assert_allclose(encoder.encode(texts), [encoder.encode(text) for text in texts], atol=1e-5)

    check()


def test_the_vocabulary_is_shared_and_the_same_every_time(world, tmp_path, monkeypatch):
    first = learn_tokenizer(runs.store_of(world.data / "parallel"), 400)
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path))
    assert learn_tokenizer(runs.store_of(world.data / "parallel"), 400) == first
    assert {"▁farmer", "▁remrafni", "▁remrafka"} <= json.loads(first)["model"]["vocab"].keys()
    assert len(json.loads(learn_tokenizer(runs.store_of(world.data / "parallel"), 60))["model"]["vocab"]) == 60


def test_the_decoder_gets_the_vector_in_both_states_and_at_every_step():
    torch.manual_seed(0)
    sizes = DecoderSettings(embedding=4, language_embedding=3, hidden=5, dropout=0, into_english=0.5)
    model = decoder.Decoder(sizes, width=6, tokens=9, languages=2)
    texts, vectors, languages = [[2, 5, 6, 7], [2], [2, 8]], torch.randn(3, 6), torch.tensor([0, 1, 1])
    tokens = Tokens(np.concatenate(texts), offsets_of(np.array([len(text) for text in texts])))
    losses = model(vectors, lay_out(tokens, "padded", pad_id=0), languages, torch.float32)
    for text, vector, language, loss in zip(texts, vectors, languages, losses, strict=True):
        state, expected = model.start(vector).view(2, 1, 5).unbind(), 0
        for token, following in zip(text, [*text[1:], 2], strict=True):
            step = torch.cat([model.words.weight[token], vector, model.languages.weight[language]])
            output, state = model.lstm(step.unsqueeze(0), state)
            expected -= model.choice(output[0]).log_softmax(0)[following]
        torch.testing.assert_close(loss, expected)


@pytest.mark.slow
def test_only_the_decoder_is_told_a_language(translate, monkeypatch):
    seen, losses = set(), translation.Translation.forward

    def watched(self, student, sentences, words, targets):
        def texts(batch):
            rows = zip(batch.ids.view(len(batch), -1).tolist(), batch.lengths.tolist(), strict=True)
            return [student.tokenizer.decode(ids[:length]) for ids, length in rows]

        languages = ["eng", *self.store.languages]
        for source, target, number in zip(texts(sentences), texts(targets.batch), targets.languages, strict=True):
            assert source in forms and target in forms  # the text behind one mark, with nothing else
            assert forms[target] == (forms[source][0], languages[number])
            seen.add((forms[source][1], languages[number]))
        assert torch.equal(words, student.table(sentences.ids))
        return losses(self, student, sentences, words, targets)

    forms = {f"<s> {text}": (text, "eng") for text in tiny.sentences(441)}
    forms |= {f"<s> {tiny.translate(text, code)}": (text, code) for text, _ in forms.values() for code in tiny.ENDINGS}
    monkeypatch.setattr(translation.Translation, "forward", watched)
    assert translate("trainer.max_steps=20").code == 0
    assert seen == {(a, b) for code in tiny.ENDINGS for a in ("eng", code) for b in ("eng", code)}


@pytest.mark.slow
def test_translating_teaches_an_encoder_that_every_command_takes(translate, run_command, world, tmp_path):
    assert translate("trainer.max_steps=600", "optimizer.lr=1e-2", "decoder.into_english=1").code == 0
    run, scores = tmp_path / "run", runs.summary(tmp_path / "run")
    assert scores["before"]["tatoeba/mean"] < 15 < 70 < scores["best"]["tatoeba/mean"]
    saved = [name for path in (run / "model").rglob("*.safetensors") for name in load_file(path)]
    assert {name.split(".")[0] for name in saved} == {"emb_layer", "encoder"}
    assert len(saved) == 9  # the table, and four tensors a direction
    assert "by translating" in (run / "model" / "README.md").read_text()
    plain = SentenceTransformer(str(run / "model"), device="cpu").encode(TEXTS)
    for ckpt in (run, run / "checkpoints" / "best.ckpt"):
        np.testing.assert_allclose(isogloss.load(ckpt, precision="float32").encode(TEXTS), plain, atol=1e-5)

    source, target = (world.data / "tatoeba" / f"tatoeba.swh-eng.{side}" for side in ("swh", "eng"))
    pairs = world.data / "parallel" / "swh" / "made.eng-swh.tsv"
    for command, arguments in {
        evaluate: ["benchmarks=[tatoeba]"],
        embed: [f"text={source}"],
        mine: [f"source={source}", f"target={target}", "threshold=1"],
        filter: [f"pairs={pairs}", "languages=[eng,swh]", "top=5"],
        export: [f"vocabulary={pairs}", "dtype=float32"],
    }.items():
        out = tmp_path / (command.__name__.rpartition(".")[2] + ".npy" * (command is embed))
        assert run_command(command.main, f"ckpt={run}", f"out={out}", *arguments).code == 0
    small, full = (isogloss.load(name, precision="float32") for name in (tmp_path / "export", run))
    assert len(small.network.tokenizer) < len(full.network.tokenizer) - len(tiny.ENGLISH)
    texts = source.read_text().splitlines()
    np.testing.assert_allclose(small.encode(texts), full.encode(texts), atol=1e-5)
    assert "<unk>" not in small.network.tokenizer.tokenize(tiny.translate("red farmer", "kat"))
    runs.assert_refused(run_command(export.main, f"ckpt={run}", f"out={tmp_path / 'o'}", "onnx=true"), "onnx=")


@pytest.mark.slow
def test_a_stopped_translation_run_ends_as_an_unbroken_one(translate, run_command, stop_at, tmp_path, monkeypatch):
    translate("trainer.max_steps=12", out="unbroken")
    stop_at(5)
    assert translate("trainer.max_steps=12").code == 143
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path / "another cache"))
    assert run_command(main, f"resume={tmp_path / 'run'}").code == 0
    runs.assert_same_weights(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.slow
def test_the_papers_size_runs_a_step(translate, tmp_path):
    assert translate("trainer.max_steps=1", experiment="artetxe2019", sizes=()).code == 0
    assert isogloss.load(tmp_path / "run").width == 1024
    assert runs.checkpoint(tmp_path / "run")["objective"]["decoder.lstm.weight_ih_l0"].shape == (
        4 * 2048,
        512 + 1024 + 32,
    )


@pytest.mark.slow
def test_a_distilled_bilstm_learns_and_trains_further(train, tmp_path):
    arguments = "student=bilstm", *SMALL[:2], "optimizer.lr=1e-2"
    assert train(*arguments, "student.name=null", "trainer.max_steps=300").code == 0
    first = runs.summary(tmp_path / "run")
    assert first["best"]["tatoeba/mean"] > 70
    assert isogloss.load(tmp_path / "run").width == 16
    train(*arguments, f"student.name={tmp_path / 'run'}", "trainer.max_steps=1", f"out={tmp_path / 'more'}")
    assert runs.summary(tmp_path / "more")["before"]["tatoeba/mean"] == first["best"]["tatoeba/mean"]


@pytest.mark.slow
def test_a_teacher_and_an_objective_that_disagree_are_refused(translate, train):
    runs.assert_refused(translate("teacher.name=a/b"), "teacher.name=a/b", "teacher.name=null")
    runs.assert_refused(train("teacher.name=null"), "teacher.name=null", "artetxe2019")
