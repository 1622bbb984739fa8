"""From a noisy file of pairs to its best rows: rules, then scores, then a selection."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np

from isogloss.arrays import row_blocks
from isogloss.corpora.reading import PairFile
from isogloss.corpora.streams import create_text
from isogloss.corpora.writing import Description, is_tsv, write_blocks, write_rows
from isogloss.files import scratch_folder, whole_file
from isogloss.filtering.checking import PASSED
from isogloss.filtering.presets import RuleSet
from isogloss.filtering.screening import screen
from isogloss.filtering.selection import Selection
from isogloss.filtering.spool import Spool

if TYPE_CHECKING:
    from isogloss.filtering.scoring import MarginScorer

DROPPED = -1.0
"""The score of a pair that a rule dropped. Every other scores 0 or more."""


@dataclass(frozen=True, eq=False)
class FilterResult:
    """Pairs are numbered from 0 in the order that they were read."""

    pairs: PairFile
    out: Path
    skipped: Counter[str]
    """Entries that are not pairs, by reason."""
    rule_names: tuple[str, ...]
    dropped_by: np.ndarray
    """For each pair, 0 if it passed, or else the place in `rule_names` of the rule that dropped it, counted from 1."""
    scores: np.ndarray
    """For each pair."""
    agreement: np.ndarray
    """This and the next two are the parts of the score, for each pair in `passed`."""
    margins: np.ndarray | None
    cosines: np.ndarray | None
    kept: np.ndarray
    """The numbers of the pairs in `out`, best first."""
    words: int
    """On their source side."""

    @property
    def passed(self) -> np.ndarray:
        """The numbers of the pairs that no rule dropped."""
        return np.flatnonzero(self.dropped_by == PASSED)

    @property
    def dropped(self) -> dict[str, int]:
        """How many pairs each rule dropped."""
        counts = np.bincount(self.dropped_by, minlength=len(self.rule_names) + 1)
        return dict(zip(self.rule_names, counts[1:].tolist(), strict=True))


def filter_pairs(
    pairs: PairFile,
    out: Path,
    *,
    rules: RuleSet,
    selection: Selection,
    scorer: "MarginScorer | None" = None,
    scores_out: Path | None = None,
    workers: int = 1,
) -> FilterResult:
    """Write the best rows of `pairs` to `out`. With no `scorer`, they are ranked by their sides' agreement alone."""
    with scratch_folder(out) as scratch, TemporaryFile(dir=scratch) as file, ExitStack() as stack:
        spool = Spool(file, as_tsv=is_tsv(out))
        screened = screen(pairs, rules.rules, spool, workers=workers)
        skipped, passed = pairs.skipped.copy(), np.flatnonzero(screened.dropped_by == PASSED)
        margins, cosines = scorer.margins(pairs, screened, scratch) if scorer and len(passed) else (None, None)
        scores = np.full(len(screened.dropped_by), DROPPED, np.float32)
        scores[passed] = combine(screened.agreement, margins, cosines, margin_only=rules.margin_only)
        best = selection.select(scores[passed], screened.words)
        result = FilterResult(
            pairs=pairs,
            out=out,
            skipped=skipped,
            rule_names=tuple(rules.rules),
            dropped_by=screened.dropped_by,
            scores=scores,
            agreement=screened.agreement,
            margins=margins,
            cosines=cosines,
            kept=passed[best],
            words=int(screened.words[best].sum(dtype=np.int64)),
        )
        if scores_out:
            with create_text(stack.enter_context(whole_file(scores_out))) as scores_file:
                scores_file.writelines(_score_lines(result))
        about = Description(
            columns=pairs.columns,
            languages=pairs.languages,
            header=pairs.header,
            scores=map(float, scores[result.kept]),
            model=scorer.encoder.name if scorer else None,
            settings=rules.description() | selection.description() | (scorer.description() if scorer else {}),
        )
        if spool.as_tsv:
            write_blocks(out, spool.tsv_blocks(screened.spool_rows[best]), **about)
        else:
            write_rows(out, spool.rows(screened.spool_rows[best]), **about)
    return result


def combine(
    agreement: np.ndarray, margins: np.ndarray | None, cosines: np.ndarray | None, *, margin_only: bool = False
) -> np.ndarray:
    """The score, rounded as it is written, so that a threshold read off a file selects the rows that it seems to.

    A margin is near 1 for any sentence with many near-copies, as on templated pages, however well it is translated;
    its cosine still tells.

    >>> combine(np.array([1.0, 0.5]), margins=np.array([1.0, 1.5]), cosines=np.array([0.9, 0.8])).tolist()
    [0.9, 0.6]
    """
    if margins is None or cosines is None:
        scores = np.ones_like(agreement) if margin_only else agreement
    else:
        scores = margins if margin_only else margins * np.maximum(cosines, 0) * agreement
    return np.maximum(scores, 0).round(6)


def _score_lines(result: FilterResult) -> Iterator[str]:
    names = ("", *result.rule_names)
    for block in row_blocks(len(result.scores), 1 << 16):
        rows = zip(result.scores[block].tolist(), result.dropped_by[block].tolist(), strict=True)
        yield "".join([f"{score:.6f}\t{names[number]}\n" for score, number in rows])
