"""The one table of what a file's suffix names, for reading and for writing."""

from typing import Literal

type FormatName = Literal["tsv", "csv", "xlsx", "jsonl", "parquet", "tmx", "xliff", "po", "other"]

_SUFFIXES: dict[FormatName, str] = {
    "tsv": ".tsv .tab",
    "csv": ".csv",
    "xlsx": ".xlsx .xlsm",
    "jsonl": ".jsonl .ndjson .json",
    "parquet": ".parquet .pq",
    "tmx": ".tmx",
    "xliff": ".xliff .xlf .sdlxliff .mqxliff .mxliff",
    "po": ".po",
    # Formats that are neither read nor written.
    "other": ".7z .arrow .db .doc .docx .feather .htm .html .mo .npy .npz .numbers .ods .odt .pdf .pkl .rar .rtf "
    ".sqlite .tar .tbx .tgz .xls .xlsb .xml .yaml .yml .zip",
}
FORMAT_OF: dict[str, FormatName] = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
READ_ONLY = frozenset({".xlsm", ".json"})
"""Suffixes of formats that we write, under which other programs would expect something else."""
