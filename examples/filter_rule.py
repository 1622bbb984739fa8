"""A filter rule of your own. From this folder:

    isogloss-filter pairs=crawl.tsv languages=[fra,wol] out=clean.tsv scores=scores.tsv \\
        rules.shouting._target_=filter_rule.Shouting rules.shouting.max_share=0.6

The summary and scores.tsv call it `shouting`, after its key.
"""

from dataclasses import dataclass

import numpy as np

from isogloss.filtering.rule import PairBatch, Rule, Verdicts


@dataclass
class Shouting(Rule):
    """Drops a pair with a side that is mostly in capitals, as menus and advertisements are."""

    max_share: float = 0.5

    def check(self, pairs: PairBatch) -> Verdicts:
        capitals = np.array([[sum(map(str.isupper, text)) for text in side] for side in (pairs.sources, pairs.targets)])
        return Verdicts(dropped=(capitals > self.max_share * pairs.measures.letters).any(axis=0))
