"""One pass over a corpus with the rules, which leaves a few numbers for each pair."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, compress
from unicodedata import normalize

import numpy as np
from xxhash import xxh3_64_intdigest

from isogloss.corpora.reading import PairFile
from isogloss.corpora.streams import COMPRESSIONS
from isogloss.corpora.writers.tsv import tsv_line
from isogloss.filtering.rules import DUPLICATE, PASSED, Rules, length_agreement
from isogloss.filtering.spool import Spool
from isogloss.filtering.workers import Batch, judged
from isogloss.progress import progress

BATCH = 1024


@dataclass(frozen=True)
class Screened:
    """`verdicts` has a value for every pair read, and the others for each pair that passed."""

    verdicts: np.ndarray
    hashes: np.ndarray
    """(2, passed): of the source and of the target."""
    words: np.ndarray
    agreement: np.ndarray
    spool_rows: np.ndarray
    found_instead: list[Counter[str]]


def composed(sentences: Iterable[str]) -> list[str]:
    """The text that is judged and embedded: an accent counts the same whether or not it was saved apart."""
    return list(map(partial(normalize, "NFC"), sentences))


def text_hashes(sentences: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, sentences)), np.uint64, len(sentences))


def screen(pairs: PairFile, rules: Rules, spool: Spool, *, workers: int = 1) -> Screened:
    """Judge every pair, and put the rows that may be kept in `spool`."""
    batches = []
    found_instead: list[Counter[str]] = [Counter(), Counter()]
    with progress("applying rules", total=None, unit="pairs") as bar:
        for (sources, targets, rows), found in judged(_batches(pairs), rules, pairs.languages, workers=workers):
            found_instead = [total + more for total, more in zip(found_instead, found.found_instead, strict=True)]
            spool.extend(compress(rows, (found.verdicts == PASSED).tolist()))
            hashes = np.stack([text_hashes(sources), text_hashes(targets)])
            batches.append((found.verdicts, hashes, found.words, found.agreement, found.log_ratios))
            bar.total = bar.total or _estimate_count(pairs, rows)
            bar.update(len(rows))
    verdicts, hashes, words, agreement, log_ratios = (np.hstack(parts) for parts in zip(*batches, strict=True))
    del batches

    is_spooled = verdicts == PASSED
    if rules.drop_duplicates:
        verdicts[_repeats(hashes)] = DUPLICATE
    passed = verdicts == PASSED
    return Screened(
        verdicts=verdicts,
        hashes=hashes[:, passed],
        words=words[passed],
        agreement=agreement[passed] * length_agreement(log_ratios[passed]),
        spool_rows=np.flatnonzero(passed[is_spooled]),
        found_instead=found_instead,
    )


def _batches(pairs: PairFile) -> Iterator[Batch]:
    for batch in batched(pairs, BATCH):
        sources, targets, rows = zip(*batch, strict=True)
        yield Batch(composed(sources), composed(targets), rows)


def _repeats(hashes: np.ndarray) -> np.ndarray:
    """Which pairs have both sides of an earlier one."""
    keys = hashes[0] * np.uint64(0x9E3779B97F4A7C15) + hashes[1]
    is_repeat = np.ones(len(keys), bool)
    is_repeat[np.unique(keys, return_index=True)[1]] = False
    return is_repeat


def _estimate_count(pairs: PairFile, rows: Sequence[Sequence[str]]) -> int:
    """About how many pairs there are, for the progress bar, if the files are little more than rows like these."""
    compression = 3 if pairs.path.suffix in (*COMPRESSIONS, ".zip") else 1
    size = compression * sum(path.stat().st_size for path in pairs.paths)
    return size * len(rows) // sum(len(tsv_line(row).encode()) for row in rows)
