"""Mined pairs as the columns of a file."""

from collections.abc import Sequence
from pathlib import Path

from isogloss.corpora.writers.records import Cell
from isogloss.corpora.writing import is_tsv
from isogloss.mining.retrieval import MinedPairs
from isogloss.mining.sides import MiningSide


def mined_columns(
    pairs: MinedPairs, source: MiningSide, target: MiningSide, *, out: Path, ids: bool
) -> dict[str, Sequence[Cell]]:
    """TSV has the score and the two sides. Formats that name their fields also say where each sentence is from."""
    sides = ("source", source, pairs.source), ("target", target, pairs.target)
    columns: dict[str, Sequence[Cell]] = {"score": [f"{score:.6f}" for score in pairs.score.tolist()]}
    for name, side, rows in sides:
        columns[name if side.text and not ids else f"{name}_id"] = side.labels(rows, ids=ids)
    if not is_tsv(out):
        columns |= {f"{name}_document": [str(side.path)] * len(rows) for name, side, rows in sides}
        columns |= {f"{name}_line": (rows + 1).tolist() for name, _, rows in sides}
    return columns
