"""Which of the scored pairs to keep."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from isogloss.settings import Settings


class Selection(Settings):
    """Limits on the best pairs. All that are given apply."""

    top: PositiveInt | None = None
    words: PositiveInt | None = None
    threshold: Annotated[float, Field(ge=0)] | None = None

    def select(self, scores: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The rows kept, best first, with ties in their input order.

        >>> Selection(words=10).select(np.array([0.5, 0.9, 0.7]), words=np.array([1, 6, 4])).tolist()
        [1, 2]
        """
        order = np.argsort(-scores, kind="stable")[: self.top]
        if self.threshold is not None:
            order = order[scores[order] >= scores.dtype.type(self.threshold)]
        if self.words is not None:
            order = order[np.cumsum(words[order], dtype=np.int64) <= self.words]
        return order

    def description(self) -> dict[str, object]:
        return self.model_dump(include=set(Selection.model_fields))
