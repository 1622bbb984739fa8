"""How to search and mine. Checking these needs no heavy import."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from isogloss.mining.margins import Margin
from isogloss.mining.retrieval import Retrieval
from isogloss.settings import Settings

_LASER_NAMES = {"fwd": "forward", "bwd": "backward", "intersect": "intersection"}

type RetrievalName = Annotated[Retrieval, BeforeValidator(lambda name: _LASER_NAMES.get(str(name), name))]
type NeighbourCount = Annotated[int, Field(ge=1, le=1024)]
type IndexKind = Literal["auto", "exact", "approximate"]
type Recall = Annotated[float, Field(ge=0.1, le=1)]
type Threshold = float | Literal["auto"] | None


class MiningOptions(Settings):
    """The arguments of `isogloss.mine`."""

    margin: Margin = "ratio"
    retrieval: RetrievalName = "max"
    k: NeighbourCount = 4
    threshold: Threshold = None
    index: IndexKind = "auto"
    recall: Recall = 0.95
