"""Which format a file is in: the one that its first bytes show, else the one that its suffix names."""

from collections.abc import Sequence

from isogloss.corpora.formats.delimited import Csv, Tsv, has_tabs
from isogloss.corpora.formats.po import Po
from isogloss.corpora.formats.records import JsonLines, Parquet
from isogloss.corpora.formats.suffixes import FORMAT_OF, FormatName
from isogloss.corpora.formats.table import Format, NotParallelError, PassedOver, Table
from isogloss.corpora.formats.tmx import Tmx
from isogloss.corpora.formats.workbook import Workbook
from isogloss.corpora.formats.xliff import Xliff
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.sidecar import Sidecar, read_sidecar, sidecar_path
from isogloss.corpora.streams import Stream, open_stream
from isogloss.errors import UserError
from isogloss.files import read_json

FORMATS = "TSV, CSV, xlsx, JSON Lines, Parquet, TMX, XLIFF, PO or line-aligned files like corpus.en and corpus.sw"

_READERS: dict[FormatName | None, Format] = {
    "tsv": Tsv(),
    "csv": Csv(),
    "xlsx": Workbook(),
    "jsonl": JsonLines(),
    "parquet": Parquet(),
    "tmx": Tmx(),
    "xliff": Xliff(),
    "po": Po(),
}


def named_format(stream: Stream, options: ReadOptions | None = None) -> Format | None:
    """The reader that the suffix names. The user's come before ours."""
    return (options.formats if options else {}).get(stream.suffix) or _READERS.get(FORMAT_OF.get(stream.suffix))


def open_file(stream: Stream, options: ReadOptions) -> Sequence[Table | PassedOver]:
    """The tables in a file. One that shows and names no format is TSV."""
    if stream.member is None:
        open_stream(stream.path)
    if own := options.formats.get(stream.suffix):
        return own.open(stream, options)
    if sidecar := _sidecar_of(stream):  # It is TSV, whatever its name.
        return Tsv().open(stream, options, sidecar)
    start, named = stream.start(), named_format(stream)
    for reader in [*options.formats.values(), *_READERS.values()]:
        if reader.recognises(start):
            return reader.open(stream, options)
    if FORMAT_OF.get(stream.suffix) == "other" and not _is_tsv(stream, start, options):
        raise NotParallelError(f"{stream} is in a format that is not read; unpack it or save it as {FORMATS}")
    if named is None or (not isinstance(named, Csv | Tsv) and _is_tsv(stream, start, options)):
        named = Tsv()
    return named.open(stream, options)


def _sidecar_of(stream: Stream) -> Sidecar | None:
    if stream.member is not None:
        return None
    try:
        return read_sidecar(stream.path)
    except UserError:
        match read_json(sidecar_path(stream.path)):
            case {"columns": [*columns]} if "source_id" in columns:
                raise NotParallelError(f"{stream} holds ids and no sentences; mine without write_ids=true") from None
        raise


def _is_tsv(stream: Stream, start: bytes, options: ReadOptions) -> bool:
    """Whether a file with the suffix of another format holds lines with tabs in them."""
    try:
        return not start.lstrip().startswith((b"<", b"{", b"[", b"#")) and has_tabs(stream, options)
    except UserError:  # It is no text, and the reader that it names says what is wrong with it.
        return False
