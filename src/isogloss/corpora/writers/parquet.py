"""Parquet."""

from itertools import batched, chain
from pathlib import Path

from isogloss.corpora.writers.records import Records

_GROUP_ROWS = 1 << 16


def write_parquet(path: Path, records: Records) -> int:
    import pyarrow
    import pyarrow.parquet

    groups = batched(records.rows, _GROUP_ROWS)
    first = next(groups, ())
    example = first[0] if first else [0.0 if name == "score" else "" for name in records.fields]
    types = [pyarrow.scalar("" if cell is None else cell).type for cell in example]
    schema = pyarrow.schema(zip(records.fields, types, strict=True))
    count = 0
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for rows in filter(None, chain([first], groups)):
            writer.write_table(pyarrow.table([list(column) for column in zip(*rows, strict=True)], schema=schema))
            count += len(rows)
    return count
