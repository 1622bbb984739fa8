"""Time the filter's rules through the whole command, at two sizes, and beside OpusFilter with the same rules.

    ISOGLOSS_DATA=... python benchmarks/filter_speed.py [--opusfilter /its/own/env/bin/opusfilter]

The input is the real pairs of one language, repeated with a number added to both sides so that they stay distinct.
OpusFilter needs pycld2 in its environment.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from shapes import spread

from isogloss.corpora.languages import spellings
from isogloss.corpora.text import read_lines
from isogloss.files import data_dir
from isogloss.tables import table


def write_corpus(folder: Path, parallel: Path, count: int) -> None:
    pairs = [line.split("\t") for file in sorted(parallel.glob("*.tsv.gz")) for line in read_lines(file)]
    rows = ([f"{side} {lap}" for side in pair] for lap in range(count) for pair in pairs)
    with (
        (folder / "pairs.tsv").open("w", encoding="utf-8") as both,
        (folder / "source").open("w", encoding="utf-8") as sources,
        (folder / "target").open("w", encoding="utf-8") as targets,
    ):
        for source, target in islice(rows, count):
            both.write(f"{source}\t{target}\n")
            sources.write(f"{source}\n")
            targets.write(f"{target}\n")


def write_peer_config(folder: Path, language: str, jobs: int) -> Path:
    """OpusFilter's nearest equals of the default rules, with the same identifier and its quickest overlap filter."""
    filters = [
        {"LengthFilter": {"min_length": 1, "max_length": 250, "unit": "word"}},
        {"SimilarityFilter": {"threshold": 0.9, "unit": "word", "lowercase": True}},
        {"LengthRatioFilter": {"threshold": 2.5, "unit": "char"}},
        {"Cld2Filter": {"languages": ["en", spellings(language)[0]], "options": {"isPlainText": True}}},
    ]
    distinct, kept = ["source.distinct", "target.distinct"], ["source.kept", "target.kept"]
    steps = [
        {"type": "remove_duplicates", "parameters": {"inputs": ["source", "target"], "outputs": distinct}},
        {"type": "filter", "parameters": {"inputs": distinct, "outputs": kept, "filters": filters, "n_jobs": jobs}},
    ]
    path = folder / f"peer-{jobs}.yaml"
    path.write_text(json.dumps({"common": {"output_directory": str(folder)}, "steps": steps}))
    return path


def timed(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak memory of the largest process in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--language", default="swh")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--opusfilter", help="the peer's command; it is timed at the largest size")
    args = parser.parse_args()
    data = data_dir() or sys.exit("set ISOGLOSS_DATA to a folder that holds parallel/")

    rows = []
    for size in args.sizes:
        with TemporaryDirectory() as name:
            folder = Path(name)
            write_corpus(folder, data / "parallel" / args.language, size)
            ours = [str(Path(sys.executable).with_name("isogloss-filter")), f"languages=[eng,{args.language}]"]
            commands = {"isogloss": [*ours, f"pairs={folder}/pairs.tsv", f"out={folder}/kept.tsv", "overwrite=true"]}
            if args.opusfilter and size == max(args.sizes):
                for jobs in (1, 2):
                    config = write_peer_config(folder, args.language, jobs)
                    commands[f"OpusFilter, n_jobs={jobs}"] = [args.opusfilter, "--overwrite", str(config)]
            runs = [[timed(command) for command in commands.values()] for _ in range(args.runs)]
            for tool, its_runs in zip(commands, zip(*runs, strict=True), strict=True):
                seconds, memory = zip(*its_runs, strict=True)
                rows.append((tool, size, spread(seconds), round(size / median(seconds)), round(max(memory))))
    print(table(["tool", "pairs", "seconds", "pairs/s", "peak MB"], rows))


if __name__ == "__main__":
    main()
