"""Pairs a second and peak memory of the readers that stream: python benchmarks/reading.py [pairs]"""

import csv
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from isogloss.corpora.reading import open_pairs
from isogloss.corpora.writing import write_rows
from isogloss.tables import table

NAMES = ("pairs.tsv", "pairs.tsv.gz", "pairs.en", "pairs.csv", "pairs.jsonl", "pairs.tmx")


def synthetic_pairs(count: int) -> Iterator[tuple[str, str]]:
    """Twelve made-up words a side, in Latin and Georgian letters."""
    rng = random.Random(0)
    alphabets = ("abcdefghijklmnopqrstuvwxyz", "აბგდევზთიკლმნოპჟრსტუფქღყშჩ")
    words = [["".join(rng.choices(letters, k=5)) for _ in range(2000)] for letters in alphabets]
    english, other = ([" ".join(rng.choices(side, k=12)) for _ in range(5000)] for side in words)
    return ((english[number % 5000], other[number % 4999]) for number in range(count))


def save(path: Path, count: int) -> None:
    pairs = synthetic_pairs(count)
    if ".tsv" in path.suffixes:
        write_rows(path, pairs, columns=["source", "target"], languages=["eng", "kat"], model=None, settings={})
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".en":
            file.writelines(f"{en}\n" for en, _ in pairs)
            with path.with_suffix(".ka").open("w", encoding="utf-8") as other:
                other.writelines(f"{ka}\n" for _, ka in synthetic_pairs(count))
        elif path.suffix == ".csv":
            csv.writer(file).writerows(pairs)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps({"en": en, "ka": ka}, ensure_ascii=False) + "\n" for en, ka in pairs)
        else:
            unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="ka"><seg>{}</seg></tuv></tu>\n'
            file.write("<tmx><body>\n")
            file.writelines(unit.format(*pair) for pair in pairs)
            file.write("</body></tmx>\n")


def measure(path: Path) -> tuple[str, float, int, int]:
    start = time.perf_counter()
    pairs = open_pairs(path)
    opened = time.perf_counter()
    rate = sum(1 for _ in pairs) / (time.perf_counter() - opened)
    return path.name, opened - start, round(rate), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def main() -> None:
    count, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 500_000, []
    for name in NAMES:
        # A new process for each format, so that the peak is its own.
        process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with tempfile.TemporaryDirectory() as folder, process:
            save(Path(folder, name), count)
            rows.append(process.submit(measure, Path(folder, name)).result())
    print(table(["file", "seconds to open", "pairs a second", "peak MB"], rows))


if __name__ == "__main__":
    main()
