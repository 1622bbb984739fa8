"""Messages, tables and progress bars."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from tabulate import tabulate
from tqdm import tqdm

from isogloss.process import is_first_process


def say(message: str) -> None:
    if is_first_process():
        tqdm.write(message, file=sys.stdout)
        sys.stdout.flush()


def warn(message: str) -> None:
    if is_first_process():
        tqdm.write(f"warning: {message}", file=sys.stderr)


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Rows as aligned text: floats to two places, and strings as they are, even `nan`."""
    rows = list(rows)
    numeric = [any(isinstance(row[column], int | float) for row in rows) for column in range(len(headers))]
    cells = [[f"{c:.2f}" if isinstance(c, float) else f"{c:,}" if isinstance(c, int) else c for c in r] for r in rows]
    align = ["right" if is_number else "left" for is_number in numeric] if rows else None
    return tabulate(cells, headers, disable_numparse=True, colalign=align)


def progress(label: str, *, total: float | None, unit: str, show: bool = True, **options: Any) -> tqdm:
    """A bar with a rate and the time left. It appears once work has taken two seconds, and seldom writes to a log."""
    return tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        delay=2,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=30,
        disable=not (show and is_first_process()),
        **options,
    )
