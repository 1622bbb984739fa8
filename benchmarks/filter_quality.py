"""How well the filter tells good pairs from bad, and how much good text its rules lose.

    ISOGLOSS_DATA=... python benchmarks/filter_quality.py [--ckpt MODEL ...] [--presets default paper]

Every figure comes from `isogloss.filter_file`, which is given the two text columns and nothing else.
"""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.stats import mannwhitneyu

import isogloss
from isogloss.corpora.text import read_lines
from isogloss.files import data_dir
from isogloss.filtering.filter import FilterResult
from isogloss.tables import table

GOOD, WRONG = ("V", "F"), ("A", "L")
JUDGED = ("de", "fr")
TRAINING = ("kat", "swh", "tgl", "tat", "cmn", "deu", "fra", "rus")
UNSPACED = ("tha", "jpn", "khm")


def run_filter(pairs: Iterable[Iterable[str]], language: str, **keys: str) -> FilterResult:
    with TemporaryDirectory() as folder:
        path = Path(folder, "pairs.tsv")
        path.write_text("".join("\t".join(pair) + "\n" for pair in pairs), encoding="utf-8")
        return isogloss.filter_file(pairs=path, languages=["eng", language], out=Path(folder, "out.tsv"), **keys)


def percent_kept(result: FilterResult) -> float:
    return 100 * len(result.passed) / (len(result.scores) - result.dropped["duplicate"])


def auc(scores: np.ndarray, labels: list[str]) -> str:
    good, wrong = scores[np.isin(labels, GOOD)], scores[np.isin(labels, WRONG)]
    return f"{mannwhitneyu(good, wrong).statistic / (len(good) * len(wrong)):.3f}"


def paracrawl(data: Path, models: list[str], presets: list[str]) -> str:
    results: dict[str, list[str]] = {}
    for language in JUDGED:
        rows = [line.split("\t") for line in read_lines(data / f"paracrawl/v3.en-{language}.tsv")]
        pairs, labels = [row[:2] for row in rows], [row[3] for row in rows]
        results.setdefault("Bicleaner", []).append(auc(np.array([row[2] for row in rows], float), labels))
        results.setdefault("no model", []).append(auc(run_filter(pairs, language).scores, labels))
        for model in models:
            for preset in presets:
                scores = run_filter(pairs, language, ckpt=model, rules=preset).scores
                results.setdefault(f"{model}, rules={preset}", []).append(auc(scores, labels))
    return table(["ROC AUC", *JUDGED], [(name, *figures) for name, figures in results.items()])


def losses(data: Path) -> str:
    corpora = {
        language: [
            line.split("\t") for file in sorted(data.glob(f"parallel/{language}/*.gz")) for line in read_lines(file)
        ]
        for language in TRAINING
    }
    for language in UNSPACED:
        sides = (read_lines(data / f"tatoeba/tatoeba.{language}-eng.{side}") for side in ("eng", language))
        corpora[language] = [list(pair) for pair in zip(*sides, strict=True)]
    rows = []
    for language, pairs in corpora.items():
        kept = (percent_kept(run_filter(pairs, language, rules=preset)) for preset in ("default", "paper"))
        rows.append((language, len(pairs), *kept))
    return table(["% of distinct pairs kept", "pairs", "default", "paper"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ckpt", nargs="*", default=["sentence-transformers/LaBSE"])
    parser.add_argument("--presets", nargs="+", default=["default", "paper"])
    parser.add_argument("--only", choices=["paracrawl", "losses"])
    args = parser.parse_args()
    data = data_dir() or sys.exit("set ISOGLOSS_DATA to a folder that holds paracrawl/, parallel/ and tatoeba/")
    if args.only != "losses":
        print(paracrawl(data, args.ckpt, args.presets), end="\n\n", flush=True)
    if args.only != "paracrawl":
        print(losses(data))


if __name__ == "__main__":
    main()
