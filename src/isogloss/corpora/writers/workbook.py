"""Excel workbooks."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

from isogloss.corpora.writers.records import Records, Row

if TYPE_CHECKING:
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

logger = logging.getLogger(__name__)

SHEET_ROWS = 1 << 20
CELL_CHARACTERS = 32_767  # in UTF-16, where an emoji is two

# What XML can't hold is written as _x001B_, and so is the underscore of any text that could be read as such.
_TO_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_workbook(path: Path, records: Records) -> int:
    from xlsxwriter import Workbook

    count = too_long = 0
    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as workbook:
        # A cell in the Text format stays text when someone types = or 1/2 into it.
        text = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        number = workbook.add_format({"valign": "top"})
        sheet, place = _new_sheet(workbook, records.fields), 1
        for row in records.rows:
            if not _fits(row):
                too_long += 1
                continue
            if place == SHEET_ROWS:
                sheet, place = _new_sheet(workbook, records.fields), 1
            for column, cell in enumerate(row):
                if isinstance(cell, int | float):
                    sheet.write_number(place, column, cell, number)
                elif cell:
                    sheet.write_string(place, column, cell, text)
            place, count = place + 1, count + 1
    if too_long:
        logger.warning(
            f"{records.path} lacks {too_long:,} rows with a cell over Excel's limit of {CELL_CHARACTERS:,} characters; "
            "the other formats keep them"
        )
    return count


def _new_sheet(workbook: "Workbook", fields: list[str]) -> "Worksheet":
    earlier = len(workbook.worksheets())
    sheet = workbook.add_worksheet(f"pairs {earlier + 1}" if earlier else "pairs")
    # XlsxWriter's own escaping misses sequences that overlap, as in _x0041_x0042_.
    sheet._escape_control_characters = lambda text: _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    sheet.freeze_panes(1, 0)
    bold = workbook.add_format({"bold": True, "num_format": "@"})
    for column, name in enumerate(fields):
        sheet.set_column(column, column, 60 if name in ("source", "target") else max(10, len(name) + 2))
        sheet.write_string(0, column, name, bold)
    return sheet


def _fits(row: Row) -> bool:
    long_cells = (cell for cell in row if isinstance(cell, str) and 2 * len(cell) > CELL_CHARACTERS)
    return all(len(cell.encode("utf-16-le")) <= 2 * CELL_CHARACTERS for cell in long_cells)
