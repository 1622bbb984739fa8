"""What every writer is given."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from isogloss.corpora.languages import code_of_tag

logger = logging.getLogger(__name__)

LANGUAGE_FIELDS = ("source_language", "target_language")

type Cell = str | int | float | None
type Row = Sequence[Cell]


@dataclass(frozen=True)
class Records:
    """Rows with a cell for each of `fields`, which are distinct and end with the two languages."""

    fields: list[str]
    rows: Iterator[Row]
    languages: Sequence[str | None]
    path: Path
    """Where the user will find them, for messages."""


type Writer = Callable[[Path, Records], int]
"""Writes records to a new file, and returns how many it wrote."""


def as_records(
    path: Path,
    rows: Iterable[Row],
    *,
    columns: Sequence[str | None],
    header: Sequence[str] | None,
    languages: Sequence[str | None],
    scores: Iterable[float] | None,
) -> Records:
    """Name every column, and put the score first and the languages last."""
    rows = iter(rows)
    first = next(rows, None)
    rows = chain([first], rows) if first else rows
    # Rows that were read from one of our own files have the languages already.
    repeated = {columns.index(name) for name in LANGUAGE_FIELDS if name in columns}
    if first and not {code_of_tag(str(first[place])) for place in repeated} <= {*languages, None}:
        repeated = set()
    kept = [place for place in range(len(columns)) if place not in repeated]
    fields = ["score"] if scores is not None else []
    for place in kept:
        fields.append(_field_name(place, columns, header, taken=[*fields, *LANGUAGE_FIELDS]))
    rows = ([*(row[place] for place in kept), *languages] for row in _fitted(rows, len(columns), path))
    if scores is not None:
        rows = ([round(float(score), 6), *row] for score, row in zip(scores, rows, strict=True))
    elif "score" in fields and not header:
        rows = _with_number(rows, fields.index("score"))
    return Records([*fields, *LANGUAGE_FIELDS], rows, languages, path)


def _field_name(place: int, columns: Sequence[str | None], header: Sequence[str] | None, *, taken: list[str]) -> str:
    """An input column whose name is needed for one of ours becomes `input_<name>`."""
    if (role := columns[place]) in ("source", "target"):
        return str(role)
    name = role or (header[place] if header and place < len(header) else "") or f"column_{place + 1}"
    return unused_name(name, [*taken, "source", "target"], others=columns)


def unused_name(name: str, taken: Sequence[str], *, others: Sequence[str | None] = ()) -> str:
    """
    >>> unused_name("url", ["score"]), unused_name("Score", ["score"]), unused_name("a", ["a"], others=["input_a"])
    ('url', 'input_Score', 'input_a_2')
    """
    used = {each.casefold() for each in taken}
    if name.casefold() not in used:
        return name
    used |= {each.casefold() for each in others if each}
    names = chain([f"input_{name}"], (f"input_{name}_{number}" for number in count(2)))
    return next(each for each in names if each.casefold() not in used)


def _fitted(rows: Iterable[Row], width: int, path: Path) -> Iterator[Row]:
    long_rows = 0
    for row in rows:
        long_rows += len(row) > width
        yield row if len(row) >= width else [*row, *[""] * (width - len(row))]
    if long_rows:
        logger.warning(f"{path} lacks the cells that {long_rows:,} rows have after column {width}; TSV keeps them")


def _with_number(rows: Iterable[Row], place: int) -> Iterator[Row]:
    for row in rows:
        yield [*row[:place], round(float(row[place] or 0), 6), *row[place + 1 :]]
