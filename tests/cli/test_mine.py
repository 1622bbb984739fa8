import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isogloss
from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.files import claim_outputs
from tests.mining import toy
from tests.mining.toy import NumberEncoder, write_lines

pytest.importorskip("hydra")
from isogloss.cli import embed, mine

SWAHILI = [f"namba {number}" for number in range(1, 201)]
ENGLISH = [f"number {number}" for number in range(400, 150, -1)]
RIGHT = {(f"namba {number}", f"number {number}") for number in range(151, 201)}
FILES = ("source=news.sw", "target=news.en", "source_vectors=sw.npy", "target_vectors=en.npy", "out=pairs.tsv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prepare()


def prepare(swahili=SWAHILI, english=ENGLISH):
    for language, lines in (("sw", swahili), ("en", english)):
        toy.embed(
            NumberEncoder(), write_lines(Path(f"news.{language}"), lines), Path(f"{language}.npy"), overwrite=True
        )


def rows():
    return [line.split("\t") for line in Path("pairs.tsv").read_text().split("\n")[:-1]]


def mined():
    return {(source, target) for _, source, target in rows()}


def test_the_planted_pairs_come_out_and_are_training_data(run_command):
    result = run_command(mine.main, *FILES)
    assert mined() == RIGHT
    assert "quantiles" in result.out and "(estimated)" in result.out
    scores = [float(row[0]) for row in rows()]
    assert scores == sorted(scores, reverse=True)
    sidecar = json.loads(Path("pairs.tsv.json").read_text())
    assert (sidecar["languages"], sidecar["model"]) == (["swa", "eng"], "numbers")
    assert sidecar["settings"]["threshold"] < scores[-1]
    (corpus,) = find_corpora(Path("pairs.tsv"), ReadOptions()).towards("eng")
    assert {(translation, english) for english, translation in corpus} == RIGHT


def test_copies_repeats_and_blanks_do_not_come_out(run_command):
    prepare([*SWAHILI, "", "number 160", "Number 300!", *SWAHILI], ["", *ENGLISH])
    run_command(mine.main, *FILES)
    assert mined() == RIGHT and len(rows()) == len(RIGHT)
    run_command(mine.main, *FILES, "keep_copies=true", "overwrite=true")
    assert ("number 160", "number 160") in mined()


def test_bucc_ids_and_gold(run_command):
    prepare(
        *([f"{tag}-{line.split()[1]}\t{line}" for line in lines] for tag, lines in (("s", SWAHILI), ("e", ENGLISH)))
    )
    write_lines(Path("gold"), [f"s-{number}\te-{number}" for number in range(151, 201)])
    result = run_command(mine.main, *FILES, "gold=gold")
    assert mined() == RIGHT
    assert "precision" in result.out and "(tuned on gold)" in result.out
    run_command(mine.main, *FILES, "write_ids=true", "overwrite=true")
    assert ("s-151", "e-151") in mined()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_raw_vectors_without_text_give_line_numbers(run_command, dtype):
    for language in ("sw", "en"):
        np.load(f"{language}.npy").astype(dtype).tofile(f"{language}.bin")
    run_command(
        mine.main, "source_vectors=sw.bin", "target_vectors=en.bin", "dim=48", f"dtype={dtype}", "out=pairs.tsv"
    )
    assert {(SWAHILI[int(source) - 1], ENGLISH[int(target) - 1]) for source, target in mined()} == RIGHT


def test_a_threshold_that_nothing_passes_is_only_a_warning(run_command):
    result = run_command(mine.main, *FILES, "threshold=99")
    assert (result.code, rows()) == (0, [])
    assert "warning: no pair passed" in result.err


def foreign(change):
    Path("en.npy.json").unlink()
    np.save("en.npy", change(np.load("en.npy")))


def other_model():
    record = json.loads(Path("en.npy.json").read_text())
    Path("en.npy.json").write_text(json.dumps(record | {"fingerprint": "1"}))


@pytest.mark.parametrize(
    ("spoil", "keys", "message"),
    [
        (lambda: write_lines(Path("news.en"), ["new", *ENGLISH]), [], "250 rows but news.en has 251 lines"),
        (lambda: write_lines(Path("news.en"), ["new", *ENGLISH[1:]]), [], "other text"),
        (other_model, [], "same model"),
        (lambda: foreign(lambda v: v[:, :8]), [], "48 numbers and en.npy of 8"),
        (lambda: foreign(lambda v: np.where(np.arange(250)[:, None] == 6, np.nan, v)), [], "en.npy: row 7"),
        (lambda: Path("en.npy").write_bytes(Path("en.npy").read_bytes()[:999]), [], "not a whole .npy"),
        (lambda: Path("en.bin").write_bytes(bytes(100)), ["target_vectors=en.bin"], "dim="),
        (lambda: Path("en.bin").write_bytes(bytes(100)), ["target_vectors=en.bin", "dim=48"], "100 bytes"),
        (lambda: write_lines(Path("news.en"), ["", " "]), [], "only blank lines"),
        (lambda: write_lines(Path("news.en"), ["1\ta", "1\tb"]), [], "line 2: the id 1"),
        (lambda: write_lines(Path("gold"), ["namba 1\tnope"]), ["gold=gold"], 'line 1: the sentence "nope"'),
        (str, ["out=news.en"], "is an input"),
        (str, ["overwrite=false"], "already exists"),
        (str, ["overwrite='false'"], "already exists"),
        (str, ["threshold=high"], "threshold=high"),
        (str, ["out=pairs.docx"], "does not write"),
        (str, ["out=pairs.tmx", "write_ids=true"], "not ids"),
        (str, ["source_vectors=sw.npy", "dim=0"], "dim=0"),
        (str, ["languages=[swh]"], "two codes"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output(run_command, spoil, keys, message):
    Path("pairs.tsv").write_text("before")
    spoil()
    result = run_command(mine.main, *FILES, "overwrite=true", *keys)
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert Path("pairs.tsv").read_text() == "before"


@pytest.mark.slow
def test_embedding_first_equals_mining_text(run_command, tiny_model):
    for language in ("sw", "en"):
        arguments = f"ckpt={tiny_model}", f"text=news.{language}", f"out={language}.npy"
        assert "already exists" in run_command(embed.main, *arguments).err
        assert run_command(embed.main, *arguments, "overwrite=true").code == 0
    run_command(mine.main, *FILES, "threshold=null")
    from_vectors = rows()
    run_command(mine.main, f"ckpt={tiny_model}", *FILES[:2], "out=pairs.tsv", "threshold=null", "overwrite=true")
    assert rows() == from_vectors != []


KEYS = dict(key.split("=") for key in FILES)


def test_the_library_call_returns_the_pairs_and_prints_nothing(capsys):
    result = isogloss.mine_files(**KEYS | {"out": Path("pairs.tsv")}, retrieval="fwd", languages=["swh", "zho_Hant"])
    rows_found = zip(result.pairs.source, result.pairs.target, strict=True)
    assert {(SWAHILI[source], ENGLISH[target]) for source, target in rows_found} == mined() == RIGHT
    assert (len(result.candidates), result.threshold_from) == (200, "estimated")
    assert open_pairs("pairs.tsv").languages == result.languages == ("swh", "zho_Hant")
    assert capsys.readouterr() == ("", "")


def test_embedding_is_a_library_call(tiny_model):
    result = isogloss.embed_file(
        ckpt=tiny_model, text="news.sw", out="new/sw.npy", dtype="float16", precision="float32"
    )
    assert (result.finished, (result.rows, result.width)) == (True, np.load(result.out).shape)
    expected = isogloss.load(tiny_model, precision="float32").encode(SWAHILI)
    np.testing.assert_allclose(np.load(result.out), expected, atol=1e-3)


def test_vectors_that_were_cached_without_a_prompt_are_not_used_with_one(tiny_model):
    keys = {"ckpt": tiny_model, "source": "news.sw", "target": "news.en", "threshold": None}
    plain, prompted = (isogloss.mine_files(**keys, out=f"{n}.tsv", prompt=p) for n, p in enumerate([None, "the dog "]))
    assert plain.pairs.score.tolist() != prompted.pairs.score.tolist()


@pytest.mark.parametrize("suffix", ["tsv", "tsv.gz", "csv", "xlsx", "jsonl", "parquet", "tmx"])
def test_every_format_reads_back_with_its_languages(suffix):
    prepare([f"={line}" for line in SWAHILI])
    out = isogloss.mine_files(**KEYS | {"out": f"pairs.{suffix}"}, languages=["wol", "fra"]).out
    if "tsv" not in suffix:
        Path(f"{out}.json").unlink()
    pairs = open_pairs(out)
    assert pairs.languages == ("wol", "fra")
    assert {(pair.source, pair.target) for pair in pairs} == {(f"={source}", target) for source, target in RIGHT}


def test_named_fields_say_where_each_sentence_is_from():
    prepare(["", *SWAHILI])
    isogloss.mine_files(**KEYS | {"out": "pairs.jsonl"})
    records = [json.loads(line) for line in Path("pairs.jsonl").read_text().splitlines()]
    places = ["source_document", "target_document", "source_line", "target_line"]
    assert list(records[0])[:7] == ["score", "source", "target", *places]
    assert len(records) == len(RIGHT) and records[0]["score"] > records[-1]["score"] > 1
    for record in records:
        for side in ("source", "target"):
            assert Path(record[f"{side}_document"]).read_text().split("\n")[record[f"{side}_line"] - 1] == record[side]


def test_a_second_command_with_the_same_out_is_refused(run_command):
    with claim_outputs({"out": Path("pairs.tsv")}):
        result = run_command(mine.main, *FILES, "overwrite=true")
    assert (result.code, Path("pairs.tsv").exists()) == (1, False)
    assert "another command is writing pairs.tsv" in result.err


@pytest.mark.slow
def test_the_file_is_written_though_nobody_reads_what_is_printed():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-c", "from isogloss.cli.mine import main; main()", *FILES]
    result = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (result.returncode, result.stderr, mined()) == (0, b"", RIGHT)
