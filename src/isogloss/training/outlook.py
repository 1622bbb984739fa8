"""How well a model will mine text from other sources than its pairs, and what to do next.

Validation alone can't tell: one paper's news is easier than other text, and loose translations are harder. The number
of pairs tells more, so the estimate is a learning curve, which validation only bounds. The curve is fitted to the runs
of benchmarks/few_pairs.py and their F1 on FLORES dev, less 0.1 in log odds for corpora twice that size.
"""

import math
from dataclasses import dataclass

from isogloss.corpora.languages import language_name

_LOG_ODDS, _A_DOUBLING = 0.78, 0.25  # of F1 at the usual number of pairs, and its gain when they double
_USUAL_PAIRS, _MOST_PAIRS = 1000, 8000  # the curve has seen no more than half as many
_ERRORS = 1.5  # that mining makes for each in retrieval, with a model that has learned nothing of one domain
_GOOD_F1 = 70
_WIDTH = 20


@dataclass(frozen=True)
class Outlook:
    low: int
    high: int
    """The range of F1 that mining is likely to have."""
    more_pairs: int
    """That would make the model good enough to mine with; 0 if it is."""

    def advice(self, language: str) -> str:
        start = f"Mining other {language_name(language)} text should give an F1 of {self.low} to {self.high}."
        if self.more_pairs:
            return f"{start} Next, find about {self.more_pairs:,} more pairs, or have what it mines reviewed."
        return f"{start} Next, mine with it."


def _logit(percent: float) -> float:
    share = min(max(percent, 2), 98) / 100
    return math.log(share / (1 - share))


def outlook(before: float | None, after: float, pairs: int) -> Outlook:
    """From the validation accuracy `before` and `after` training on so many `pairs`.

    `before` is None where the model had already seen the validation pairs.
    """
    before = before or 0.0
    doublings = math.log2(min(pairs, _MOST_PAIRS) / _USUAL_PAIRS)
    learned = 100 / (1 + math.exp(-_LOG_ODDS - _A_DOUBLING * doublings))
    # Pairs that taught nothing promise nothing, and a language that was known needs none.
    untrained = 100 - _ERRORS * (100 - before)
    middle = max(untrained, min(learned, after + _WIDTH / 2) if after > before else before / 2)
    more = pairs * (2 ** ((_logit(_GOOD_F1) - _logit(middle)) / _A_DOUBLING) - 1)
    more = min(max(more, 100), _MOST_PAIRS) if middle < _GOOD_F1 else 0
    low = round(min(max(middle - _WIDTH / 2, 0), 100 - _WIDTH))
    return Outlook(low, low + _WIDTH, int(float(f"{more:.1g}")))
