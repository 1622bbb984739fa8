"""A head start before the first step: a language's tokens move to the embeddings of their translations in the pivot.

The student then reads the language word for word as the pivot. This learns from every pair in seconds, where gradient
steps would take an hour to see them all. It is near to trans-tokenisation (Remy et al. 2024).
"""

import logging
import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy import sparse

from isogloss.corpora.pairs import PairSet
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.network import Network
from isogloss.encoders.tokens import tokenize
from isogloss.encoders.vocabulary import Vocabulary, copied, set_table
from isogloss.files import cached_folder, digest, read_json, write_json
from isogloss.hardware import release_memory
from isogloss.lexical.model1 import bags, links
from isogloss.progress import progress
from isogloss.training.data.store import PairStore
from isogloss.training.initialization.forgetting import CONCENTRATION, ownership
from isogloss.training.initialization.pieces import new_tokens

logger = logging.getLogger(__name__)

_VERSION = 2
_PAIRS, _PAIRS_IN_ALL = 65_536, 262_144  # the most that are learned from, in a language and in all
_PIECES_IN_ALL = 60_000
_MEETINGS = 12_000_000  # of one token with another in a language's pairs, which bounds the memory that aligning takes
_LONGEST = 400  # characters; longer pairs say little about any one word
_PROBES, KNOWN = 128, 0.6  # a lexicon would do harm if the student matches this share of so many sentences
_CAPITALISED = 0.1  # of a word's uses
_KEPT_OLD, _KEPT_NEW = 0.5, 0.25  # of its own embedding, by a token that is fully moved


def with_lexicon(
    original: Encoder, store: PairStore, languages: Sequence[str], *, extend: bool, keep: bool
) -> tuple[Network, dict[str, float]]:
    """A copy of `original`'s network with a lexicon for `languages`, and the tokens that it has gained if `extend`.

    With `keep`, the tokens of the student's other languages move less.
    """
    assert original.network
    if not languages:
        return original.network, {}
    # Loaded weights are mapped from their file, all of which stays in memory while any one of them is in use.
    table = original.network.table.weight  # it is replaced below, so copying it would be a waste
    student = type(original.network)(deepcopy(original.model, {id(table): table}))

    def build(folder: Path) -> None:
        samples = [_short_pairs(store, code, min(_PAIRS, _PAIRS_IN_ALL // len(languages))) for code in languages]
        vocabulary = Vocabulary(student)
        tokens: dict[str, float] = {}
        for sample in samples if extend and vocabulary.can_grow else ():
            tokens = new_tokens(vocabulary, sample.target, most=_PIECES_IN_ALL // len(samples)) | tokens
        vocabulary.extend(tokens)
        moved = moved_rows(vocabulary, samples, new=len(tokens), keep=keep)
        save_file(moved, folder / "rows.safetensors")
        write_json(folder / "tokens.json", tokens)

    folder = cached_folder(
        "lexicons", digest(_VERSION, store.key, original.fingerprint, languages, extend, keep), build
    )
    added = read_json(folder / "tokens.json")
    if added and student.table.weight is table:  # the lexicon came from the cache
        Vocabulary(student).extend(added)
    release_memory()
    if moved := load_file(folder / "rows.safetensors", device=str(original.device)):
        rows = copied(table.detach()) if student.table.weight is table else student.table.weight.detach()
        set_table(student, rows.index_copy_(0, moved["rows"], moved["values"]))
        logger.info(f"Learned a lexicon for {', '.join(languages)}, with {len(added):,} new tokens.")
    return student, added


def _short_pairs(store: PairStore, language: str, count: int) -> PairSet:
    sample = store.pairs(store.spread(language, count))
    pairs = [pair for pair in zip(sample.source, sample.target, strict=True) if max(map(len, pair)) <= _LONGEST]
    return PairSet([pivot for pivot, _ in pairs], [other for _, other in pairs])


def matched_share(student: Encoder, store: PairStore, language: str) -> float:
    """Of a sample of the language's sentences, for which the student already finds the translation."""
    sample = _short_pairs(store, language, 16 * _PROBES)
    pairs = list(dict(zip(sample.source, sample.target, strict=True)).items())
    pairs = list(filter(_is_telling, pairs)) or pairs
    if not pairs:
        return 1.0  # there is nothing to learn a lexicon from either
    pairs = [pairs[row] for row in np.unique(np.linspace(0, len(pairs) - 1, _PROBES).astype(int))]
    pivot, other = (vectors - vectors.mean(0) for vectors in map(student.encode, zip(*pairs, strict=True)))
    return float(((other @ pivot.T).argmax(axis=1) == np.arange(len(pairs))).mean())


def _is_telling(pair: tuple[str, str]) -> bool:
    """Lone words are hard to match in any language, and a shared name or number makes a pair easy in any."""
    pivot, other = (set(re.findall(r"\w+", text.lower())) for text in pair)
    return 4 <= len(pivot) <= 20 and pivot.isdisjoint(other)


def _align(student: Network, sample: PairSet) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """`links`, and the count of each token in the other language and in the pivot."""
    size, special = len(student.table.weight), student.tokenizer.all_special_ids
    limit = student.model.max_seq_length
    ordinary = sparse.diags_array(np.isin(np.arange(size), special, invert=True).astype(np.float32))
    other, pivot = (
        bags(tokenize(student.tokenizer, [text.lower() for text in side], limit)[0], size) @ ordinary  # with no prompt
        for side in (sample.target, sample.source)
    )
    meetings = np.diff(other.indptr) * np.diff(pivot.indptr)
    order = np.argsort(meetings, kind="stable")
    rows = order[meetings[order].cumsum() <= _MEETINGS]
    return links(other[rows], pivot[rows]), other[rows].sum(axis=0), pivot[rows].sum(axis=0)


def moved_rows(vocabulary: Vocabulary, samples: Sequence[PairSet], *, new: int, keep: bool) -> dict[str, torch.Tensor]:
    """The `rows` of the student's table that change, and their `values`. The last `new` rows are new tokens."""
    student = vocabulary.network
    table = student.table.weight.detach().cpu().numpy()
    size = len(table)
    linked, counts, pivot, rate = sparse.csr_array((size, size), dtype=np.float32), *np.zeros((3, size))
    for sample in progress("aligning words", total=len(samples), unit="languages", iterable=samples):
        found, other, its_pivot = _align(student, sample)
        linked, counts, pivot = linked + found, counts + other, pivot + its_pivot
        rate = np.maximum(rate, other / max(1, other.sum()))
    rows = np.flatnonzero(linked.sum(axis=1) > 0)
    if not len(rows):
        return {}
    is_new = np.arange(size) >= size - new

    # A token moves as far as it has evidence, and belongs to these languages rather than to the pivot or to others.
    evidence, own = linked[rows].sum(axis=1), ownership(rate, concentration=CONCENTRATION if keep else 1, new=new)
    reach = evidence / (evidence + 1) * counts[rows] / (counts + 3 * pivot)[rows] * own[rows]

    centre = table[pivot > 0].mean(axis=0)
    weights = linked[rows].astype(float).power(2)  # squares favour the likeliest translation
    meaning = (sparse.diags_array(1 / weights.sum(axis=1)) @ weights).astype(np.float32) @ table - centre
    # A mean of several embeddings is short, so its length is taken halfway back to the usual.
    usual = np.linalg.norm(table[pivot > 0] - centre, axis=1).mean()
    meaning *= np.sqrt(usual / (np.linalg.norm(meaning, axis=1, keepdims=True) + 1e-6))
    lost = 1 - np.where(is_new[rows], _KEPT_NEW, _KEPT_OLD)
    values = table[rows] + reach[:, None] * (meaning - lost[:, None] * (table[rows] - centre))

    # The text was put in lower case, so each capitalised token follows its small twin.
    places, twins = _twins(vocabulary, rows, counts)
    follow = np.where(is_new[twins], 1, reach[places])[:, None]
    if keep:  # a rare word's twin may be a common word elsewhere, as Tatar's "or" is Russian's "I"
        rate[twins] = _CAPITALISED * rate[rows[places]]
        follow *= ownership(rate, concentration=CONCENTRATION, new=new)[twins, None]
    values = np.concatenate([values, table[twins] + follow * (values[places] - table[twins])])
    return {"rows": torch.from_numpy(np.concatenate([rows, twins])), "values": torch.from_numpy(values).float()}


def _twins(vocabulary: Vocabulary, rows: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places in `rows` of tokens with an unused capitalised form, and the ids of those forms."""
    tokens = vocabulary.network.tokenizer.convert_ids_to_tokens(rows.tolist())
    twins = np.array([vocabulary.numbers.get(vocabulary.capitalised(token), -1) for token in tokens])
    twins, places = np.unique(twins, return_index=True)
    unused = (twins >= 0) & (counts[twins] == 0)
    return places[unused], twins[unused]
