"""From a noisy file of pairs to its best rows."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING

import numpy as np

from isogloss.corpora.reading import PairFile
from isogloss.corpora.streams import create_text
from isogloss.corpora.writing import write_blocks
from isogloss.files import whole_file
from isogloss.filtering.rules import PASSED, RULES, Rules
from isogloss.filtering.screening import Screened, screen
from isogloss.filtering.selection import Selection
from isogloss.filtering.spool import Spool

if TYPE_CHECKING:
    from isogloss.filtering.scoring import Scorer

DROPPED = -1.0
"""The score of a pair that a rule dropped. Every other scores 0 or more."""
_STEP = 1 << 16


@dataclass(frozen=True)
class Outcome:
    dropped: dict[str, int]
    """How many pairs each rule dropped."""
    skipped: Counter[str]
    """Entries that are not pairs, by reason."""
    scores: np.ndarray
    """Of the pairs that passed the rules, in input order."""
    kept: int
    words: int
    found_instead: list[Counter[str]]
    """For each side, the languages of the sentences that the language rule refused."""

    @property
    def read(self) -> int:
        return len(self.scores) + sum(self.dropped.values())


def filter_pairs(
    pairs: PairFile,
    out: Path,
    *,
    rules: Rules,
    selection: Selection,
    scorer: "Scorer | None" = None,
    scores_out: Path | None = None,
    workers: int = 1,
) -> Outcome:
    """Write the best rows of `pairs` to `out`. With no `scorer`, they are ranked by their sides' agreement alone."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        # Scratch files lie beside the output, as the system's own folder may be held in memory. They have no name,
        # so not even a killed run leaves them behind.
        def scratch() -> IO[bytes]:
            return stack.enter_context(TemporaryFile(dir=out.parent, buffering=0))

        spool = Spool(scratch())
        screened = screen(pairs, rules, spool, workers=workers)
        skipped = pairs.skipped.copy()
        scores = np.ones_like(screened.agreement) if rules.as_published else screened.agreement
        if scorer and len(scores):
            margins, cosines = scorer.margins(pairs, screened, scratch)
            scores = margins if rules.as_published else combine(margins, cosines, scores)
            scores = np.maximum(scores, 0)
        # Rounded as they are written, so that a threshold read off the scores file selects the rows that it seems to.
        scores = scores.round(6)
        best = selection.apply(scores, screened.words)
        if scores_out:
            _write_scores(stack.enter_context(whole_file(scores_out)), screened, scores)
        write_blocks(
            out,
            spool.blocks(screened.spool_rows[best]),
            columns=pairs.columns,
            languages=pairs.languages,
            header=pairs.header,
            model=scorer.encoder.name if scorer else None,
            settings={**asdict(rules), **asdict(selection), **(scorer.settings if scorer else {})},
        )
    counts = np.bincount(screened.verdicts, minlength=len(RULES)).tolist()
    return Outcome(
        dropped=dict(zip(RULES[1:], counts[1:], strict=True)),
        skipped=skipped,
        scores=scores,
        kept=len(best),
        words=int(screened.words[best].sum(dtype=np.int64)),
        found_instead=screened.found_instead,
    )


def combine(margins: np.ndarray, cosines: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """The default score. A margin is near 1 for any sentence with many near-copies, as on templated pages, however
    well it is translated; its cosine still tells.

    >>> combine(np.array([1.0, 1.5]), np.array([0.9, 0.8]), np.array([1.0, 0.5])).round(2).tolist()
    [0.9, 0.6]
    """
    return margins * np.maximum(cosines, 0) * agreement


def _write_scores(path: Path, screened: Screened, scores: np.ndarray) -> None:
    every = np.full(len(screened.verdicts), DROPPED, scores.dtype)
    every[screened.verdicts == PASSED] = scores
    with create_text(path) as file:
        for first in range(0, len(every), _STEP):
            some = zip(
                every[first : first + _STEP].tolist(), screened.verdicts[first : first + _STEP].tolist(), strict=True
            )
            file.write("".join([f"{score:.6f}\t{RULES[verdict]}\n" for score, verdict in some]))
