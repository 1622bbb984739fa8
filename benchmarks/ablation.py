"""What each ingredient of the default recipe adds: short runs that each leave one out, over several seeds.

    ISOGLOSS_DATA=<folder> python benchmarks/ablation.py

It prints the Tatoeba mean at the end of each run. That is for reporting, not for choosing settings.
"""

import argparse
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from shapes import spread

import isogloss
from isogloss.files import data_dir
from isogloss.tables import table

CHANGES = {
    "nothing": {},
    "the lexicon": {"lexicon": False},
    "new tokens": {"new_tokens": False},
    "the contrastive loss": {"loss": "mse"},
    "keeping other languages": {"keep_known": False},
}


def score(**keys: object) -> float:
    with TemporaryDirectory() as out:
        return isogloss.train(out=out, held_out=0, logger="csv", **keys).best["tatoeba/mean"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--student", default="minilm")
    parser.add_argument("--languages", default="kat,swh,tgl,tat")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    data = data_dir() or sys.exit("set ISOGLOSS_DATA to a folder that holds parallel/")
    common = {"student": options.student, "languages": options.languages.split(","), "trainer.max_steps": options.steps}
    with TemporaryDirectory() as folder:
        os.environ["ISOGLOSS_CACHE"] = folder
        others = shutil.copytree(data / "parallel", Path(folder, "pairs"), ignore=shutil.ignore_patterns("tatoeba.*"))
        rows = []
        for name, keys in (CHANGES | {"the pairs from Tatoeba": {"data": others}}).items():
            rows.append([name, spread([score(**common, **keys, seed=seed) for seed in range(options.seeds)])])
            print(*rows[-1], sep="  ", file=sys.stderr)
    print(table(["left out", "Tatoeba mean"], rows))


if __name__ == "__main__":
    main()
