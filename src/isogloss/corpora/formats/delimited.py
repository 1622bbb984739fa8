"""TSV, where quotes are plain text, and CSV, where they are not."""

import csv
import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from operator import methodcaller

from isogloss.corpora.encodings import Encodings
from isogloss.corpora.formats.columns import Row, find_header
from isogloss.corpora.formats.grid import SAMPLE_ROWS, Grid, sample_rows, usual_width
from isogloss.corpora.formats.table import NotParallelError, Table
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.sidecar import Sidecar
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import stream_lines
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

# Commas are common in sentences, so they come last and lose a tie.
_SEPARATORS = "\t;|,"
_QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')
_WHOLE_QUOTED_CELL = re.compile(rf"(?<![^\t\n]){_QUOTED_CELL.pattern}(?![^\t\n])")
_REGULAR_SHARE = 0.8


def open_tsv(stream: Stream, options: ReadOptions, sidecar: Sidecar | None = None) -> list[Table]:
    read = partial(_tsv_rows, stream, options.encoding)
    if not sidecar:
        rows = [row for _, row in sample_rows(read())]
        if rows and not usual_width(rows):
            return _without_tabs(stream, options)
        cells = [cell for row in rows if len(row) > 1 for cell in row if cell]
        if len(rows) > 2 and all(map(_QUOTED_CELL.fullmatch, cells)):
            read = partial(_csv_rows, stream, options.encoding, "\t")
        elif stream.path.suffix.lower() == stream.suffix and _is_quoted_by_spreadsheet(rows):  # They never compress.
            logger.warning(
                f"{stream} seems to quote cells as CSV does, but quotes are text in TSV; if so, rename it to .csv"
            )
    return [Grid(stream, read, options, sidecar=sidecar, can_shift=True)]


def open_csv(stream: Stream, options: ReadOptions) -> list[Table]:
    fits = {separator: _fit(stream, separator, options) for separator in _SEPARATORS}
    separator = max(fits, key=fits.__getitem__)
    has_header, regular_share = fits[separator]
    read = partial(_csv_rows, stream, options.encoding, separator if regular_share else ",")
    grid = Grid(stream, read, options, can_shift=True)
    if not (has_header or options.columns) and regular_share < _REGULAR_SHARE:
        raise UserError(
            f"{stream}: its rows have differing numbers of columns; put quotes around text that holds the separator"
        )
    return [grid]


def has_tabs(stream: Stream, options: ReadOptions) -> bool:
    """Whether most of the first lines have a tab."""
    rows = sample_rows(_tsv_rows(stream, options.encoding))
    return 2 * sum(len(row) > 1 for _, row in rows) > len(rows)


def _is_quoted_by_spreadsheet(rows: list[Row]) -> bool:
    """Whether there are quotes, and all of them are around or inside cells that hold a quote, tab or line end."""
    text = "\n".join("\t".join(row) for row in rows)
    return '"' not in _WHOLE_QUOTED_CELL.sub("", text) and any(
        re.search(r'["\t\n]', cell[1:-1]) for cell in _WHOLE_QUOTED_CELL.findall(text)
    )


def _without_tabs(stream: Stream, options: ReadOptions) -> list[Table]:
    """Only a header can tell CSV under another name from sentences with commas in them."""
    if any(_fit(stream, separator, options)[0] for separator in _SEPARATORS):
        return open_csv(stream, options)
    raise NotParallelError(
        f"{stream} has no tabs; put a tab between a sentence and its translation, name a CSV file .csv, "
        "or name two line-aligned files like corpus.en and corpus.sw"
    )


def _fit(stream: Stream, separator: str, options: ReadOptions) -> tuple[bool, float]:
    """Whether `separator` reveals a header, and the share of the first rows that it cuts into as many cells."""
    lines = (line + "\n" for line in islice(stream_lines(stream, options.encoding), 5 * SAMPLE_ROWS))
    try:
        rows = [row for _, row in sample_rows(csv.reader(lines, delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return False, 0
    width = usual_width(rows)
    first = next((place for place, row in enumerate(rows[:3]) if len(row) > 1), 0)  # After any title.
    share = sum(len(row) == width for row in rows[first:]) / max(len(rows) - first, 1)
    place = find_header(rows, options)
    return place is not None and len(rows[place]) >= width, share


def _tsv_rows(stream: Stream, encoding: Encodings) -> Iterator[Row]:
    return map(methodcaller("split", "\t"), stream_lines(stream, encoding))


def _csv_rows(stream: Stream, encoding: Encodings, separator: str) -> Iterator[Row]:
    lines = (line + "\n" for line in stream_lines(stream, encoding))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for row in reader:
            yield row
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{stream}, line {start}: not valid CSV ({error!s:.50}); "
            "close each quoted cell and double the quotes inside it, or save the file as TSV"
        ) from error
