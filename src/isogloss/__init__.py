"""Teach a sentence encoder new languages, then mine and filter parallel text with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from isogloss.errors import UserError

if TYPE_CHECKING:
    from isogloss.encoders.loading import load
    from isogloss.mining.mine import mine
    from isogloss.pipelines.evaluate import evaluate
    from isogloss.pipelines.export import export
    from isogloss.search.exact import neighbours

__all__ = ["UserError", "evaluate", "export", "load", "mine", "neighbours"]

# Imported on first use, so that `--help` and bad input are answered without loading torch.
_HOMES = {
    "evaluate": "pipelines.evaluate",
    "export": "pipelines.export",
    "load": "encoders.loading",
    "mine": "mining.mine",
    "neighbours": "search.exact",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'isogloss' has no attribute {name!r}")
    return getattr(import_module(f"isogloss.{_HOMES[name]}"), name)
