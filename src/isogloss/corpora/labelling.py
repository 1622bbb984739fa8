"""The language of each column. Tags, names and `languages=` make claims, and the text is checked against them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from isogloss.corpora.contents import Cells, chinese_script, fits_script, has_none_of, identify, is_identifiable, size
from isogloss.corpora.formats.table import Table
from isogloss.corpora.languages import (
    ENGLISH,
    base_language,
    find_language,
    is_usual_pivot,
    language_name,
    named_script,
    same_language,
    script_of,
)
from isogloss.corpora.naming import language_in_name, pair_in_name
from isogloss.corpora.options import ReadOptions, as_typed

logger = logging.getLogger(__name__)

type ColumnLanguages = dict[int, str | None]
type Labels = tuple[str | None, str | None]
type Claim = tuple[str, str] | str
"""Two languages in column order, or one whose partner goes unsaid."""

_BYTES_TO_OVERRULE = 120


def column_languages(
    tables: Sequence[tuple[Table, Path]], options: ReadOptions, *, may_select: bool = False
) -> list[ColumnLanguages]:
    """For each table, which comes with the path that the user gave for it.

    If it `may_select`, languages=[kat,swh] labels no columns where the files show that it means two beside English.
    """
    said = [_said_by(table, root, options) for table, root in tables]
    named = {code for codes in said for code in codes}
    key: Claim | None = options.pair
    if options.pair and len(options.languages or ()) == 1:
        key = options.pair[1]
    elif may_select and options.pair and ENGLISH not in options.pair:
        is_alone = [any(len(codes) == 1 and same_language(codes[0], code) for codes in said) for code in options.pair]
        is_beside_english = any(ENGLISH in codes and any(map(options.names, codes)) for codes in said)
        key = None if all(is_alone) or is_beside_english else key
    return [_with_scripts(table, _label(table, root, options, key, named), options) for table, root in tables]


def _said_by(table: Table, root: Path, options: ReadOptions) -> list[str]:
    declared = [code for code in table.languages.values() if code]
    claim = None if len(declared) > 1 else next(_claims(table, root, options, key=None), None)
    return declared + ([claim] if isinstance(claim, str) else list(claim or ()))


def _label(table: Table, root: Path, options: ReadOptions, key: Claim | None, named: set[str]) -> ColumnLanguages:
    if len(table.languages) > 2:
        return dict(table.languages)
    first, second = table.languages.values()
    stated = options.pair if options.columns and options.pair == options.languages else None
    if first and second and (table.is_certain or stated):
        return dict(table.languages)
    if stated:
        return dict(zip(table.languages, _completed((first, second), stated), strict=True))
    text = _Text(table)
    labels: Labels = (first, second)
    for claim in () if first and second else _claims(table, root, options, key):
        if isinstance(claim, str) and not options.names(claim) and text.rules_out(claim, options, named):
            continue
        if first or second:
            labels = _completed(labels, (ENGLISH, claim) if isinstance(claim, str) else claim)
        else:
            labels = text.with_partner(claim, key) if isinstance(claim, str) else claim
        if all(labels):
            break
    found = text.corrected(labels)
    if found != labels:
        _report(table, labels, found)
    return dict(zip(table.languages, found, strict=True))


def _claims(table: Table, root: Path, options: ReadOptions, key: Claim | None) -> Iterator[Claim]:
    """The most telling first."""
    name = table.stream.name
    folders: list[PurePosixPath] = []
    with suppress(ValueError):
        folders = list(name.relative_to(root.as_posix()).parents)[:-1]
    outside = [root.name, root.absolute().parent.name] if root.is_file() else [root.absolute().name]

    def in_names(names: list[str], *, is_folder: bool = False) -> Iterator[Claim]:
        for each in names:
            if claim := pair_in_name(each, options) or language_in_name(each, options, is_folder=is_folder):
                yield claim

    yield from in_names([table.part or "", name.name])
    yield from in_names([folder.name for folder in folders], is_folder=True)
    yield from in_names(outside[:1] if table.stream.member and root.is_file() else [])
    # The folder that the user named, or that a file lies in, may be called anything, so the key comes first.
    yield from filter(None, [key])
    yield from in_names(outside)


def _completed(labels: Labels, pair: tuple[str, str]) -> Labels:
    first, second = labels
    if not (known := first or second):
        return pair
    others = [code for code in pair if not same_language(code, known)]
    other = others[0] if len(others) == 1 else None
    return first or other, second or other


class _Text:
    """The evidence in a table's two columns."""

    def __init__(self, table: Table) -> None:
        self.cells: list[Cells] = [table.sample(place) for place in table.languages]
        self.found = [identify(cells) for cells in self.cells]

    def is_in(self, side: int, code: str | None) -> bool:
        return bool(code and (found := self.found[side]) and same_language(found, code))

    def other_than(self, side: int, code: str) -> str | None:
        """What the column is in, if that is plainly not `code`, even to an identifier that is told to expect it."""
        if not self.found[side] or self.is_in(side, code) or not is_identifiable(code):
            return None
        found = identify(self.cells[side], expected=code)
        return found if found and not same_language(found, code) else None

    def rules_out(self, code: str, options: ReadOptions, named: set[str]) -> bool:
        """Whether a name such as `it` or `law` is no language here. `named` are those that any name suggests."""
        unplaced = [each for each in options.languages or () if not find_language(each, [ENGLISH, *named])]
        if is_identifiable(code):
            # Text that CLD2 can't name is enough if the user has named a language that no other file claims to be in.
            return all(
                self.other_than(side, code) or (unplaced and has_none_of(self.cells[side], code)) for side in (0, 1)
            )
        # A small language is taken for its big relative, so only the user's word for the text counts against it.
        return any(found and not is_usual_pivot(found) and find_language(found, unplaced) for found in self.found)

    def with_partner(self, code: str, key: Claim | None) -> Labels:
        """The partner of a lone language is the other one in `key`, or English, unless the text shows another."""
        if isinstance(key, tuple) and (own := [same_language(code, each) for each in key]).count(True) == 1:
            partner = key[own.index(False)]
            if partner == ENGLISH or (ENGLISH not in self.found and any(fits_script(c, partner) for c in self.cells)):
                return key
        for side in (0, 1) if ENGLISH not in self.found else ():
            found = self.found[side]
            is_pivot = found and is_usual_pivot(found) and not same_language(found, code)
            if is_pivot and fits_script(self.cells[1 - side], code) and (side == 0 or not self._may_be_english(code)):
                return (code, found) if side else (found, code)
        is_latin = any(fits_script(cells, ENGLISH) for cells in self.cells)
        return ENGLISH if is_latin else None, code

    def _may_be_english(self, code: str) -> bool:
        """Whether the first column is too short to tell, so that the second may be `code`, taken for a relative."""
        return not is_identifiable(code) and size(self.cells[0]) < _BYTES_TO_OVERRULE and script_of(code) != "Latn"

    def corrected(self, labels: Labels) -> Labels:
        first, second = labels[::-1] if self._is_swapped(labels) else labels
        first = self._relabelled(0, first, partner=second or self.found[1])
        return first, self._relabelled(1, second, partner=first)

    def _is_swapped(self, labels: Labels) -> bool:
        first, second = labels
        if self.is_in(0, first) or self.is_in(1, second):
            return False
        if self.is_in(0, second) or self.is_in(1, first):
            return True
        if not (first and second):
            return False
        fits = [fits_script(cells, code) for code in (first, second) for cells in self.cells]
        return fits == [False, True, True, False]

    def _relabelled(self, side: int, code: str | None, *, partner: str | None) -> str | None:
        found = self.other_than(side, code) if code else self.found[side]
        # Text in its partner's language is a missing translation, which is the filter's business.
        if not found or (partner and same_language(found, partner)):
            return code
        if not code:
            return found
        is_plain = size(self.cells[side]) >= _BYTES_TO_OVERRULE and (is_usual_pivot(code) or is_usual_pivot(found))
        return found if is_plain else code


def _report(table: Table, claimed: Labels, found: Labels) -> None:
    held, said = (" and ".join(language_name(code or "unknown") for code in labels) for labels in (found, claimed))
    fix = f"languages={as_typed([code or '?' for code in (claimed if all(claimed) else found)])}"
    if all(claimed):
        fix = f"if it is {said} after all, give columns= and {fix}"
    else:
        fix = f"if that is wrong, give its own, as in {fix}"
    if all(found):
        logger.warning(f"{table} is read as {held}, going by its text; {fix}")


def _with_scripts(table: Table, languages: ColumnLanguages, options: ReadOptions) -> ColumnLanguages:
    """Where the user names a script and a column doesn't, its text says which it is in."""
    wanted = [code for code in options.languages or () if named_script(code)]
    scripted = dict(languages)
    for place, code in languages.items():
        if not code or named_script(code):
            continue
        if asked := next((each for each in wanted if same_language(each, code)), None):
            cells, script, usual = table.sample(place), script_of(asked), script_of(code)
            has_rival = any(
                other and named_script(other) and same_language(other, asked) for other in languages.values()
            )
            if script in ("Hans", "Hant"):
                script = chinese_script(cells) or (usual if has_rival else script)
            elif not fits_script(cells, asked):
                script = usual if usual != script else "Zyyy"
            scripted[place] = f"{base_language(code)}_{script}"
    return scripted
