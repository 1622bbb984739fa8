"""Rows of cells, from delimited text, a spreadsheet or records."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from isogloss.corpora.formats.columns import Row, filled, find_header, text_columns
from isogloss.corpora.formats.table import UNTRANSLATED, NotParallelError, Pair, Sides, Table
from isogloss.corpora.naming import name_languages
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.sidecar import Sidecar
from isogloss.corpora.streams import Stream
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 200
MAX_COLUMNS = 2_000
EXTRA_COLUMNS = "extra columns"


def sample_rows(rows: Iterable[Row]) -> list[tuple[int, Row]]:
    """The first rows that are not blank, each with its place."""
    return list(islice(((place, row) for place, row in enumerate(rows) if filled(row)), SAMPLE_ROWS))


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of cells in rows that have several; of two as common, the smaller."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(sorted(widths), key=widths.__getitem__, default=0)


class Grid(Table):
    """`read` gives the rows afresh. `names` are those of a format that names its columns outside the rows.

    In a grid that `can_shift`, a stray separator moves cells to the right, so a row that is too long is not trusted.
    """

    def __init__(
        self,
        stream: Stream,
        read: Callable[[], Iterator[Row]],
        options: ReadOptions,
        *,
        names: Row | None = None,
        sidecar: Sidecar | None = None,
        part: str | None = None,
        can_shift: bool = False,
    ) -> None:
        self.stream, self.part, self._read, self._start = stream, part, read, 0
        self._skips_long_rows, self._has_warned = can_shift and not options.columns, False
        # The languages in the file's name tell a header from an entry as well as those of the key do.
        named = name_languages(stream.name, options) or ()
        options = options.replace(languages=[*(options.languages or ()), *named])
        sample = sample_rows(read())
        rows = [row for _, row in sample]
        if not rows:
            raise NotParallelError(f"{self} is empty; give a file with text in it")
        if max(map(len, rows)) > MAX_COLUMNS:
            raise UserError(f"{self} is over the limit of {MAX_COLUMNS:,} columns; put one pair on each row")
        place = None if names else (0 if sidecar.header else None) if sidecar else find_header(rows, options)
        if place is not None:
            names, rows, self._start = rows[place], rows[place + 1 :], sample[place][0] + 1
        self.header = tuple(name.strip() for name in names) if names else None
        self._width = len(names) if names else usual_width(rows) if can_shift else max(map(len, rows))
        if self._skips_long_rows and names and 2 * sum(filled(row[self._width :]) > 0 for row in rows) > len(rows):
            raise UserError(
                f"{self}: its header has {self._width} columns but most rows have more; "
                "name every column, and in a CSV file put quotes around text that holds the separator"
            )
        if sidecar and not options.columns:
            self.languages = self._sidecar_columns(sidecar)
        else:
            self.languages = text_columns(str(self), self.header, rows, options)
        self._width = max(self._width, max(self.languages) + 1)
        self._names = list(self.header or (sidecar.columns if sidecar else ()))

    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        first, second = sides
        width, make = self._width, tuple.__new__  # Twice as quick as calling Pair.
        labels = (self.header[first], self.header[second]) if self.header else (None, None)
        for number, row in enumerate(islice(self._read(), self._start, None), self._start + 1):
            if len(row) != width:
                if len(row) < width or not filled(row[width:]):
                    row = [*row[:width], *[""] * (width - len(row))]
                elif self._skips_long_rows:
                    self._skip_long_row(number, sides, skipped)
                    continue
            source, target = row[first].strip(), row[second].strip()
            if source and target:
                if source != labels[0] or target != labels[1]:  # Files joined end to end repeat the header.
                    yield make(Pair, (source, target, row))
            elif source or target:
                skipped[UNTRANSLATED] += 1

    def row_names(self, sides: Sides) -> list[str | None]:
        names = [None if name in ("source", "target") else name for name in self._names]
        names += [None] * (self._width - len(names))
        names[sides[0]], names[sides[1]] = "source", "target"
        return names

    def _sidecar_columns(self, sidecar: Sidecar) -> dict[int, str | None]:
        if len(sidecar.columns) != self._width:
            raise UserError(
                f"{self} has {self._width} columns, but {self.stream.path.name}.json lists {len(sidecar.columns)}; "
                "correct or delete that file"
            )
        return dict(zip(map(sidecar.columns.index, ("source", "target")), sidecar.languages, strict=True))

    def _skip_long_row(self, number: int, sides: Sides, skipped: Counter[str]) -> None:
        skipped[EXTRA_COLUMNS] += 1
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                f"{self}, row {number}: more than {self._width} columns, so its text may hold a separator; "
                f"such rows are skipped unless you give columns=[{sides[0] + 1},{sides[1] + 1}]"
            )
