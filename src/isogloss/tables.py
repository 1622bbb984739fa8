"""Rows as aligned text."""

from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Rows as aligned text: floats to two places, and strings as they are, even `nan`."""
    rows = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(headers))]
    cells = [[f"{c:.2f}" if isinstance(c, float) else f"{c:,}" if isinstance(c, int) else c for c in r] for r in rows]
    align = ["right" if is_number else "left" for is_number in numeric] if rows else None
    return tabulate(cells, headers, disable_numparse=True, colalign=align)
