"""CSV and JSON Lines."""

import csv
import json
import re
from pathlib import Path

from isogloss.corpora.streams import create_text
from isogloss.corpora.writers.records import Cell, Records

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029]")  # JSON allows them, but many programs end a line there


def write_csv(path: Path, records: Records) -> int:
    count = 0
    with create_text(path) as file:
        file.write("\ufeff")  # without it, Excel reads the system's code page
        csv.writer(file).writerow(map(_as_text, records.fields))
        writer = csv.writer(file, quoting=csv.QUOTE_STRINGS)
        for row in records.rows:
            writer.writerow(map(_as_text, row))
            count += 1
    return count


def _as_text(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula, even in quotes. The reader takes the apostrophe off.

    >>> [_as_text(cell) for cell in ("=1+1", "'=1+1", "'tis", -1.5)]
    ["'=1+1", "''=1+1", "'tis", -1.5]
    """
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def write_jsonl(path: Path, records: Records) -> int:
    count, encode = 0, json.JSONEncoder(ensure_ascii=False).encode
    with create_text(path) as file:
        for row in records.rows:
            line = encode(dict(zip(records.fields, row, strict=True)))
            file.write(_OTHER_LINE_ENDS.sub(lambda end: json.dumps(end[0])[1:-1], line) + "\n")
            count += 1
    return count
