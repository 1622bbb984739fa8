"""Quotes in delimited text: whether a TSV file uses them as CSV does, and CSV rows that stray ones have joined."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import regex

from isogloss.corpora.contents import has_words
from isogloss.corpora.formats.grid import usual_width
from isogloss.corpora.formats.header import Row
from isogloss.corpora.streams import Stream
from isogloss.errors import UserError

_MAX_CELL_LINES = 200
_CELL = r'(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)'
_CELLS = re.compile(rf"(?:^|(?<=\t)){_CELL}")
_RECORD = re.compile(rf"(?:{_CELL}\t)*+{_CELL}")
_OPEN_RECORD = re.compile(rf'(?:{_CELL}\t)*+"(?:[^"]++|"")*+')
# The lines at hand may end inside a cell.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]++|"")*+)(?:"(?![^\t\n])|(\Z))')
# As prose has them: before a space, a line end or a closing mark, in a number, or in a script without spaces.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]"
_PUNCTUATION = regex.compile(rf"[,;|](?![^\s\"”’»)])|(?<=\d),(?=\d)|(?<={_UNSPACED})[,;](?={_UNSPACED})")


def is_quoted(lines: Sequence[str]) -> bool:
    r"""Whether a spreadsheet or pandas wrote these lines of TSV: every quote is CSV's, and there was cause for some.

    >>> is_quoted(['"Say ""no"" twice"\tKataa']), is_quoted(['"Stop."\t"Simama."']), is_quoted(['Say "no"\tKataa'])
    (True, False, False)
    """
    text = "\n".join(lines)
    position, cells = 0, []
    for match in _QUOTED_CELL.finditer(text):
        if '"' in text[position : match.start()]:
            return False
        position = match.end()
        cells += [match[1]] if match[2] is None else []
    if '"' in text[position:] or not cells:
        return False
    if any('""' in cell for cell in cells):
        return True
    bare = _QUOTED_CELL.sub("-", text)
    if any("\t" in cell or "\n" in cell for cell in cells):  # or two stray quotes, which leave the rows regular
        return _irregular_rows(bare) < _irregular_rows(text) or (len(cells) > 2 and not has_words(bare))
    if not any(map(has_words, re.split("[\t\n]", bare))):  # Some programs quote all text.
        return sum(map(bool, lines)) > 2
    return len(cells) > 2 and "," not in bare and all("," in cell for cell in cells)  # Excel quotes commas too.


def _irregular_rows(text: str) -> int:
    rows = [line.split("\t") for line in text.split("\n") if line]
    width = usual_width(rows)
    return sum(len(row) != width for row in rows)


def unquoted_rows(lines: Iterator[str]) -> Iterator[Row]:
    r"""The rows of TSV that `is_quoted`. A line whose quotes are not CSV's, as one added later may be, keeps them.

    >>> list(unquoted_rows(iter(['"a ""b""', 'c"\td', '"e\tf', 'g\th'])))
    [['a "b"\nc', 'd'], ['"e', 'f'], ['g', 'h']]
    """
    ahead: deque[str] = deque()
    while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
        if '"' not in line:
            yield line.split("\t")
            continue
        record, count = line, 0
        while count < _MAX_CELL_LINES and _OPEN_RECORD.fullmatch(record):
            ahead.extend(islice(lines, 1 if count == len(ahead) else 0))
            if count == len(ahead):
                break
            record, count = f"{record}\n{ahead[count]}", count + 1
        row = [_unquoted(cell) for cell in _CELLS.findall(record)] if _RECORD.fullmatch(record) else None
        if row is None or (count and _is_several_rows(row, "\t")):
            yield line.split("\t")
        else:
            yield row
            for _ in range(count):
                ahead.popleft()


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def csv_rows(stream: Stream, lines: Iterable[str], separator: str, *, trusts_quotes: bool) -> Iterator[Row]:
    """`lines` have no line ends."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    done = 0
    try:
        for row in reader:
            done += 1
            if reader.line_num != done:
                if not trusts_quotes and _is_several_rows(row, separator):
                    raise UserError(
                        f"{stream}, line {done}: quotes join this row and those up to line "
                        f"{reader.line_num} into one; remove them, or if it is one row, give columns="
                    )
                done = reader.line_num
            yield row
    except csv.Error as error:
        raise UserError(
            f"{stream}, line {done + 1}: not valid CSV ({error!s:.50}); "
            "close each quoted cell and double the quotes inside it, or save the file as TSV"
        ) from error


def _is_several_rows(row: Row, separator: str) -> bool:
    r"""Whether each of its lines has a whole row's cells, and a cell holds a separator that prose would not have.

    >>> _is_several_rows(["Stop,Simama\nGo", "Nenda"], ","), _is_several_rows(["Hello,\nfriend", "Jambo"], ",")
    (True, False)
    """
    if not any(separator in _PUNCTUATION.sub("", cell) for cell in row):
        return False
    between = re.compile(f"{re.escape(separator)}(?! )")
    widths = {len(between.split(line)) for line in separator.join(map(str.lstrip, row)).split("\n") if line}
    return len(widths) == 1 and min(widths) >= max(len(row), 2)
