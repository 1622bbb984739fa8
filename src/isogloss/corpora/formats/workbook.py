"""Excel workbooks. Each sheet with two columns of text is a table."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from isogloss.corpora.formats.grid import Grid
from isogloss.corpora.formats.header import Row
from isogloss.corpora.formats.records import cell_text
from isogloss.corpora.formats.table import Format, NotParallelError, PassedOver, Table, shows_two_languages
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream, check_archive
from isogloss.errors import UserError, first_line

if TYPE_CHECKING:
    import openpyxl

MAX_SHEET_ROWS = 1 << 20  # Excel's own limit.


class Workbook(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table | PassedOver]:
        with _workbook(stream) as workbook:
            is_visible = {sheet.title: sheet.sheet_state == "visible" for sheet in workbook.worksheets}
        tables: list[Table] = []
        faults, passed_over = [], []
        for title in is_visible:
            name = f"{stream}, sheet {title}"
            if not is_visible[title]:
                passed_over.append(PassedOver(name, "is hidden", is_expected=True))
                continue
            try:
                tables += Grid(stream, partial(_rows, stream, title), options, part=title).by_language()
            except UserError as error:
                if not (isinstance(error, NotParallelError) or options.columns):
                    raise
                faults.append(error)
                is_empty = isinstance(error, NotParallelError) and not error.sentences
                passed_over.append(replace(PassedOver.because(name, error), is_expected=is_empty))
        if not tables:
            raise (
                faults[0] if faults else NotParallelError(f"{stream} has no visible sheet; show the one with the text")
            )
        labelled = [table for table in tables if any(table.languages.values())]
        # Beside sheets with a header, one without is usually about the workbook.
        notes = [table for table in tables if labelled and table not in labelled and not shows_two_languages(table)]
        passed_over += [PassedOver(str(table), "names no language; add a header row to read it") for table in notes]
        return [*(table for table in tables if table not in notes), *passed_over]

    def recognises(self, start: bytes) -> bool:
        return start.startswith(b"PK\x03\x04") and b"xl/" in start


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
def _workbook(stream: Stream) -> Iterator["openpyxl.Workbook"]:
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
