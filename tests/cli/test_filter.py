import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isogloss
from isogloss.cli.filter import main
from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.files import claim_outputs
from isogloss.filtering.rules import Length
from isogloss.filtering.screening import BATCH
from isogloss.filtering.workers import WARM_UP

GOOD = [
    ("The children are playing football in the field.", "Watoto wanacheza mpira wa miguu uwanjani."),
    ("We will travel to the city tomorrow morning.", "Tutasafiri kwenda mjini kesho asubuhi."),
    ('"Come here," said the teacher.', '"Njoo hapa," alisema mwalimu.'),
    ("The farmer sold\u2028his cows.", "Mkulima aliuza ng'ombe wake."),
    ("The farmer sold\u2028his cows.", "Mkulima aliwauza ng'ombe."),
    ("The room costs 40 dollars.", "Chumba kinagharimu dola 75."),
]
BAD = {
    "duplicate": GOOD[0],
    "length": ("Read more", "..."),
    "overlap": ("All rights reserved.", "All Rights Reserved"),
    "imbalance": ("The committee met on Monday to discuss the budget for the coming year.", "Kamati"),
    "language": ("The weather is very nice today.", "Das Wetter ist heute wirklich sehr schön."),
}
PAIRS = [*GOOD, *BAD.values()]
KEYS = ("pairs=crawl.tsv", "languages=[eng,swh]", "out=clean.tsv", "scores=scores.tsv")


def rows_of(name):
    return [tuple(line.split("\t")) for line in Path(name).read_bytes().decode().split("\n")[:-1]]


def write(name, rows, *, start="", end="\n"):
    Path(name).write_bytes((start + "".join("\t".join(row) + end for row in rows)).encode())


def scores():
    return np.array([float(score) for score, _ in rows_of("scores.tsv")])


@pytest.fixture(autouse=True)
def crawl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("crawl.tsv", PAIRS)


def test_rules_alone_give_a_verdict_for_each_pair_in_order(run_command):
    result = run_command(main, *KEYS)
    assert result.code == 0
    assert [rule for _, rule in rows_of("scores.tsv")] == [""] * len(GOOD) + list(BAD)
    assert scores()[len(GOOD) :].max() < scores()[: len(GOOD)].min()
    assert rows_of("clean.tsv") == [PAIRS[row] for row in np.argsort(-scores(), kind="stable")[: len(GOOD)]]
    assert rows_of("clean.tsv")[-1] == GOOD[-1]
    assert all([rule, "1"] in [line.split()[:2] for line in result.out.splitlines()] for rule in BAD)
    assert {path.name for path in Path().iterdir() if path.is_file()} == {
        "crawl.tsv",
        "clean.tsv",
        "clean.tsv.json",
        "scores.tsv",
    }


@pytest.mark.slow
def test_the_ranking_is_the_ratio_margin_over_distinct_sentences(run_command, tiny_model):
    keys = (*KEYS, f"ckpt={tiny_model}", "precision=float32", "k=3", "overwrite=true")
    encode = isogloss.load(tiny_model, precision="float32").encode
    sources, targets = zip(*GOOD, strict=True)
    cosines = (encode(sources) * encode(targets)).sum(axis=1)
    means = [
        np.sort(encode(own) @ encode(sorted(set(other))).T)[:, -3:].mean(axis=1)
        for own, other in ((sources, targets), (targets, sources))
    ]
    margins = 2 * cosines / sum(means)

    run_command(main, *KEYS)
    agreement = scores()[: len(GOOD)]
    assert run_command(main, *keys).code == 0
    assert scores()[: len(GOOD)] == pytest.approx(margins * cosines * agreement, abs=2e-3)
    write("crawl.tsv", GOOD)
    assert run_command(main, *keys, "rules=paper", "check_language=false", "max_imbalance=false").code == 0
    assert scores()[: len(GOOD)] == pytest.approx(margins, abs=2e-3)


def test_one_pair_can_be_scored(run_command, tiny_model):
    write("crawl.tsv", GOOD[:1])
    assert run_command(main, *KEYS, f"ckpt={tiny_model}", "rules=paper").code == 0
    assert scores() == pytest.approx([1], abs=2e-3)


def test_pairs_that_are_not_selected_have_no_rule(run_command):
    run_command(main, *KEYS, "top=2")
    assert len(rows_of("clean.tsv")) == 2
    assert [rule for _, rule in rows_of("scores.tsv")].count("") == len(GOOD)


def test_a_budget_counts_source_words(run_command):
    run_command(main, *KEYS)
    best = rows_of("clean.tsv")
    budget = sum(len(source.split()) for source, _ in best[:3])
    for words, kept in ((budget, 3), (budget - 1, 2)):
        run_command(main, *KEYS, f"words={words}", "overwrite=true")
        assert rows_of("clean.tsv") == best[:kept]


def test_a_threshold_that_nothing_passes_gives_an_empty_file(run_command):
    result = run_command(main, *KEYS, "threshold=9")
    assert (result.code, rows_of("clean.tsv")) == (0, [])
    assert "warning: no pair was kept" in result.err


def test_swapped_languages_are_pointed_out(run_command, tiny_model):
    write("crawl.tsv", GOOD[:2])
    keys = "pairs=crawl.tsv", "languages=[swh,eng]", "out=clean.tsv"
    assert "is read as English and Swahili" in run_command(main, *keys).err
    assert sorted(rows_of("clean.tsv")) == GOOD[:2]
    result = run_command(main, *keys, "columns=[1,2]", "overwrite=true", f"ckpt={tiny_model}")
    assert (result.code, rows_of("clean.tsv")) == (0, [])
    assert "given as swh were taken for another language, most often English" in result.err


def test_a_header_extra_columns_crlf_and_a_bom_change_no_score(run_command):
    run_command(main, *KEYS)
    plain, kept = rows_of("scores.tsv"), rows_of("clean.tsv")
    rows = [(str(number), target, source) for number, (source, target) in enumerate([("Untranslated", ""), *PAIRS])]
    write("crawl.tsv", [("id", "sw", "en"), *rows], start="\ufeff", end="\r\n")
    assert "1 untranslated" in run_command(main, *KEYS, "overwrite=true").out
    assert rows_of("scores.tsv") == plain
    assert rows_of("clean.tsv") == [("id", "sw", "en"), *(rows[PAIRS.index(pair) + 1] for pair in kept)]
    assert list(find_corpora(Path("clean.tsv"), ReadOptions()).towards("eng")[0]) == kept


def test_mined_pairs_keep_their_score_and_stay_training_data(run_command):
    write("mined.tsv", [("1.25", target, source) for source, target in GOOD])
    sidecar = {"format": 1, "columns": ["score", "source", "target"], "languages": ["swh", "eng"]}
    Path("mined.tsv.json").write_text(json.dumps(sidecar))
    assert run_command(main, "pairs=mined.tsv", "out=clean.tsv.gz", "scores=scores.tsv").code == 0
    rows = [line.split("\t") for line in gzip.decompress(Path("clean.tsv.gz").read_bytes()).decode().split("\n")[:-1]]
    assert {row[0] for row in rows} == {"1.25"}
    assert [float(row[3]) for row in rows] == sorted(scores(), reverse=True)
    (corpus,) = find_corpora(Path("clean.tsv.gz"), ReadOptions()).towards("eng")
    assert (corpus.language, sorted(corpus)) == ("swh", sorted(GOOD))


def test_a_segment_with_a_line_break_stays_one_row(run_command):
    Path("crawl.csv").write_text('en,sw\n"Good\tmorning,\nfriend",Habari za asubuhi rafiki\n')
    run_command(main, "pairs=crawl.csv", "out=clean.tsv")
    assert rows_of("clean.tsv") == [("en", "sw"), ("Good morning, friend", "Habari za asubuhi rafiki")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("pairs=missing.tsv", "missing.tsv"),
        ("pairs=empty.tsv", "empty.tsv"),
        ("out=crawl.tsv", "is an input"),
        ("scores=crawl.tsv", "is an input"),
        ("scores=clean.tsv", "for out= too"),
        ("overwrite=false", "already exists"),
        ("top=-1", "top=-1"),
        ("rules=strict", "rules=strict"),
        ("ckpt=runs/none", "runs/none"),
        ("k=0", "k=0"),
        ("index=fast", "index=fast"),
        ("workers=0", "workers=0"),
        ("out=clean.docx", "does not write"),
        ("rules.mine._target_=nowhere.Rule", "rules.mine._target_=nowhere.Rule"),
        ("rules.mine._target_=collections.Counter", "is not a Rule"),
        ("rules.length.min_words=few", "min_words=few"),
        ("rules.length.least=3", "least"),
        ("min_words=300", "above max_words=250"),
        ("rules.mine.limit=3", "names no class"),
    ],
)
def test_bad_input_gets_one_line_and_harms_no_file(run_command, change, message):
    Path("empty.tsv").touch()
    Path("clean.tsv").write_text("earlier work\n")
    keys = {key.partition("=")[0]: key for key in (*KEYS, "overwrite=true", change)}
    result = run_command(main, *keys.values())
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert (rows_of("clean.tsv"), rows_of("crawl.tsv")) == ([("earlier work",)], PAIRS)


@pytest.mark.slow
def test_the_rules_need_no_torch():
    code = "import sys; from isogloss.cli.filter import main; main(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, *KEYS], check=True, capture_output=True)
    assert len(rows_of("clean.tsv")) == len(GOOD)


def test_the_library_call_returns_every_pairs_verdict_and_prints_nothing(capsys):
    own = {"rules.short": Length(min_words=5, max_words=None), "rules.overlap": None}
    result = isogloss.filter_file(pairs=Path("crawl.tsv"), languages=["eng", "swh"], out="clean.tsv", top=1, **own)
    assert result.dropped == {"duplicate": 1, "length": 1, "imbalance": 1, "language": 1, "short": 5}
    assert [PAIRS[number] for number in result.kept] == rows_of("clean.tsv")
    assert result.passed.tolist() == np.flatnonzero(result.scores >= 0).tolist() == [0, 1]
    assert json.loads(Path("clean.tsv.json").read_text())["settings"]["rules"]["short"]["min_words"] == 5
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet", "tmx"])
@pytest.mark.slow
def test_every_format_reads_back_unchanged_and_can_be_filtered_again(suffix):
    awkward = [("=2*3 font six", "- Waaw, dëgg la"), ("@tous, bonjour", "+ Na ngeen def"), ("'=a", '"b"')]
    Path("crawl.jsonl").write_text("".join(json.dumps({"fr": fr, "wo": wo}) + "\n" for fr, wo in awkward))
    for pairs, out in (("crawl.jsonl", f"once.{suffix}"), (f"once.{suffix}", f"twice.{suffix}")):
        isogloss.filter_file(pairs=pairs, out=out, rules="none")
        Path(f"{out}.json").unlink()
        found = open_pairs(out)
        assert (found.languages, {pair[:2] for pair in found}) == (("fra", "wol"), set(awkward))


def test_what_the_reader_left_out_of_a_folder_is_named(run_command):
    Path("crawl").mkdir()
    write("crawl/news.tsv", [("en", "sw"), *GOOD, ("Not translated yet", "")])
    write("crawl/other.tsv", [("fr", "wo"), ("Bonjour, mes amis.", "Na ngeen def, samay xarit.")])
    result = run_command(main, "pairs=crawl", *KEYS[1:])
    assert (result.code, len(rows_of("scores.tsv"))) == (0, len(GOOD))
    assert "1 untranslated" in result.out and "other.tsv" in result.out


def test_only_tsv_loses_the_tabs_and_line_ends_in_a_cell():
    Path("crawl.csv").write_text('en,sw\n"Good\tmorning,\nfriend",Habari za asubuhi rafiki\n')
    isogloss.filter_file(pairs="crawl.csv", out="clean.jsonl")
    assert json.loads(Path("clean.jsonl").read_text())["source"] == "Good\tmorning,\nfriend"


def test_a_second_command_with_the_same_out_is_refused(run_command):
    with claim_outputs({"out": Path("clean.tsv")}):
        result = run_command(main, *KEYS, "overwrite=true")
    assert (result.code, list(Path().iterdir())) == (1, [Path("crawl.tsv")])
    assert "another command is writing clean.tsv" in result.err


COMMAND = (sys.executable, "-P", "-c", "from isogloss.cli.filter import main; main()")
MANY = (WARM_UP + 2) * BATCH  # enough for workers to start


@pytest.mark.slow
def test_the_example_rule_runs_in_workers_from_the_command_line():
    shutil.copy(Path(__file__).parents[2] / "examples" / "filter_rule.py", ".")
    write("crawl.tsv", [(f"Room {n}", f"CHUMBA {n}" if n % 2 else f"Chumba {n}") for n in range(MANY)])
    rule = "rules.shouting._target_=filter_rule.Shouting", "rules.shouting.max_share=0.4"
    result = subprocess.run([*COMMAND, *KEYS, "rules=none", "workers=2", *rule], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert [rule for _, rule in rows_of("scores.tsv")] == ["", "shouting"] * (MANY // 2)
    assert ["shouting", f"{MANY // 2:,}", "50.00"] in [line.split() for line in result.stdout.splitlines()]


@pytest.mark.slow
def test_a_script_without_a_main_guard_can_filter_a_large_file():
    write("crawl.tsv", [(f"Room {n}", f"Chumba {n}") for n in range(MANY)])
    script = "import isogloss\nprint(len(isogloss.filter_file(pairs='crawl.tsv', out='o.tsv', rules='none').kept))"
    Path("script.py").write_text(script)
    assert subprocess.run([sys.executable, "script.py"], capture_output=True, text=True).stdout == f"{MANY}\n"


KILLER = """
import os, signal
from isogloss.filtering.rules import Duplicate

class Killer(Duplicate):
    def check_corpus(self, hashes):
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.slow
def test_the_next_run_clears_what_a_killed_one_left(run_command):
    Path("killer.py").write_text(KILLER)
    keys = (*KEYS[:2], "out=results/clean.tsv")
    assert subprocess.run([*COMMAND, *keys, "rules.killer._target_=killer.Killer"], capture_output=True).returncode < 0
    assert any(Path("results").iterdir()) and not Path("results/clean.tsv").exists()
    assert run_command(main, *keys).code == 0
    assert sorted(path.name for path in Path("results").iterdir()) == ["clean.tsv", "clean.tsv.json"]
