"""One pass over a corpus with the rules, which leaves a few numbers for each pair."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, compress
from unicodedata import normalize

import numpy as np

from isogloss.corpora.hashing import sentence_hashes
from isogloss.corpora.reading import PairFile
from isogloss.corpora.streams import COMPRESSIONS
from isogloss.corpora.writers.tsv import tsv_line
from isogloss.filtering.agreement import length_agreement
from isogloss.filtering.checking import PASSED, check_batch
from isogloss.filtering.rule import Rule
from isogloss.filtering.spool import Spool
from isogloss.filtering.workers import RowBatch, checked
from isogloss.progress import progress

BATCH = 1024


@dataclass(frozen=True)
class Screened:
    """`dropped_by` has a value for every pair read, as in `CheckedBatch`, and the others for each pair that passed."""

    dropped_by: np.ndarray
    hashes: np.ndarray
    """(2, passed): of the source and of the target."""
    words: np.ndarray
    agreement: np.ndarray
    spool_rows: np.ndarray


def composed(sentences: Iterable[str]) -> list[str]:
    """The text that is judged and embedded: an accent counts the same whether or not it was saved apart."""
    return list(map(partial(normalize, "NFC"), sentences))


def screen(pairs: PairFile, rules: Mapping[str, Rule], spool: Spool | None = None, *, workers: int = 1) -> Screened:
    """Check every pair, and put the rows that may be kept in `spool`."""
    for rule in rules.values():
        rule.start(pairs.languages)
    parts = []
    tallies: dict[str, Counter[Hashable]] = {name: Counter() for name in rules}
    with progress("applying rules", total=None, unit="pairs") as bar:
        for batch, found in checked(_batches(pairs), partial(check_batch, rules, pairs.languages), workers=workers):
            for name, tally in found.tallies.items():
                tallies[name].update(tally)
            if spool:
                spool.extend(compress(batch.rows, (found.dropped_by == PASSED).tolist()))
            hashes = np.stack([sentence_hashes(batch.sources), sentence_hashes(batch.targets)])
            parts.append((found.dropped_by, hashes, found.words, found.agreement, found.log_ratios))
            bar.total = bar.total or _estimate_count(pairs, batch.rows)
            bar.update(len(batch.rows))
    dropped_by, hashes, words, agreement, log_ratios = (np.hstack(column) for column in zip(*parts, strict=True))
    del parts

    is_spooled = dropped_by == PASSED
    for number, (name, rule) in enumerate(rules.items(), start=1):
        if (dropped := rule.check_corpus(hashes)) is not None:
            dropped_by[dropped & ((dropped_by == PASSED) | (dropped_by > number))] = number
        rule.finish(pairs.languages, tallies[name])
    passed = dropped_by == PASSED
    return Screened(
        dropped_by=dropped_by,
        hashes=hashes[:, passed],
        words=words[passed],
        agreement=agreement[passed] * length_agreement(log_ratios[passed]),
        spool_rows=np.flatnonzero(passed[is_spooled]),
    )


def _batches(pairs: PairFile) -> Iterator[RowBatch]:
    for batch in batched(pairs, BATCH):
        sources, targets, rows = zip(*batch, strict=True)
        yield RowBatch(composed(sources), composed(targets), rows)


def _estimate_count(pairs: PairFile, rows: Sequence[Sequence[str]]) -> int:
    """About how many pairs there are, for the progress bar, if the files are little more than rows like these."""
    compression = 3 if pairs.path.suffix in (*COMPRESSIONS, ".zip") else 1
    size = compression * sum(path.stat().st_size for path in pairs.paths)
    return size * len(rows) // sum(len(tsv_line(row).encode()) for row in rows)
