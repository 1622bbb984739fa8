"""Make mining sets with known gold for languages that BUCC's samples lack, from Tatoeba's test sentences.

    ISOGLOSS_DATA=<folder> python benchmarks/mining_set.py sets/ deu fra
    python evaluate.py ckpt=runs/first benchmarks=[bucc] bucc.path=sets/

A third of a language's sentences have their translation on the English side, hidden among the English of other
languages' sets. One of those may by chance translate a sentence too, and then counts as wrong.
"""

import argparse
import random
from pathlib import Path

from isogloss.corpora.wording import wording
from isogloss.evaluation import tatoeba


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("languages", nargs="+")
    parser.add_argument("--unrelated", type=int, default=10_000, help="English sentences")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    everything = {wording(text): text for pairs in tatoeba.find(["all"])[0].values() for text in pairs.source}
    for code, pairs in tatoeba.find(options.languages)[0].items():
        own, hidden = set(map(wording, pairs.source)), len(pairs.target) // 3
        unrelated = [text for key, text in everything.items() if key not in own]
        english = pairs.source[:hidden] + random.Random(0).sample(unrelated, min(len(unrelated), options.unrelated))
        files = {
            code: (f"{code}-{row}\t{text}" for row, text in enumerate(pairs.target)),
            "eng": (f"eng-{row}\t{text}" for row, text in enumerate(english)),
            "gold": (f"{code}-{row}\teng-{row}" for row in range(hidden)),
        }
        for suffix, lines in files.items():
            (options.out / f"{code}-eng.tatoeba.{suffix}").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
