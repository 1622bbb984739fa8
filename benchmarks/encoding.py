"""Encoding speed beside `SentenceTransformer.encode`: in float32, tuned, and through its other back ends.

    ISOGLOSS_DATA=<folder> python benchmarks/encoding.py     real models; Tatoeba's and the UN's sentences
    python benchmarks/encoding.py --random                   random ones of the same shape, with no download

Tuned, it runs in bfloat16 where the hardware has it, with its quickest attention kernel and batch size.
--backends names the Python of an environment with sentence-transformers[onnx,openvino]. Contenders take turns, so
that each round's ratio is from the same minute.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import shapes
import torch
from sentence_transformers import SentenceTransformer

import isogloss
from isogloss.corpora.text import read_lines
from isogloss.evaluation import tatoeba
from isogloss.files import data_dir
from isogloss.tables import table

LONE_CALLS = 20
COLUMNS = ("isogloss", "float32", "tuned", "OpenVINO", "ONNX int8")


def texts(count: int, *, at_random: bool) -> dict[str, list[str]]:
    if at_random:
        short, long = shapes.random_sentences(count, seed=0), shapes.random_sentences(count // 4, seed=1, median=32)
    else:
        sets = tatoeba.find(["tha", "hin", "fin", "ell"])[0].values()
        short = [text for pairs in sets for text in pairs.target[: count // 4]]
        long = list(read_lines(data_dir() / "un" / "UNv1.0.devset.fr"))[: count // 4]
    # isogloss encodes a repeated sentence once, which is not what is being measured.
    return {"short": list(dict.fromkeys(short)), "long": list(dict.fromkeys(long)), "one": short[:1]}


def seconds(encode, sentences: list[str]) -> float:
    calls = LONE_CALLS if len(sentences) == 1 else 1
    started = shapes.now()
    for _ in range(calls):
        encode(sentences)
    return (shapes.now() - started) / calls


def tuned_peers(name: str, dtype: torch.dtype) -> dict[str, Callable]:
    """With each attention kernel and batch size that might be the quickest."""
    peers = {}
    for attention in ("eager", "sdpa"):
        model = SentenceTransformer(name, model_kwargs={"dtype": dtype, "attn_implementation": attention})
        model.encode(["warming up"] * 32)
        for size in (256, 1024) if torch.cuda.is_available() else (16, 32, 64):
            peers[f"{attention}, batches of {size}"] = partial(model.encode, batch_size=size)
    return peers


def rows_for(name: str, inputs: dict[str, list[str]], options: argparse.Namespace) -> Iterator[list]:
    ours = isogloss.load(name)
    peers = tuned_peers(name, ours.dtype)
    encoders = {"isogloss": ours.encode, "float32": SentenceTransformer(name).encode}
    with ExitStack() as stack:
        if options.backends:
            command = [options.backends, Path(__file__).parent / "peers" / "backends.py", name, str(LONE_CALLS)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            other = stack.enter_context(subprocess.Popen(command, **pipes))
            other.stdout.readline()
        for kind in options.kinds:
            sentences = inputs[kind]
            tried = {label: seconds(encode, sentences) for label, encode in peers.items()}
            encoders["tuned"] = peers[best := min(tried, key=tried.get)]
            print(f"On {kind}, the tuned peer is quickest with {best}.", file=sys.stderr)
            for label, encode in encoders.items():
                encode(sentences[: 8 if label == "float32" else None])
            rounds = []
            for number in range(options.repeats):
                slow = {"float32": rounds[0]["float32"]} if number and ours.arithmetic != "float32" else {}
                rounds.append(slow | {k: seconds(f, sentences) for k, f in encoders.items() if k not in slow})
                if options.backends:
                    print(json.dumps(sentences), file=other.stdin, flush=True)
                    rounds[-1] |= json.loads(other.stdout.readline())
            rates = {label: len(sentences) / median(each[label] for each in rounds) for label in rounds[0]}
            floats = rounds[0].keys() - {"isogloss", "ONNX int8"}
            ratios = [min(each[label] for label in floats) / each["isogloss"] for each in rounds]
            work = shapes.operations(ours.network, sentences) / len(sentences) * rates["isogloss"]
            yield [kind, *(round(rates.get(label, 0)) or "" for label in COLUMNS), shapes.spread(ratios), work / 1e9]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", action="store_true", help="random models and sentences")
    parser.add_argument("--models", nargs="+", default=["minilm", "labse"], choices=shapes.NAMES)
    parser.add_argument("--sentences", type=int, default=600)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--backends", metavar="PYTHON")
    parser.add_argument("--beside", nargs="+", default=[], metavar="CKPT", help="more models, timed without a peer")
    parser.add_argument("--kinds", nargs="+", default=["short", "long", "one"], choices=["short", "long", "one"])
    options = parser.parse_args()
    inputs, rows = texts(options.sentences, at_random=options.random), []
    for label in options.models:
        with tempfile.TemporaryDirectory() as folder:
            name = shapes.random_model(label, Path(folder)) if options.random else shapes.NAMES[label]
            rows += [[label, *row] for row in rows_for(name, inputs, options)]
    for ckpt in options.beside:
        encode = isogloss.load(ckpt).encode
        for kind in options.kinds:
            sentences = inputs[kind]
            rate = len(sentences) / median([seconds(encode, sentences) for _ in range(1 + options.repeats)][1:])
            rows.append([Path(ckpt).name, kind, round(rate), *[""] * (len(COLUMNS) + 1)])
    print(f"Sentences a second on {shapes.hardware()}. {shapes.peak()}")
    print(table(["model", "sentences", *COLUMNS, "x the best float peer", "our GFLOP/s"], rows))


if __name__ == "__main__":
    main()
