"""Reading back what a run wrote."""

import csv
import json
import struct
from collections import Counter

import numpy as np
import torch

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.hashing import wording_hashes
from isogloss.training.data.cleaning import Cleaning
from isogloss.training.data.store import open_store


def store_of(path, held_out=0, tests=(), pivot="eng"):
    how = Cleaning(held_out, by_article=False, drop_misaligned=False)
    return open_store(find_corpora(path).towards(pivot), test_keys=np.unique(wording_hashes(tests)), how=how)


def store_as_labelled(pairs, pivot, language):
    """Past the readers, which would correct labels that the text belies."""

    class Labelled(list):
        name, split, mined, skipped, fingerprint = "a", "train", False, Counter(), repr(pairs)

    corpus = Labelled(pairs)
    corpus.pivot, corpus.language = pivot, language
    return open_store([corpus], test_keys=np.zeros(0, np.uint64), how=Cleaning(0, False, False))


def metrics(run):
    with (run / "metrics.csv").open() as file:
        return [{name: float(value) for name, value in row.items() if value} for row in csv.DictReader(file)]


def evaluations(run):
    return [row for row in metrics(run) if "tatoeba/mean" in row]


def summary(run):
    return json.loads((run / "summary.json").read_text())


def checkpoint(run, name="last"):
    return torch.load(run / "checkpoints" / f"{name}.ckpt", weights_only=True, map_location="cpu")


def assert_same_weights(first, second, tolerance=0):
    torch.testing.assert_close(
        checkpoint(first)["state_dict"], checkpoint(second)["state_dict"], atol=tolerance, rtol=0
    )


def assert_refused(result, *words):
    assert result.code == 1
    (line,) = [line for line in result.err.splitlines() if not line.startswith("warning: ")]
    assert line.startswith("error: ")
    assert all(str(word) in line for word in words), line


def wandb_records(path):
    """The records in an offline run's .wandb file: a LevelDB log of protocol buffers, in blocks of 32 KiB."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, place, pending = path.read_bytes(), 7, b""
    while place + 7 <= len(data):
        if -place % 32768 < 7:
            place += -place % 32768
        _, size, kind = struct.unpack_from("<IHB", data, place)
        pending += data[place + 7 : place + 7 + size]
        place += 7 + size
        if kind in (1, 4):  # a whole record, or the last piece of one
            yield Record.FromString(pending)
            pending = b""


def wandb_history(path):
    rows = [record.history.item for record in wandb_records(path)]
    return [{item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in row} for row in rows if row]
