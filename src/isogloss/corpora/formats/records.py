"""JSON Lines and Parquet. Nested fields become columns such as `translation.en`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from isogloss.corpora.encodings import Encodings
from isogloss.corpora.formats.grid import MAX_COLUMNS, Grid
from isogloss.corpora.formats.header import Row
from isogloss.corpora.formats.table import Format, Table
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream, check_expansion
from isogloss.corpora.text import stream_lines
from isogloss.errors import UserError, first_line

if TYPE_CHECKING:
    import pyarrow.parquet

_BATCH_ROWS = 4096


class JsonLines(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        # A language may first appear on the last line, so every line is looked at.
        fields: dict[str, object] = {}
        for record in _json_records(stream, options.encoding):
            fields |= record
            if len(fields) > MAX_COLUMNS:
                raise UserError(f"{stream} is over the limit of {MAX_COLUMNS:,} fields; give each line the same ones")
        names = list(fields)
        read = partial(_json_rows, stream, options.encoding, names)
        return Grid(stream, read, options, names=None if all(map(str.isdecimal, names)) else names).by_language()

    def recognises(self, start: bytes) -> bool:
        try:
            record = json.loads(start.lstrip().partition(b"\n")[0])
        except (ValueError, RecursionError):
            return False
        return isinstance(record, dict) and bool(record)


class Parquet(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        with _parquet_file(stream) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            check_expansion(stream, packed=stream.path.stat().st_size, unpacked=unpacked)
            names = _flat_table(file.schema_arrow.empty_table()).column_names
        return Grid(stream, partial(_parquet_rows, stream), options, names=names).by_language()

    def recognises(self, start: bytes) -> bool:
        return start.startswith(b"PAR1\x15")


def cell_text(value: object) -> str:
    """
    >>> [cell_text(value) for value in ("nan", float("nan"), None, 2, ["a"])]
    ['nan', '', '', '2', '["a"]']
    """
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode()
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)


def _json_rows(stream: Stream, encoding: Encodings, names: list[str]) -> Iterator[Row]:
    for record in _json_records(stream, encoding):
        yield [cell_text(record.get(name)) for name in names]


def _json_records(stream: Stream, encoding: Encodings) -> Iterator[dict[str, object]]:
    for number, line in enumerate(stream_lines(stream, encoding), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if "\\ud" in line or "\\uD" in line:
                json.dumps(record, ensure_ascii=False).encode()  # Half a surrogate pair is not text.
            if not isinstance(record, dict | list) or (isinstance(record, list) and dict in map(type, record)):
                raise ValueError("not one object")
            yield _flat_record(record if isinstance(record, dict) else dict(enumerate(record)))
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{stream}, line {number}: not JSON Lines ({getattr(error, 'msg', first_line(error))}); "
                'put one object on each line, as in {"en": "Hello", "sw": "Habari"}'
            ) from error


def _flat_record(record: dict[str, object] | dict[int, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= _flat_record(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def _parquet_rows(stream: Stream) -> Iterator[Row]:
    import pyarrow

    with _parquet_file(stream) as file:
        for batch in file.iter_batches(_BATCH_ROWS):
            columns = _flat_table(pyarrow.table(batch)).columns
            yield from zip(*(map(cell_text, column.to_pylist()) for column in columns), strict=True)


def _flat_table(table: "pyarrow.Table") -> "pyarrow.Table":
    while (flat := table.flatten()).column_names != table.column_names:
        table = flat
    return table


@contextmanager
def _parquet_file(stream: Stream) -> Iterator["pyarrow.parquet.ParquetFile"]:
    import pyarrow.parquet

    try:
        with stream.seekable() as source:
            yield pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise UserError(f"{stream} is not a valid Parquet file ({first_line(error)}); get a whole copy") from error
