"""Excel workbooks. Each sheet with two columns of text is a table."""

import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from isogloss.corpora.formats.columns import Row
from isogloss.corpora.formats.grid import Grid
from isogloss.corpora.formats.records import cell_text
from isogloss.corpora.formats.table import NotParallelError, Table
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream, check_archive
from isogloss.errors import UserError, first_line

logger = logging.getLogger(__name__)

MAX_SHEET_ROWS = 1 << 20  # Excel's own limit.


def open_workbook(stream: Stream, options: ReadOptions) -> list[Table]:
    with _workbook(stream) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    tables: list[Table] = []
    faults = []
    for title in titles:
        try:
            tables.append(Grid(stream, partial(_rows, stream, title), options, part=title))
        except UserError as error:
            if not (isinstance(error, NotParallelError) or options.columns):
                raise
            faults.append(error)
    if not tables:
        raise faults[0] if faults else NotParallelError(f"{stream} has no visible sheet; show the one with the text")
    labelled = [table for table in tables if any(table.languages.values())]
    for table in tables:
        if labelled and table not in labelled:
            logger.warning(f"{table} is passed over, as it names no language; add a header row to read it")
    return labelled or tables


def _rows(stream: Stream, title: str) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    with _workbook(stream) as workbook:
        sheet = workbook[title]
        sheet.reset_dimensions()  # Many programs declare a size that is wrong.
        for number, row in enumerate(sheet.iter_rows()):
            if number == MAX_SHEET_ROWS:
                raise UserError(f"{stream} is over the limit of {MAX_SHEET_ROWS:,} rows a sheet; save it as TSV")
            # An error such as #N/A is a translation that a formula did not find.
            yield ["" if cell.data_type == "e" else unescape(cell_text(cell.value)) for cell in row]


@contextmanager
def _workbook(stream: Stream) -> Iterator[Any]:
    import openpyxl

    try:
        with stream.seekable() as file:
            check_archive(stream, zipfile.ZipFile(file))
            with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which we don't read.
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(workbook):
                yield workbook
    except UserError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        raise UserError(
            f"{stream} is not a valid workbook ({first_line(error)}); save it again as .xlsx, without a password"
        ) from error
