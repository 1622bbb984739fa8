"""Nested settings and scores, by their full names."""

from collections.abc import Mapping
from typing import Any


def flatten(nested: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    """
    >>> flatten({"loss": {"mse": 1}, "seed": 0})
    {'loss.mse': 1, 'seed': 0}
    """
    flat = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat.update({f"{key}{separator}{name}": leaf for name, leaf in flatten(value, separator).items()})
        else:
            flat[key] = value
    return flat


def merged(nested: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `nested`, with `values` set by their full names.

    >>> merged({"loss": {"mse": 1}, "seed": 0}, {"loss.contrastive": 2, "seed": 1})
    {'loss': {'mse': 1, 'contrastive': 2}, 'seed': 1}
    """
    result = dict(nested)
    for key, value in values.items():
        group, dot, rest = key.partition(".")
        inner = result.get(group)
        result[group] = merged(inner if isinstance(inner, Mapping) else {}, {rest: value}) if dot else value
    return result
