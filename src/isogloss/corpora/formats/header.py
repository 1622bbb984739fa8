"""Which row of a grid is its header, and which languages it names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from isogloss.corpora.contents import NULLS, NUMBER, are_sentences, has_words
from isogloss.corpora.languages import ENGLISH, code_of_tag, is_usual_pivot, is_well_known, same_language
from isogloss.corpora.naming import is_likely, is_short_word, label_language, label_parts, label_role
from isogloss.corpora.options import ReadOptions

type Row = Sequence[str]

MAX_TITLE_ROWS = 10

# Indonesian and Norwegian, or a row's number.
ALSO_A_COUNTER = re.compile(r"(?:\w+[ _.])?(id|no|nr)\.?", re.IGNORECASE)
_ASCII_NAME = re.compile(r"[a-z]\w*(?: \w+){0,2}", re.ASCII)
_DIGITS = re.compile(r"\d+")


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def column(rows: Sequence[Row], place: int) -> list[str]:
    """The cells that hold something, stripped."""
    return [text for row in rows if place < len(row) and (text := row[place].strip()) and text not in NULLS]


def plain(label: object) -> str:
    return str(label).strip().casefold()


def find_header(rows: Sequence[Row], options: ReadOptions, *, named: Sequence[str] = ()) -> int | None:
    """The place of the header among the first rows, none of them blank. What comes before it is a title.

    `named` are the languages in the file's name.
    """
    wide = [place for place, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if filled(row) > 1]
    wanted = [plain(name) for name in options.columns or () if not name.isdecimal()]
    for place in wide:
        row, below = rows[place], rows[place + 1 :]
        if (wanted and set(map(plain, row)).issuperset(wanted)) or {"source", "target"} <= set(map(label_role, row)):
            return place
        if _names_two_languages(row, below, options, named=named, is_first=place == wide[0]):
            return place
    return wide[0] if wide and _is_likely_header(rows[wide[0]], rows[wide[0] + 1 :], options, named) else None


def header_languages(header: Row, options: ReadOptions) -> dict[int, str]:
    """The languages in columns' names. Other words are allowed where two share them, as in title_en and title_sw."""
    found = {place: code for place, label in enumerate(header) if (code := label_language(label, options))}
    sharing: dict[str, dict[int, str]] = defaultdict(dict)
    for place, label in enumerate(header):
        code, rest = (None, "") if place in found else label_parts(label, options)
        if code and label_role(rest) not in ("other", "language"):
            sharing[rest][place] = code
    for group in sharing.values():
        if len(set(group.values())) > 1 and any(is_usual_pivot(code) or options.names(code) for code in group.values()):
            found |= group
    return dict(sorted(found.items()))


def _languages_above(row: Row, below: Sequence[Row], options: ReadOptions) -> dict[int, str]:
    """Those of a row's languages that could name a column. A code above more codes is a label on every row."""
    found = header_languages(row, options)
    if found and not below:
        others = [cell for place, cell in enumerate(row) if place not in found and has_words(cell)]
        return {} if are_sentences(others) else found
    return {place: code for place, code in found.items() if not _repeats(row[place], column(below, place))}


def _repeats(cell: str, below: Sequence[str]) -> bool:
    """Numbers aside, as ids such as en-0001 differ only in those."""
    cell, *others = (_DIGITS.sub("", text.strip()) for text in (cell, *below))
    return cell in others and all(other == cell or code_of_tag(other) for other in others)


def _names_two_languages(
    row: Row, below: Sequence[Row], options: ReadOptions, *, named: Sequence[str], is_first: bool
) -> bool:
    found = _languages_above(row, below, options)
    codes = set(found.values())
    if len(codes) < 2:
        return False
    if all(map(options.names, codes)):
        return True
    if ENGLISH not in codes:
        plain_codes = {code for place, code in found.items() if not is_short_word(row[place])}
        likely = {code for code in plain_codes if is_likely(code, options)}
        names = {code for place, code in found.items() if not code_of_tag(row[place])}
        has_pivot = any(map(is_usual_pivot, plain_codes)) and len(plain_codes) > 1
        is_above_sentences = _is_above_sentences(below)
        if not (has_pivot and (len(likely) > 1 or len(names) > 1 or is_above_sentences)):
            return False
    return not _may_be_entry(row, found, below, named=named, is_first=is_first)


def _may_be_entry(
    row: Row, found: dict[int, str], below: Sequence[Row], *, named: Sequence[str], is_first: bool
) -> bool:
    """Whether two short codes, such as `in` and `en`, may as well be a word and its translation."""
    if len(found) != 2 or not all(len(row[place].strip()) <= 3 for place in found):
        return False
    has_word = any(is_short_word(row[place]) for place in found)
    if _is_above_sentences(below):
        return has_word and not is_first and bool(named)
    is_against_name = len(named) > 1 and not all(any(same_language(a, b) for b in named) for a in found.values())
    return not is_first or is_against_name or any(plain(row[place]) == "in" for place in found)


def _is_likely_header(row: Row, below: Sequence[Row], options: ReadOptions, named: Sequence[str]) -> bool:
    """Weaker signs, which count in the first row alone. In a word list, "be" and "text" are entries."""
    found = _languages_above(row, below, options)
    if _may_be_entry(row, found, below, named=named, is_first=True) and not all(map(options.names, found.values())):
        return False
    codes = [code for place, code in found.items() if not ALSO_A_COUNTER.fullmatch(row[place])]
    is_above_sentences = _is_above_sentences(below)
    likely = [code for code in codes if options.names(code) or (is_above_sentences and is_well_known(code))]
    roles = {plain(cell) for place, cell in enumerate(row) if label_role(cell) and cell not in column(below, place)[:1]}
    has_two_languages = any(not same_language(code, likely[0]) for code in likely)
    # In a word list with Spanish, French or Dutch, `en` is a word.
    is_word = not is_above_sentences and any(plain(row[place]) == "en" and place for place in found) and len(row) == 2
    has_english = codes.count(ENGLISH) == 1 and not (is_word and not roles and len(codes) == 1)
    if has_english or has_two_languages or len(roles) + bool(likely) > 1:
        return True
    if is_above_sentences and _is_in_another_script(row, below):
        return True
    return len(below) > 1 and any(
        has_words(cell) and all(place < len(other) and NUMBER.fullmatch(other[place]) for other in below)
        for place, cell in enumerate(row)
    )


def _is_in_another_script(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is a few distinct ASCII words, above a column that has no ASCII letters at all."""
    names = [plain(cell) for cell in row if cell.strip()]
    if len(set(names)) < len(names) or not all(map(_ASCII_NAME.fullmatch, names)):
        return False
    columns = (column(below, place) for place, cell in enumerate(row) if cell.strip())
    return any(
        len(cells) > 2 and all(map(has_words, cells)) and not re.search("[A-Za-z]", "".join(cells)) for cells in columns
    )


def _is_above_sentences(below: Sequence[Row]) -> bool:
    return are_sentences(["".join(map(str.strip, row)) for row in below])
