"""Teach a sentence encoder new languages, then mine and filter parallel text with it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from isogloss.errors import UserError

if TYPE_CHECKING:
    from isogloss.encoders.loading import load
    from isogloss.mining.mine import mine
    from isogloss.pipelines.embed import embed_file
    from isogloss.pipelines.evaluate import evaluate
    from isogloss.pipelines.export import export
    from isogloss.pipelines.filter import filter_file
    from isogloss.pipelines.mine import mine_files
    from isogloss.pipelines.train import train
    from isogloss.search.exact import neighbours

__all__ = [
    "UserError",
    "embed_file",
    "evaluate",
    "export",
    "filter_file",
    "load",
    "mine",
    "mine_files",
    "neighbours",
    "train",
]

# Imported on first use, so that `--help` and bad input are answered without loading torch.
_HOMES = {
    "embed_file": "pipelines.embed",
    "evaluate": "pipelines.evaluate",
    "export": "pipelines.export",
    "filter_file": "pipelines.filter",
    "load": "encoders.loading",
    "mine": "mining.mine",
    "mine_files": "pipelines.mine",
    "neighbours": "search.exact",
    "train": "pipelines.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'isogloss' has no attribute {name!r}")
    return getattr(import_module(f"isogloss.{_HOMES[name]}"), name)
