"""Whole commands, from start to exit with an empty cache, beside scripts that do the same with the tuned peers.

ISOGLOSS_DATA=<folder> python benchmarks/commands.py
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import shapes

from isogloss.evaluation.tatoeba import available_languages
from isogloss.files import data_dir
from isogloss.tables import table

TEXTS = {"mine": ("un/UNv1.0.devset", "fr", "en"), "mine-small": ("tatoeba/tatoeba.tha-eng", "tha", "eng")}
JOBS = ["quick", "tatoeba", *TEXTS]
QUICK = {
    "train": ["data.path=nowhere"],
    "evaluate": ["ckpt=./nowhere"],
    "embed": ["ckpt=./nowhere", "text=nowhere", "out=out.npy"],
    "mine": ["ckpt=./nowhere", "source=nowhere", "target=nowhere", "out=out"],
    "filter": ["pairs=nowhere", "out=out"],
    "export": ["ckpt=./nowhere", "out=out"],
}


def seconds(*command: object, status: int = 0, **variables: str) -> float:
    with TemporaryDirectory() as folder:
        environment = os.environ | {"ISOGLOSS_CACHE": folder, "ISOGLOSS_DATA": str(data_dir().resolve())} | variables
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode != status:
            sys.exit(f"{command} failed:\n{done.stderr}")
        return time.perf_counter() - started


def ours(name: str) -> Path:
    return Path(sys.executable).with_name(f"isogloss-{name}")


def trained(*keys: str, **variables: str) -> tuple[float, float]:
    """A training run's seconds, and the Tatoeba mean of the checkpoint that it chose."""
    with TemporaryDirectory() as out:
        taken = seconds(ours("train"), *keys, f"out={out}", WANDB_MODE="offline", **variables)
        return taken, json.loads(Path(out, "summary.json").read_text())["best"]["tatoeba/mean"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", nargs="+", default=JOBS, choices=JOBS)
    parser.add_argument("--every", type=int, default=1, help="take every nth of Tatoeba's languages")
    parser.add_argument("--report", type=Path, help="a folder in which to keep our Tatoeba scores")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    data, model = (data_dir() or sys.exit("set ISOGLOSS_DATA")).resolve(), shapes.NAMES["minilm"]
    codes = available_languages()[:: options.every]
    evaluate = [ours("evaluate"), f"ckpt={model}", "benchmarks=[tatoeba]", f"languages=[{','.join(codes)}]"]
    evaluate += [f"out={options.report.resolve()}", "overwrite=true"] if options.report else []
    jobs = {"tatoeba": (evaluate, ["tatoeba", data / "tatoeba", *codes])}
    for job, (stem, *ends) in TEXTS.items():
        source, target = (data / f"{stem}.{end}" for end in ends)
        mine = [ours("mine"), f"ckpt={model}", f"source={source}", f"target={target}", "out=out"]
        jobs[job] = mine, ["mine", source, target, "out"]

    peer, rows = [sys.executable, Path(__file__).resolve().parent / "peers" / "commands.py", model], []
    for name, bad_path in QUICK.items() if "quick" in options.jobs else ():
        for label, arguments in {"--help": ["--help"], "a bad key": ["nothing=1"], "a bad path": bad_path}.items():
            times = [seconds(ours(name), *arguments, status=int(label != "--help")) for _ in range(options.runs)]
            rows.append([f"{name}, {label}", shapes.spread(times, 2), "", ""])
    for job, (command, arguments) in jobs.items():
        if job in options.jobs:
            runs = [(seconds(*command), seconds(*peer, *arguments, **shapes.ALLOCATOR)) for _ in range(options.runs)]
            rows.append([job, *map(shapes.spread, zip(*runs, strict=True)), shapes.spread([b / a for a, b in runs], 2)])
    print(table(["command", "seconds", "the peers' seconds", "times as fast"], rows))


if __name__ == "__main__":
    main()
