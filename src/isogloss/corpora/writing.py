"""Pairs, written in the format that a file's suffix names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NotRequired, TypedDict, Unpack

from isogloss.corpora.formats.suffixes import FORMAT_OF, READ_ONLY, FormatName
from isogloss.corpora.sidecar import FORMAT, with_sidecars
from isogloss.corpora.streams import COMPRESSIONS, Stream
from isogloss.corpora.writers.parquet import write_parquet
from isogloss.corpora.writers.records import Row, Writer, as_records, unused_name
from isogloss.corpora.writers.text import write_csv, write_jsonl
from isogloss.corpora.writers.tmx import write_tmx
from isogloss.corpora.writers.tsv import has_score, tsv_line, tsv_rows, write_tsv
from isogloss.corpora.writers.workbook import write_workbook
from isogloss.errors import UserError
from isogloss.files import whole_file, write_json

_WRITERS: dict[FormatName, Writer] = {
    "csv": write_csv,
    "xlsx": write_workbook,
    "jsonl": write_jsonl,
    "parquet": write_parquet,
    "tmx": write_tmx,
}


class Description(TypedDict):
    """What the rows are, and how they were made."""

    columns: Sequence[str | None]
    """A name or None for each cell, with "source" and "target" among them."""
    languages: Sequence[str | None]
    """The source's and the target's."""
    model: str | None
    settings: Mapping[str, object]
    header: NotRequired[Sequence[str] | None]
    """The input's own, which TSV repeats."""
    scores: NotRequired[Iterable[float] | None]
    """For rows that were read from a file, the score that ordered them. TSV gains it only if it has an older one."""


def check_format(path: Path, *, languages: Sequence[str | None] | None = None, has_text: bool = True) -> None:
    """Refuse, before any work is done, a suffix that names a format which isn't written or can't hold these pairs."""
    name = _format(path)
    if name not in ("tsv", *_WRITERS) or Stream(path).suffix in READ_ONLY:
        raise UserError(
            f"{path} names a format that isogloss does not write; end it in .tsv, .csv, .xlsx, .jsonl, .parquet or .tmx"
        )
    if path.suffix.lower() in COMPRESSIONS and name in ("xlsx", "parquet"):
        raise UserError(f"{path} would be compressed twice; leave {path.suffix} off its name")
    if name == "tmx" and not has_text:
        raise UserError(f"{path} is TMX, which holds sentences and not ids; end its name in .tsv, .csv or .jsonl")
    if name == "tmx" and languages is not None and not all(languages):
        raise UserError(f"{path} is TMX, which needs the language of each side; give them, as in languages=[fra,wol]")


def is_tsv(path: Path) -> bool:
    """Whether `path` is written as TSV, which alone can't hold a tab or a line end inside a cell."""
    return _format(path) == "tsv"


def write_rows(path: Path, rows: Iterable[Row], **about: Unpack[Description]) -> int:
    """Write `rows` and their sidecar, whole or not at all, and return how many were written."""
    columns, languages = about["columns"], about["languages"]
    check_format(path, languages=languages, has_text="source" in columns and "target" in columns)
    if is_tsv(path):
        return write_blocks(path, map(tsv_line, rows), **about)
    header, scores, writer = about.get("header"), about.get("scores"), _WRITERS[_format(path)]
    records = as_records(path, rows, columns=columns, header=header, languages=languages, scores=scores)
    return _with_sidecar(path, lambda file: writer(file, records), {"fields": records.fields}, about)


def write_blocks(path: Path, blocks: Iterable[str], **about: Unpack[Description]) -> int:
    """`write_rows`, for rows that are TSV lines already, many to a block."""
    if not is_tsv(path):
        return write_rows(path, tsv_rows(blocks), **about)
    columns, header, scores, blocks = list(about["columns"]), about.get("header"), about.get("scores"), iter(blocks)
    first = next(blocks, "")
    blocks = chain([first], blocks)
    if scores is not None and has_score(columns, first.partition("\n")[0].split("\t")):
        width, name = len(columns), unused_name("filter_score", list(filter(None, columns)))
        scored = zip(tsv_rows(blocks), scores, strict=True)
        blocks = (tsv_line([*row[:width], f"{score:.6f}", *row[width:]]) for row, score in scored)
        columns, header = [*columns, name], header and [*header, name]
    layout = {"columns": columns, **({"header": True} if header else {})}
    return _with_sidecar(path, lambda file: write_tsv(file, blocks, header), layout, about)


def _format(path: Path) -> FormatName:
    return FORMAT_OF.get(Stream(path).suffix, "tsv")


def _with_sidecar(path: Path, write: Callable[[Path], int], layout: Mapping[str, object], about: Description) -> int:
    made = {"languages": list(about["languages"]), "model": about["model"], "settings": dict(about["settings"])}
    with ExitStack() as stack:
        # All are on the disk before any takes its name, and the pairs take theirs first.
        *sidecars, file = [stack.enter_context(whole_file(each)) for each in reversed(with_sidecars(path))]
        count = write(file)
        for sidecar in sidecars:
            write_json(sidecar, {"format": FORMAT, **layout, **made})
    return count
