"""Cutting a multilingual vocabulary down to the tokens that some text uses."""

import json
import re
from collections.abc import Iterable
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.encoders.layers import first_position
from isogloss.encoders.network import Network
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.encoders.vocabulary import Vocabulary, set_table
from isogloss.errors import UserError
from isogloss.files import read_json, write_json
from isogloss.progress import progress

_CHUNK = 16_384
_COMMON = 2e-6  # of all tokens. Rarer ones are most of the vocabulary, and begin few sentences.
_SPELLS = re.compile(r".?|<0x[0-9A-F]{2}>", re.DOTALL)  # a character, or a byte of one


def tokens_to_keep(vocabulary: Vocabulary, sentences: Iterable[str]) -> np.ndarray:
    """The ids that `sentences` use, common ones' capitalised forms, the special ones, and every character."""
    if vocabulary.kind not in ("Unigram", "WordPiece", "BPE"):
        raise UserError(f"a {vocabulary.kind} tokenizer can't be trimmed; leave vocabulary= out")
    network, numbers = vocabulary.network, vocabulary.numbers
    keep = np.zeros(len(network.table.weight), bool)
    letters = [number for token, number in numbers.items() if _SPELLS.fullmatch(token.removeprefix(vocabulary.joiner))]
    keep[letters] = True
    keep[[token["id"] for token in vocabulary.stored["added_tokens"]]] = True
    # Some models count positions from the padding id, so ids up to it stay as they are.
    first = first_position(network.transformer) if isinstance(network, TransformerNetwork) else 0
    keep[: max(first, network.pad_id, network.table.padding_idx or 0) + 1] = True
    counts = np.zeros(len(keep), int)
    with progress("reading the vocabulary", total=None, unit="lines") as bar:
        for chunk in batched(sentences, _CHUNK):
            counts += np.bincount(network.tokenize(chunk)[0].ids, minlength=len(keep))
            bar.update(len(chunk))
    keep |= counts > 0
    common = counts >= _COMMON * counts.sum()
    capitals = [vocabulary.capitalised(token) for token, number in numbers.items() if common[number]]
    keep[[numbers[token] for token in capitals if token in numbers]] = True  # any word may begin a sentence
    # BPE builds each token from smaller ones.
    merges = np.array([_merge_ids(vocabulary, pair) for pair in vocabulary.stored["model"].get("merges", ())], int)
    while len(merges) and not keep[parts := merges[keep[merges[:, 2]], :2]].all():
        keep[parts] = True
    return np.flatnonzero(keep)


def _merge_ids(vocabulary: Vocabulary, merge: list[str]) -> list[int]:
    left, right = merge
    return [vocabulary.numbers[token] for token in (left, right, left + right.removeprefix(vocabulary.joiner))]


def trim_table(network: Network, kept: np.ndarray) -> None:
    set_table(network, network.table.weight.detach()[kept.tolist()])
    if not isinstance(network, TransformerNetwork):
        return
    config = network.transformer.config
    for name, number in config.to_dict().items():
        if name.endswith("_token_id") and isinstance(number, int):
            setattr(config, name, int(np.searchsorted(kept, number)) if number in kept else None)


def trim_tokenizer(vocabulary: Vocabulary, kept: np.ndarray, folder: Path) -> None:
    """Rewrite the tokenizer that was saved in `folder`, so that old id `kept[i]` becomes i and no other remains."""
    stored, renumbered = vocabulary.stored, {old: new for new, old in enumerate(kept.tolist())}
    model = stored["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [(token, round(score, 6)) for token, score in map(model["vocab"].__getitem__, renumbered)]
        model["unk_id"] = renumbered.get(model["unk_id"])
    else:
        model["vocab"] = {token: renumbered[old] for token, old in model["vocab"].items() if old in renumbered}
    if model["type"] == "BPE":
        model["merges"] = [pair for pair in model["merges"] if set(_merge_ids(vocabulary, pair)) <= renumbered.keys()]
    for token in stored["added_tokens"]:
        token["id"] = renumbered[token["id"]]
    _renumber_processor(stored["post_processor"] or {}, renumbered)
    text = json.dumps(stored, ensure_ascii=False, separators=(",", ":"))
    (folder / "tokenizer.json").write_text(text, encoding="utf-8")

    settings = read_json(folder / "tokenizer_config.json")
    settings.pop("added_tokens_decoder", None)  # by the old ids, and tokenizer.json has them all
    write_json(folder / "tokenizer_config.json", settings)
    for name in vocabulary.network.tokenizer.vocab_files_names.values():
        if name != "tokenizer.json":
            (folder / name).unlink(missing_ok=True)


def _renumber_processor(processor: dict[str, Any], renumbered: dict[int, int]) -> None:
    for special in processor.get("special_tokens", {}).values():
        special["ids"] = [renumbered[old] for old in special["ids"]]
    for name in processor.keys() & {"cls", "sep"}:
        processor[name][1] = renumbered[processor[name][1]]
    for inner in processor.get("processors", ()):
        _renumber_processor(inner, renumbered)
