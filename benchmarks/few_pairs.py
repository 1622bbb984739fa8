"""What the default command makes of a few thousand pairs: accuracy on FLORES, and mining beside the run's own estimate.

    ISOGLOSS_DATA=<folder> python benchmarks/few_pairs.py --results results.json --plot docs/few-pairs.svg

Each run is `isogloss-train data.path=<the first n pairs> minutes=5`, with an empty cache. Runs that are already in
--results are not made again. Tune with --split dev only.
"""

import argparse
import gzip
import json
import math
import sys
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from commands import ours, seconds
from jinja2 import Template

import isogloss
from isogloss.corpora.languages import language_name
from isogloss.encoders.ngram_residual import without_accents
from isogloss.files import data_dir
from isogloss.tables import table
from isogloss.training.teachers.published import LABSE

PAIRS = ["eng-lug", "fra-wol", "fra-ewe", "fra-bam"]
PAIRED = 0.1  # of FLORES's sentences, which is 200 of dev and devtest together. The others go to one side or the other.


def accuracy(sources: np.ndarray, targets: np.ndarray) -> float:
    cosines = sources @ targets.T
    return 100 * mean(float((cosines.argmax(axis) == np.arange(len(cosines))).mean()) for axis in (0, 1))


def mining_f1(sources: np.ndarray, targets: np.ndarray) -> float:
    """The mean of five draws, with the automatic threshold."""
    paired, scores = int(round(PAIRED * len(sources), -1)), []
    for seed in range(5):
        rows = np.random.default_rng(seed).permutation(len(sources))
        sides = (side[[*rows[:paired], *rows[paired + n :: 2]]] for n, side in enumerate((sources, targets)))
        mined = isogloss.mine(*sides, threshold="auto")
        right = int(((mined.source == mined.target) & (mined.source < paired)).sum())
        scores.append(200 * right / (len(mined) + paired))
    return mean(scores)


def scores(ckpt: str | Path, pair: str, split: str, *, thorough: bool) -> dict:
    def flores(language: str, part: str) -> list[str]:
        return (data_dir() / "flores" / part / f"{language}_Latn.{part}").read_text(encoding="utf-8").splitlines()

    encoder, languages = isogloss.load(ckpt), pair.split("-")
    dev = [encoder.encode(flores(code, "dev")) for code in languages] if thorough or split == "dev" else []
    found = {"dev": accuracy(*dev), "dev_f1": mining_f1(*dev)} if dev else {}
    if split == "devtest":
        sources, targets = (encoder.encode(flores(code, split)) for code in languages)
        found["devtest"] = accuracy(sources, targets)
        if thorough:
            found["f1"] = mining_f1(np.vstack([dev[0], sources]), np.vstack([dev[1], targets]))
            found["unaccented"] = accuracy(sources, encoder.encode(map(without_accents, flores(languages[1], split))))
    return found


def run(pair: str, size: int | None, split: str) -> dict:
    """A `size` of 0 is LaBSE as published, and None the whole file."""
    if size == 0:
        return {"pairs": 0} | scores(LABSE, pair, split, thorough=False)
    with TemporaryDirectory() as folder, gzip.open(data_dir() / "few_pairs" / f"mafand.{pair}.tsv.gz", "rb") as file:
        lines, out = list(islice(file, size)), Path(folder, "run")
        (path := Path(folder, f"mafand.{pair}.tsv")).write_bytes(b"".join(lines))
        taken = seconds(ours("train"), f"data.path={path}", "minutes=5", f"out={out}", WANDB_MODE="offline")
        summary = json.loads((out / "summary.json").read_text())
        return {"pairs": len(lines), "seconds": taken, "summary": summary} | scores(out, pair, split, thorough=not size)


def plot(results: dict, split: str) -> str:
    lines = {
        language_name(pair[4:]): sorted((each["pairs"], each[split]) for each in runs.values())
        for pair, runs in results.items()
    }
    return Template(Path(__file__).with_suffix(".svg.jinja").read_text()).render(
        lines=lines, split=split, log=math.log2
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", nargs="+", default=PAIRS, choices=PAIRS)
    parser.add_argument("--sizes", nargs="+", default=["0", "250", "500", "1000", "all"])
    parser.add_argument("--split", default="devtest", choices=["dev", "devtest"])
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    if not data_dir():
        sys.exit("set ISOGLOSS_DATA to a folder that holds few_pairs/ and flores/")
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    for size in options.sizes:
        for pair in options.pairs:
            if size not in results.setdefault(pair, {}):
                results[pair][size] = run(pair, None if size == "all" else int(size), options.split)
                options.results.write_text(json.dumps(results, indent=1))
    rows = [[size, *(results[pair][size][options.split] for pair in options.pairs)] for size in options.sizes]
    print(table(["pairs", *options.pairs, "mean"], [[*row, mean(row[1:])] for row in rows]))
    for pair in options.pairs if "all" in options.sizes and options.split == "devtest" else ():
        whole = results[pair]["all"]
        (outlook,) = whole["summary"]["outlook"].values()
        print(
            f"{pair}: {whole['seconds']:.0f} s, {whole['summary']['peak_memory_gb']:.1f} GB, {whole['unaccented']:.1f} "
            f"without accents, mining F1 {whole['f1']:.1f} against an estimate of {outlook['low']} to {outlook['high']}"
        )
    if options.plot:
        options.plot.write_text(plot(results, options.split), encoding="utf-8")


if __name__ == "__main__":
    main()
