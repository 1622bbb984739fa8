"""Pairs as TSV, one row each, and the small JSON file beside it that says what the columns are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from isogloss.corpora.languages import code_of_tag
from isogloss.corpora.streams import create_text
from isogloss.errors import UserError
from isogloss.files import read_json, whole_file, write_json

FORMAT = 1
_BREAKS = str.maketrans("\t\n\r", "   ")


@dataclass(frozen=True)
class Sidecar:
    columns: tuple[str | None, ...]
    languages: tuple[str | None, str | None]
    header: bool


def sidecar_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def tsv_line(row: Sequence[object]) -> str:
    r"""Quotes are plain text. A tab or line end inside a cell becomes a space.

    >>> tsv_line([1.5, '"Hi"', "a\tb\nc"])
    '1.5\t"Hi"\ta b c\n'
    """
    line = "\t".join(map(str, row))
    if line.count("\t") >= len(row) or "\n" in line or "\r" in line:
        line = "\t".join(str(cell).replace("\r\n", " ").translate(_BREAKS) for cell in row)
    return line + "\n"


def write_rows(path: Path, rows: Iterable[Sequence[object]], **description: Any) -> int:
    """`write_blocks`, for rows of cells."""
    return write_blocks(path, map(tsv_line, rows), **description)


def write_blocks(
    path: Path,
    blocks: Iterable[str],
    *,
    columns: Sequence[str | None],
    languages: Sequence[str | None],
    header: Sequence[str] | None = None,
    model: str | None,
    settings: Mapping[str, Any],
) -> int:
    """Write `blocks` of TSV lines and their sidecar, whole or not at all, and return the number of lines.

    `columns` names each column, with "source" and "target" among the names, and `languages` are those two's.
    A name that ends in .gz, .bz2, .xz or .zst gives a compressed file.
    """
    count = 0
    with whole_file(path) as scratch:
        with create_text(scratch) as file:
            for block in chain([tsv_line(header)] if header else [], blocks):
                file.write(block)
                count += block.count("\n")
        description = {"format": FORMAT, "columns": list(columns), "languages": list(languages)}
        flags = {"header": True} if header else {}
        write_json(sidecar_path(path), {**description, **flags, "model": model, "settings": dict(settings)})
    return count - bool(header)


def read_sidecar(path: Path) -> Sidecar | None:
    """What the sidecar of `path` says. A JSON file of that name that some other program wrote is passed over."""
    file = sidecar_path(path)
    content = read_json(file) if file.is_file() else None
    if not (isinstance(content, dict) and {"format", "columns", "languages"} <= content.keys()):
        return None
    if content["format"] != FORMAT:
        raise UserError(f"{file} has format {content['format']}, not {FORMAT}; upgrade isogloss, or delete that file")
    match content:
        case {"columns": [*columns], "languages": [str() | None as source, str() | None as target]} if (
            "source" in columns and "target" in columns
        ):
            languages = code_of_tag(source or ""), code_of_tag(target or "")
            return Sidecar(tuple(columns), languages, bool(content.get("header")))
    raise UserError(f"{file} does not name a source column, a target column and two languages; correct or delete it")
