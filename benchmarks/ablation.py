"""What each ingredient of the default recipe adds: short runs that each leave one out, over several seeds.

    ISOGLOSS_DATA=<folder> python benchmarks/ablation.py

It prints the Tatoeba mean of the checkpoint that each run chose. That is for reporting, not for choosing settings.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import ours
from shapes import spread

from isogloss.files import data_dir
from isogloss.terminal import table

CHANGES = {
    "nothing": [],
    "the lexicon": ["lexicon=false"],
    "new tokens": ["new_tokens=false"],
    "the contrastive loss": ["loss=mse"],
    "keeping other languages": ["keep_known=false"],
}


def score(*keys: str) -> float:
    with TemporaryDirectory() as out:
        command = [ours("train"), *keys, "logger=csv", f"out={out}"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command} failed:\n{done.stderr}")
        return json.loads(Path(out, "summary.json").read_text())["best"]["tatoeba/mean"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--student", default="minilm")
    parser.add_argument("--languages", default="kat,swh,tgl,tat")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    data = data_dir() or sys.exit("set ISOGLOSS_DATA to a folder that holds parallel/")
    common = f"student={options.student}", f"languages=[{options.languages}]", f"trainer.max_steps={options.steps}"
    with TemporaryDirectory() as folder:
        others = shutil.copytree(data / "parallel", Path(folder, "pairs"), ignore=shutil.ignore_patterns("tatoeba.*"))
        rows = []
        for name, keys in (CHANGES | {"the pairs from Tatoeba": [f"data.path={others}"]}).items():
            rows.append([name, spread([score(*common, *keys, f"seed={seed}") for seed in range(options.seeds)])])
            print(*rows[-1], sep="  ", file=sys.stderr)
    print(table(["left out", "Tatoeba mean"], rows))


if __name__ == "__main__":
    main()
