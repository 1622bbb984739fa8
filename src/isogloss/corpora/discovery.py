"""The tables in a file, a zip or a folder."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from isogloss.corpora.formats.delimited import has_tabs, open_csv, open_tsv
from isogloss.corpora.formats.memories import open_po, open_tmx, open_xliff
from isogloss.corpora.formats.moses import AlignedFiles
from isogloss.corpora.formats.records import open_jsonl, open_parquet
from isogloss.corpora.formats.table import NotParallelError, Table
from isogloss.corpora.formats.workbook import open_workbook
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.naming import name_languages, side_of
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.sidecar import read_sidecar
from isogloss.corpora.streams import Stream, open_stream, zip_members
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

FORMATS = "TSV, CSV, xlsx, JSON Lines, Parquet, TMX, XLIFF, PO or line-aligned files like corpus.en and corpus.sw"

_READERS: dict[str, Callable[[Stream, ReadOptions], list[Table]]] = {
    **dict.fromkeys([".tsv", ".tab"], open_tsv),
    ".csv": open_csv,
    **dict.fromkeys([".xlsx", ".xlsm"], open_workbook),
    **dict.fromkeys([".jsonl", ".ndjson"], open_jsonl),
    **dict.fromkeys([".parquet", ".pq"], open_parquet),
    ".tmx": open_tmx,
    **dict.fromkeys([".xliff", ".xlf", ".sdlxliff", ".mqxliff", ".mxliff"], open_xliff),
    ".po": open_po,
}
_UNREAD_FORMATS = {".xls", ".ods", ".numbers", ".doc", ".docx", ".pdf", ".tar", ".tgz", ".7z", ".rar", ".mo"}
# Hidden files, an office program's lock files and documentation.
_NOT_DATA = re.compile(r"[.~].*|__MACOSX|(?:readme|licen[cs]e|copying|citation|changelog|notice)\b.*", re.IGNORECASE)

type Group = dict[Stream, str]


def find_tables(path: Path, options: ReadOptions) -> list[Table]:
    """`path` is a folder, a zip, a file, one of several line-aligned files, or the start of their names."""
    if path.is_dir():
        tables = _tables_among(_folder_streams(path), options)
    elif not path.exists() and (aligned := _aligned_by_prefix(path, options)):
        tables = aligned
    elif (stream := open_stream(path)).suffix == ".zip":
        tables = _tables_among(_zip_streams(path), options)
    else:
        tables = _named_file(stream, options)
    if not tables:
        raise UserError(f"{path} holds no parallel text; give {FORMATS}")
    return tables


def has_reader(name: str) -> bool:
    return Stream(Path(name)).suffix in _READERS


def _named_file(stream: Stream, options: ReadOptions) -> list[Table]:
    if tables := _by_sidecar_or_suffix(stream, options):
        return tables
    if stream.suffix in _UNREAD_FORMATS:
        raise UserError(f"{stream} is in a format that is not read; unpack it or save it as {FORMATS}")
    if side_of(stream.name, options):
        for group in _aligned_groups(_beside(stream.path), options):
            if stream in group and not _are_tables(group, options):
                if group[stream] != ENGLISH and ENGLISH in group.values() and len(options.languages or ()) < 2:
                    group = {file: side for file, side in group.items() if file == stream or side == ENGLISH}
                return [AlignedFiles(group, options)]
    return (open_jsonl if stream.suffix == ".json" else open_tsv)(stream, options)


def _tables_among(streams: list[Stream], options: ReadOptions) -> list[Table]:
    groups = [group for group in _aligned_groups(streams, options) if not _are_tables(group, options)]
    tables: list[Table] = [AlignedFiles(group, options) for group in groups]
    aligned = {stream for group in groups for stream in group}
    for stream in streams:
        if stream in aligned:
            continue
        if found := _by_sidecar_or_suffix(stream, options):
            tables += found
        elif _may_be_tsv(stream, options) and next(stream.blocks(), None) and has_tabs(stream, options):
            tables += _unless_notes(stream, options)
        elif stream.suffix in _UNREAD_FORMATS:
            logger.warning(f"{stream} is passed over, as its format is not read")
        elif stream.suffix == ".txt" or side_of(stream.name, options):
            logger.warning(f"{stream} is passed over, as it has neither two columns nor a line-aligned partner")
    return sorted(tables, key=lambda table: str(table.stream))


def _may_be_tsv(stream: Stream, options: ReadOptions) -> bool:
    """For names like pairs.txt and crawl.en-sw."""
    ends_in_pair = "-" in stream.suffix and name_languages(PurePosixPath(stream.suffix), options)
    return stream.suffix == ".txt" or bool(ends_in_pair)


def _unless_notes(stream: Stream, options: ReadOptions) -> list[Table]:
    try:
        return open_tsv(stream, options)
    except NotParallelError:
        logger.warning(f"{stream} is passed over, as it does not have two columns of text")
        return []


def _by_sidecar_or_suffix(stream: Stream, options: ReadOptions) -> list[Table]:
    if stream.member is None and (sidecar := read_sidecar(stream.path)):
        return open_tsv(stream, options, sidecar)
    if stream.suffix not in _READERS:
        return []
    if stream.member is None:
        open_stream(stream.path)
    return _READERS[stream.suffix](stream, options)


def _aligned_by_prefix(prefix: Path, options: ReadOptions) -> list[Table]:
    streams = [stream for stream in _beside(prefix) if stream.path.name.startswith(f"{prefix.name}.")]
    return [AlignedFiles(group, options) for group in _aligned_groups(streams, options)]


def _aligned_groups(streams: Iterable[Stream], options: ReadOptions) -> list[Group]:
    groups: dict[PurePosixPath, Group] = defaultdict(dict)
    for stream in streams:
        side = None if stream.suffix in _READERS else side_of(stream.name, options)
        # A file and its compressed copy are one side.
        if side and side[1] not in groups[side[0]].values():
            groups[side[0]][stream] = side[1]
    return [group for group in groups.values() if len(group) > 1]


def _are_tables(group: Group, options: ReadOptions) -> bool:
    """Whether files such as kat.txt and swh.txt each hold pairs of their own."""
    return ENGLISH not in group.values() and all(file.suffix == ".txt" and has_tabs(file, options) for file in group)


def _beside(path: Path) -> list[Stream]:
    files = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    return [Stream(file) for file in files if file.is_file()]


def _folder_streams(folder: Path) -> list[Stream]:
    return [
        stream
        for file in _files_under(folder, set())
        for stream in (_zip_streams(file) if file.suffix.lower() == ".zip" else [Stream(file)])
    ]


def _files_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, each folder once."""
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir()):
        if _NOT_DATA.fullmatch(entry.name):
            continue
        if not entry.is_dir():
            yield from [entry] if entry.is_file() or entry.is_symlink() else []
        elif entry.resolve() not in seen:
            yield from _files_under(entry, seen)


def _zip_streams(path: Path) -> list[Stream]:
    return [
        stream
        for stream in zip_members(path)
        if not any(map(_NOT_DATA.fullmatch, PurePosixPath(stream.member or "").parts))
    ]
