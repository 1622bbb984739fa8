"""TSV, where quotes are usually plain text, and CSV, where they are not."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, compress, count, islice, repeat
from operator import contains, methodcaller

from isogloss.corpora.formats.grid import Grid, is_own_header, sample_rows, usual_width
from isogloss.corpora.formats.header import Row, filled, find_header
from isogloss.corpora.formats.quoting import csv_rows, is_quoted, unquoted_rows
from isogloss.corpora.formats.table import SAMPLE_ROWS, Format, NotParallelError, Table, shows_two_languages
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.sidecar import Sidecar, sidecar_path
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import line_batches, stream_lines
from isogloss.errors import UserError

# Commas are common in sentences, so they come last and lose a tie.
_SEPARATORS = "\t;|,"
_REGULAR_SHARE = 0.8
_QUOTING_LINES = 1_000
_KEPT_FROM_RUNNING = re.compile(r"'+[=+\-@\t\r]")

_split_at_tabs = methodcaller("split", "\t")


class Tsv(Format):
    def open(self, stream: Stream, options: ReadOptions, sidecar: Sidecar | None = None) -> list[Table]:
        # We never quote, but a spreadsheet program that saves the file again does.
        is_untouched = sidecar and stream.path.stat().st_mtime_ns <= sidecar_path(stream.path).stat().st_mtime_ns
        read = partial(_plain_rows if is_untouched else _tsv_rows, stream, options)
        rows = [row for _, row in sample_rows(read())]
        if rows and not usual_width(rows):
            return _without_tabs(stream, options)
        return Grid(stream, read, options, sidecar=sidecar, can_shift=True).by_language()


class Csv(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        fits = {separator: _fit(stream, separator, options) for separator in _SEPARATORS}
        separator = max(fits, key=fits.__getitem__)
        has_header, regular_share = fits[separator]
        read = partial(_csv_rows, stream, options, separator if regular_share else ",")
        if separator == "\t" and regular_share and not _is_valid(read()):  # TSV under another name
            return Tsv().open(stream, options)
        if is_own_header(next(read(), None)):
            read = partial(_own_rows, stream, options, separator)
        grid = Grid(stream, read, options, can_shift=True)
        if not (has_header or options.columns) and regular_share < _REGULAR_SHARE:
            raise UserError(
                f"{stream}: its rows have differing numbers of columns; put quotes around text that holds the separator"
            )
        return grid.by_language()


def has_tabs(stream: Stream, options: ReadOptions) -> bool:
    """Whether most of the first lines have a tab with something on either side."""
    rows = sample_rows(_plain_rows(stream, options))
    return 2 * sum(filled(row) > 1 for _, row in rows) > len(rows)


def _without_tabs(stream: Stream, options: ReadOptions) -> list[Table]:
    """A header tells CSV under another name from sentences with commas in them, and so do two languages."""
    fits = [_fit(stream, separator, options) for separator in _SEPARATORS]
    if any(has_header for has_header, _ in fits):
        return Csv().open(stream, options)
    if any(regular_share == 1 for _, regular_share in fits):
        with suppress(UserError):
            if all(map(shows_two_languages, tables := Csv().open(stream, options))):
                return tables
    raise NotParallelError(
        f"{stream} has no tabs; put a tab between a sentence and its translation, name a CSV file .csv, "
        "or name two line-aligned files like corpus.en and corpus.sw",
        partial(stream_lines, stream, options.encoding),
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


def _is_valid(rows: Iterator[Row]) -> bool:
    try:
        sample_rows(rows)
    except UserError:
        return False
    return True


def _plain_rows(stream: Stream, options: ReadOptions) -> Iterator[Row]:
    return map(_split_at_tabs, stream_lines(stream, options.encoding))


def _tsv_rows(stream: Stream, options: ReadOptions) -> Iterator[Row]:
    return chain.from_iterable(_tsv_parts(stream, options))


def _tsv_parts(stream: Stream, options: ReadOptions) -> Iterator[Iterator[Row]]:
    """The first lines that hold a quote, however late they come, decide what quotes mean from there on."""
    batches = line_batches(stream, options.encoding)
    for batch in batches:
        first = next(compress(count(), map(contains, batch, repeat('"'))), len(batch))
        yield map(_split_at_tabs, batch[:first])
        if first < len(batch):
            rest = chain(batch[first:], chain.from_iterable(batches))
            evidence = list(islice(rest, _QUOTING_LINES))
            lines, before = chain(evidence, rest), batch[max(0, first - 10) : first]
            yield unquoted_rows(lines) if is_quoted([*before, *evidence]) else map(_split_at_tabs, lines)
            return


def _csv_rows(stream: Stream, options: ReadOptions, separator: str) -> Iterator[Row]:
    return csv_rows(stream, stream_lines(stream, options.encoding), separator, trusts_quotes=bool(options.columns))


def _own_rows(stream: Stream, options: ReadOptions, separator: str) -> Iterator[Row]:
    """Exactly as we were given them, without the apostrophe that keeps a spreadsheet from running a cell."""
    lines = chain.from_iterable(line_batches(stream, options.encoding, trim=False))
    for row in csv_rows(stream, lines, separator, trusts_quotes=True):
        yield [cell[1:] if _KEPT_FROM_RUNNING.match(cell) else cell for cell in row]
