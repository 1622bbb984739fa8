import gzip
import json
import logging
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from scipy.stats import spearmanr
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.cli.evaluate import main
from isogloss.evaluation import sts17
from isogloss.search import exact
from tests import runs, tiny


@pytest.fixture
def evaluate(run_command, tmp_path, world, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = run_command(main, f"ckpt={world.teacher}", "out=report", *arguments)
        if result.code == 0:
            result.results = json.loads((tmp_path / "report" / "results.json").read_text())
        return result

    return run


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An offline Hub cache, and a function that puts one subset of an MTEB data set into it."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    def add(dataset, subset, rows):
        folder = tmp_path / "hub" / f"datasets--mteb--{dataset}"
        for part in ("refs", f"snapshots/{'0' * 40}/test"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        (folder / "refs" / "main").write_text("0" * 40)
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        (folder / part / f"{subset}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))

    return add


@pytest.mark.slow
def test_a_run_is_scored_on_its_own_languages_and_against_its_teacher(train, evaluate, tmp_path):
    train("languages=[sw]", "trainer.max_steps=80", "trainer.precision=32")
    result = evaluate(f"ckpt={tmp_path / 'run'}")
    scores, best = result.results["tatoeba"], runs.summary(tmp_path / "run")["best"]
    assert scores.keys() == {"swh", "mean"} and scores["swh"]["pairs"] == 41
    assert scores["swh"]["en_to_xx"] == pytest.approx(best["tatoeba/swh/en_to_xx"], abs=1e-3)
    assert scores["swh"]["xx_to_teacher"] > 25
    assert f"{scores['swh']['xx_to_teacher']:.2f}" in result.out
    runs.assert_refused(evaluate(), "results.json already exists", "overwrite=true")


def test_sts_and_language_bias_match_a_plain_computation(evaluate, world):
    model, cosines, gold = SentenceTransformer(str(world.teacher), device="cpu"), [], []
    for name in ("en-en", "en-sw"):
        rows = [line.split("\t") for line in (world.data / "sts17" / f"{name}.tsv").read_text().splitlines()]
        first, second, scores = map(list, zip(*rows, strict=True))
        cosines.append((model.encode(first) * model.encode(second)).sum(axis=1))
        gold.append([float(score) for score in scores])
    each = [100 * spearmanr(*pair).statistic for pair in zip(cosines, gold, strict=True)]
    results = evaluate("benchmarks=[sts17]").results["sts17"]
    assert [results["en-en"]["spearman"], results["cross_lingual_mean"]] == pytest.approx(each)
    pooled = 100 * spearmanr(np.concatenate(cosines), np.concatenate(gold)).statistic
    assert results["language_bias"] == pytest.approx(pooled - np.mean(each))


def test_benchmarks_come_from_the_hub(evaluate, hub, monkeypatch, world):
    local = evaluate("languages=[sw]", "benchmarks=[tatoeba]").results["tatoeba"]
    monkeypatch.delenv("ISOGLOSS_DATA")
    english = (world.data / "tatoeba" / "tatoeba.swh-eng.eng").read_text().splitlines()
    rows = [{"sentence1": tiny.translate(text, "swh"), "sentence2": text, "lang": "swh-eng"} for text in english]
    hub("tatoeba-bitext-mining", "swh-eng", rows)
    result = evaluate("languages=[sw]", "overwrite=true")
    assert result.results["tatoeba"] == local
    assert "sts17: not run" in result.out and "sts17" not in result.results
    runs.assert_refused(evaluate("benchmarks=[sts17]", "overwrite=true"), "sts17", "ISOGLOSS_DATA")

    for subset in sts17.SUBSETS.values():
        hub("sts17-crosslingual-sts", subset, [row | {"score": number % 5} for number, row in enumerate(rows)])
    assert evaluate("benchmarks=[sts17]", "overwrite=true").results["sts17"]["en-fr"]["pairs"] == 41


def test_own_pairs_score_the_same_however_they_were_saved(evaluate, tmp_path):
    pairs = [(text, text.rsplit(" ", 1)[0]) for text in tiny.sentences(30)]
    (tmp_path / "plain.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    (tmp_path / "saved.tsv").write_text(
        "\ufeffSW\tEnglish\r\n" + "".join(f"{b}\t{a}\r\n" for a, b in pairs), newline=""
    )
    (tmp_path / "sorted.tsv").write_text(
        "".join(f"{a}\t{b}\n" for (a, _), (_, b) in zip(sorted(pairs), pairs, strict=True))
    )
    plain, saved, shuffled = (
        evaluate(f"pairs={n}.tsv", "benchmarks=[]", "overwrite=true") for n in ("plain", "saved", "sorted")
    )
    assert plain.results["pairs"]["pairs"] == saved.results["pairs"]["swh"]
    assert plain.results["pairs"]["mean"] > 30 and "chance" not in plain.err
    assert "near chance" in shuffled.err and "sorted" in shuffled.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ckpt=runs/none"], ["runs/none", "does not exist"]),
        (["ckpt=."], ["holds no model"]),
        (["ckpt=broken.ckpt"], ["broken.ckpt", "damaged"]),
        (["ckpt=code.ckpt"], ["code.ckpt", "not an isogloss checkpoint"]),
        (["ckpt=future.ckpt"], ["format 99", "upgrade"]),
        (["ckpt=escape.ckpt"], ["outside its own folder"]),
        (["ckpt=nobody/nothing"], ["nobody/nothing", "Hub"]),
        (["ckpt=half"], ["half", "could not be loaded"]),
        (["benchmarks=[glue]"], ["glue", "tatoeba"]),
        (["languages=[swh,deu]"], ["no test set for deu"]),
        (["pairs=none.tsv"], ["none.tsv"]),
        (["device=abacus"], ["abacus"]),
        (["precision=half"], ["precision=half", "bfloat16"]),
        (["flores.split=test"], ["flores", "split=test", "devtest"]),
        (["flores.pth=here"], ["flores", "did you mean path"]),
        (["bucc.threshold=high"], ["bucc", "threshold=high", "number"]),
        (["benchmarks=[bucc]", "bucc.path=none"], ["bucc.path=none", "not a folder"]),
        (["mine._target_=collections.Counter"], ["mine._target_", "not a Benchmark"]),
    ],
)
def test_bad_input_gets_one_line(evaluate, hub, tmp_path, arguments, words):
    (tmp_path / "broken.ckpt").write_bytes(b"PK half a file")
    (tmp_path / "half").mkdir()
    (tmp_path / "half" / "config.json").write_text('{"model_type": "bert"}')
    torch.save({"format": 1, "files": {}, "state_dict": json.JSONDecoder}, tmp_path / "code.ckpt")
    torch.save({"format": 99, "files": {}, "state_dict": {}}, tmp_path / "future.ckpt")
    files = {"../escaped": torch.zeros(1, dtype=torch.uint8)}
    torch.save({"format": 1, "files": files, "state_dict": {}}, tmp_path / "escape.ckpt")
    runs.assert_refused(evaluate(*arguments), *words)
    assert not (tmp_path / "report").exists()


@pytest.mark.parametrize("kind", ["architecture", "module"])
def test_a_models_own_code_is_not_run_unasked(evaluate, tmp_path, kind):
    folder = tiny.build_model(tmp_path / "custom")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    name = "config.json" if kind == "architecture" else "modules.json"
    content = json.loads((folder / name).read_text())
    if kind == "architecture":
        content |= {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    else:
        content[1]["type"] = "custom.Pooling"
    (folder / name).write_text(json.dumps(content))
    runs.assert_refused(evaluate(f"ckpt={folder}"), "trust_remote_code=true")
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_a_public_model_gets_its_published_score(evaluate, data_dir, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA", str(data_dir))
    model = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    scores = evaluate(f"ckpt={model}", "languages=[sw]", "benchmarks=[tatoeba]").results["tatoeba"]["swh"]
    assert (round(scores["en_to_xx"], 2), round(scores["xx_to_en"], 2)) == (23.33, 20.26)


@pytest.mark.slow
def test_the_report_compares_models_and_keeps_markup_as_text(train, evaluate, tmp_path, world):
    from lxml import html

    train("trainer.max_steps=50")
    markup = "<script>alert(1)</script> & <b>bold</b>"
    rows = [f"{text}\t{text}\n" for text in tiny.sentences(9)] + [f"{markup}\t{tiny.sentences(1)[0]} {markup[:3]}\n"]
    (tmp_path / "own.tsv").write_text("".join(rows))
    results = evaluate(f"ckpt=[run,{world.teacher}]", "pairs=own.tsv").results["models"]
    page = html.parse(tmp_path / "report" / "report.html", html.HTMLParser(encoding="utf-8"))
    assert not page.xpath("//script | //b | //*[@src or @href]")
    assert markup in page.xpath("//td/text()")
    first, second = (result["tatoeba"]["swh"] for result in results)
    cells = [f"{scores['en_to_xx']:.1f} / {scores['xx_to_en']:.1f}" for scores in (first, second)]
    assert page.xpath("(//table)[1]//tr[td='swh']/td/text()") == ["swh", *cells, "54.4 / 60.8", "85.4 / 86.7"]
    assert [len(line.get("points").split()) for line in page.xpath("//polyline")] == [3] * 4
    assert "before training" in (tmp_path / "run" / "report.html").read_text()


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")


@pytest.fixture
def french(world, tmp_path):
    """A model whose provenance says that it learned Wolof beside French, from itself."""
    folder = shutil.copytree(world.teacher, tmp_path / "french")
    origin = {"student": "s", "teacher": str(world.teacher), "pivot": "fra", "languages": ["wol"], "data": "d"}
    (folder / "isogloss.json").write_text(json.dumps(origin))
    return folder


def test_a_sentence_may_have_several_translations(evaluate, tmp_path):
    texts = tiny.sentences(4)
    write_rows(tmp_path / "two.en-de.tsv", [(text, text + end) for text in texts for end in ("", " .")])
    scores = evaluate("pairs=two.en-de.tsv", "benchmarks=[]").results["pairs"]["deu"]
    assert (scores["accuracy"], scores["pairs"]) == (100, 8)


@pytest.mark.parametrize(("header", "name"), [(("wol", "fra"), "fra-wol"), (("wol", "spa"), "spa-wol")])
def test_a_set_without_english_is_labelled_and_the_teacher_gets_its_side(evaluate, french, tmp_path, header, name):
    made_up = [tiny.translate(text, "swh") for text in tiny.sentences(20)]  # the readers would know English
    rows = [(text, text.rsplit(" ", 1)[0]) for text in made_up]
    write_rows(tmp_path / "own.tsv", [header, *rows])
    result = evaluate(f"ckpt={french}", "pairs=own.tsv", "benchmarks=[]")
    scores, encoder = result.results["pairs"][name], isogloss.load(french, precision="float32")
    wolof, other = (encoder.encode(column) for column in zip(*rows, strict=True))
    expected = 100 * np.mean((wolof @ other.T).argmax(axis=1) == np.arange(20))
    assert scores["xx_to_teacher"] == scores["xx_to_en"] == pytest.approx(expected)
    assert f"{name[:3]} to wol" in result.out and "wol to teacher" in result.out
    page = (tmp_path / "report" / "report.html").read_text()
    assert " to Wolof / Wolof to " in page
    assert not any(word in page + result.out + result.err for word in ("English", "en to", "eng to"))


def test_flores_is_scored_or_said_to_be_lacking(evaluate, french, tmp_path):
    for tag in ("fra_Latn", "wol_Latn"):
        write_rows(tmp_path / "copy" / "devtest" / f"{tag}.devtest", [[text] for text in tiny.sentences(20)])
    result = evaluate(f"ckpt={french}", "benchmarks=[flores]", "flores.path=copy")
    assert result.results["flores"].keys() == {"fra-wol"} and "xsim" in result.out
    assert (result.results["flores"]["fra-wol"]["accuracy"], result.results["flores"]["fra-wol"]["xsim"]) == (100, 0)
    assert "flores" in evaluate(f"ckpt={french}", "flores.path=copy", "overwrite=true").results

    for more in ([], ["flores.path=none"], ["flores.path=copy"]):
        result = evaluate("benchmarks=[flores,tatoeba]", "languages=[swh]", "overwrite=true", *more)
        assert "flores: not run" in result.out and "flores" in result.results["not_run"]
        assert result.results["tatoeba"]["swh"]["pairs"] == 41
    assert evaluate("benchmarks=[flores]", "overwrite=true").results.keys() == {"format", "model", "not_run"}


def test_every_search_runs_on_the_named_device(evaluate, french, tmp_path, monkeypatch):
    asked, pick = [], exact.pick_device
    monkeypatch.setattr(exact, "pick_device", lambda name: asked.append(str(name)) or pick(name))
    for tag in ("eng_Latn", "swh_Latn"):
        write_rows(tmp_path / "copy" / f"{tag}.devtest", [[text] for text in tiny.sentences(9)])
    assert evaluate("device=cpu", "benchmarks=[tatoeba,flores]", "languages=[swh]", "flores.path=copy").code == 0
    assert set(asked) == {"cpu"}


def test_a_prompt_is_put_before_every_sentence(evaluate, tmp_path):
    rows = [(text, text.rsplit(" ", 2)[0]) for text in tiny.sentences(60)]
    write_rows(tmp_path / "plain.tsv", rows)
    write_rows(tmp_path / "typed.tsv", [[f"old tall goat: {text}" for text in row] for row in rows])
    plain, typed, prompted = (
        evaluate("benchmarks=[]", "overwrite=true", *keys).results["pairs"]
        for keys in (["pairs=plain.tsv"], ["pairs=typed.tsv"], ["pairs=plain.tsv", "prompt=old tall goat: "])
    )
    assert prompted == typed != plain


def test_the_report_holds_no_local_path(evaluate, world, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "format1"
    twin = shutil.copytree(world.teacher, tmp_path / "elsewhere" / "model")
    result = evaluate(f"ckpt=[{stored / 'transformer'},{stored / 'bilstm' / 'model'},{world.teacher},{twin}]")
    page = (tmp_path / "report" / "report.html").read_text()
    assert len(result.results["models"]) == 4
    assert "<th>transformer</th><th>bilstm/model</th><th>model (3)</th><th>model (4)</th>" in page
    assert not any(str(folder) in page for folder in (stored, tmp_path, world.teacher, "isogloss-stored"))


@pytest.mark.parametrize(
    ("argument", "words"), [("benchmarks=[sts17]", ["sts17", "ISOGLOSS_DATA"]), ("ckpt=some/model", ["some/model"])]
)
def test_a_broken_transfer_is_one_line(evaluate, hub, monkeypatch, caplog, argument, words):
    def breaks(*_, **__):
        logging.getLogger("huggingface_hub.file_download").warning("Trying to resume download...")
        raise RuntimeError("peer closed connection\nwithout sending the whole body")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", breaks)
    monkeypatch.delenv("ISOGLOSS_DATA")
    runs.assert_refused(evaluate(argument), *words)
    assert "resume" not in caplog.text


def test_the_example_benchmark_runs_from_the_command_line(evaluate, tmp_path):
    first, second, third, fourth = tiny.sentences(4)
    rows = [(first, first, second), (second, second, third), (third, third, first), (fourth, first, fourth)]
    write_rows(tmp_path / "triples.tsv", rows)
    result = evaluate("negation._target_=examples.benchmark.Negation", "negation.path=triples.tsv")
    assert result.results["negation"] == {"accuracy": 75} and "tatoeba" in result.results
    assert "75.00" in result.out and "negation/accuracy" in (tmp_path / "report" / "report.html").read_text()


def test_the_library_call_returns_the_scores_and_prints_nothing(world, tmp_path, monkeypatch, capsys):
    from examples.benchmark import Negation

    monkeypatch.setenv("ISOGLOSS_DATA", str(world.data))
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "triples.tsv", [("red cat", "red cat", "blue dog")])
    own = Negation(path="triples.tsv")
    result = isogloss.evaluate(ckpt=world.teacher, benchmarks=["tatoeba", "own"], languages="all", own=own)
    stored = json.loads(result.results.read_text())
    assert result.scores == {"tatoeba": stored["tatoeba"], "own": {"accuracy": 100}}
    assert result.scores["tatoeba"].keys() == {"kat", "swh", "mean"}
    assert result.report.is_file() and capsys.readouterr().out == ""
