"""Slower learning in a transformer's lower layers, where it tells one language from another."""

import re
from collections.abc import Sequence

_LAYER = re.compile(r"\.(?:layers?|block|h)\.(\d+)\.")


def layer_rates(names: Sequence[str], decay: float) -> list[float]:
    """The share of the rate for each named weight: all of it from the top layer on, and `decay` times as much a layer
    further down.

    >>> layer_rates(["m.embeddings.norm", "m.layer.0.w", "m.layer.1.w", "m.layer.2.w", "head.w"], 0.5)
    [0.25, 0.25, 0.5, 1.0, 1.0]
    """
    numbers = {name: int(found[1]) for name in names if (found := _LAYER.search(name))}
    top = max(numbers.values(), default=0)
    return [decay ** (top - numbers.get(name, 0 if ".embeddings." in name else top)) for name in names]
