"""Which row of a grid is its header, and which columns hold the sentences."""

import logging
import re
from collections.abc import Sequence

from isogloss.corpora.formats.table import NotParallelError, english_first
from isogloss.corpora.languages import ENGLISH, is_well_known, same_language
from isogloss.corpora.naming import label_language, label_role
from isogloss.corpora.options import ReadOptions, as_typed
from isogloss.errors import UserError, suggestion

logger = logging.getLogger(__name__)

type Row = Sequence[str]

MAX_TITLE_ROWS = 10

_NUMBER = re.compile(r"[-+]?[\d.,]++(?:[eE][-+]?\d+)?|[-+]?(?:nan|inf)")
_LETTER = re.compile(r"[^\W\d_]")
_IDENTIFIER = re.compile(r"(?=[!-~]+$).*(?:\d|\w[./:]++\w|_).*")
# Indonesian and Norwegian, or a row's number.
_ALSO_A_COUNTER = re.compile(r"(id|no|nr)\.?", re.IGNORECASE)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Row], options: ReadOptions) -> int | None:
    """The place of the header among the first rows, none of them blank. What comes before it is a title."""
    wide = [place for place, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if filled(row) > 1]
    for place in wide:
        if _is_surely_header(rows[place], options):
            return place
    return wide[0] if wide and _is_likely_header(rows[wide[0]], rows[wide[0] + 1 :], options) else None


def text_columns(name: str, header: Row | None, rows: Sequence[Row], options: ReadOptions) -> dict[int, str | None]:
    """The columns that hold sentences, source first, each with the language that the header gives it."""
    width = len(header) if header else max(map(len, rows), default=0)
    values = [[text for row in rows if place < len(row) and (text := row[place].strip())] for place in range(width)]
    if options.columns:
        chosen = [_named_column(name, column, header, width) for column in options.columns]
        if chosen[0] == chosen[1]:
            raise UserError(f"{name}: columns={as_typed(options.columns)} names one column twice; give two")
        return {place: label_language(header[place], options) if header else None for place in chosen}
    languages = _header_languages(header or (), values, options)
    if len(set(languages.values())) > 1:
        return english_first(languages)
    roles = [label_role(label) for label in header or [""] * width]
    by_role = [roles.index(role) for role in ("target", "source") if role in roles]
    by_content = [place for place in _columns_of_text(values) if roles[place] != "other"]
    chosen = sorted(list(dict.fromkeys([*list(languages)[:1], *by_role, *by_content]))[:2])
    if len(chosen) < 2:
        raise NotParallelError(f"{name} does not have two columns of text; give a sentence and its translation a row")
    if roles[chosen[0]] == "target" or roles[chosen[1]] == "source":
        chosen.reverse()
    guessed = set(chosen) - {*languages, *by_role}
    if guessed and any(_has_spaces(values[place]) for place in by_content if place not in chosen):
        numbers = as_typed([place + 1 for place in chosen])
        logger.warning(
            f"{name} has more than two columns of text; reading columns={numbers}, which that key can change"
        )
    return {place: languages.get(place) for place in chosen}


def _is_surely_header(row: Row, options: ReadOptions) -> bool:
    names = {_plain(cell) for cell in row}
    wanted = [_plain(column) for column in options.columns or () if not str(column).isdecimal()]
    if wanted and names.issuperset(wanted):
        return True
    languages = {label_language(cell, options) for cell in row} - {None}
    return (ENGLISH in languages and len(languages) > 1) or {"source", "target"} <= set(map(label_role, row))


def _is_likely_header(row: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Weaker signs, which count in the first row alone. In a word list, "be" and "text" are entries."""
    codes = [code for cell in row if not _ALSO_A_COUNTER.fullmatch(cell) and (code := label_language(cell, options))]
    is_above_sentences = _has_spaces(["".join(map(str.strip, other)) for other in below])
    likely = [code for code in codes if options.names(code) or (is_above_sentences and is_well_known(code))]
    roles = {_plain(cell) for cell in row if label_role(cell)}
    has_two_languages = any(not same_language(code, likely[0]) for code in likely)
    if codes.count(ENGLISH) == 1 or has_two_languages or len(roles) + bool(likely) > 1:
        return True
    return len(below) > 1 and any(
        _LETTER.search(cell)
        and not _NUMBER.fullmatch(cell)
        and all(place < len(other) and _NUMBER.fullmatch(other[place]) for other in below)
        for place, cell in enumerate(row)
    )


def _header_languages(header: Row, values: list[list[str]], options: ReadOptions) -> dict[int, str]:
    found = {place: code for place, label in enumerate(header) if (code := label_language(label, options))}
    has_other_text = any(place not in found for place in _columns_of_text(values))
    for place in [place for place in found if _ALSO_A_COUNTER.fullmatch(header[place].strip())]:
        is_needed = len(found) == 2 and not has_other_text
        if not (_is_text(values[place]) and (is_needed or options.names(found[place]) or _has_spaces(values[place]))):
            del found[place]
    return found


def _named_column(name: str, column: str | int, header: Row | None, width: int) -> int:
    names = [_plain(label) for label in header or ()]
    if _plain(column) in names:
        return names.index(_plain(column))
    if str(column).isdecimal():
        if 1 <= int(column) <= width:
            return int(column) - 1
        raise UserError(f"{name} has no column {column}; in columns=, give numbers from 1 to {width}")
    fix = suggestion(str(column), header) if header else "no row holds both names, so correct them or give numbers"
    raise UserError(f"{name} has no column named {column} (columns=); {fix}")


def _columns_of_text(values: list[list[str]]) -> list[int]:
    """Those that are not numbers, identifiers, addresses or labels; failing two of these, any with letters."""
    strict = [place for place, column in enumerate(values) if _is_text(column) and not _is_label(column)]
    if len(strict) > 1:
        return strict
    return [
        place
        for place, column in enumerate(values)
        if any(_LETTER.search(value) and not _NUMBER.fullmatch(value) for value in column)
    ]


def _is_text(column: list[str]) -> bool:
    return 2 * sum(1 for value in column if _LETTER.search(value) and not _IDENTIFIER.fullmatch(value)) > len(column)


def _is_label(column: list[str]) -> bool:
    return 2 * len(set(column)) <= len(column) and all(value.isascii() and " " not in value for value in column)


def _has_spaces(column: list[str]) -> bool:
    return 2 * sum(" " in value for value in column) > len(column)


def _plain(label: object) -> str:
    return str(label).strip().casefold()
