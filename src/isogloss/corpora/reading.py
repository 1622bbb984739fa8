"""One way in for every command that reads pairs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from isogloss.corpora.discovery import find_tables
from isogloss.corpora.formats.table import Pair, Sides, Table
from isogloss.corpora.languages import base_language, same_language
from isogloss.corpora.naming import name_languages, with_english, word_language
from isogloss.corpora.options import ReadOptions, as_typed
from isogloss.errors import UserError
from isogloss.files import digest, file_digest

__all__ = ["Pair", "PairFile", "ReadOptions", "open_pairs"]

type Languages = dict[int, str | None]


class PairFile:
    """The pairs in two columns of a table, read afresh on each pass. `skipped` counts the rest, for the last pass."""

    def __init__(self, table: Table, sides: Sides, languages: Languages, options: ReadOptions) -> None:
        table.check(sides)
        self._table, self._sides, self._options = table, sides, options
        self.languages = (languages[sides[0]], languages[sides[1]])
        self.header = list(table.header) if table.header else None
        self.columns = table.row_names(sides)
        """A name or None for each cell of a pair's `row`, with "source" and "target" among them, as in a sidecar."""
        self.paths = list(dict.fromkeys(stream.path for stream in table.streams(sides)))
        self.path = self.paths[-1]
        self.skipped: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Pair]:
        self.skipped = Counter()
        return self._table.pairs(self._sides, self.skipped)

    def __str__(self) -> str:
        return str(self._table)

    def is_empty(self) -> bool:
        return next(iter(self), None) is None

    def fingerprint(self) -> str:
        """A name for the files' content and the way that they are read."""
        members = [stream.member for stream in self._table.streams(self._sides)]
        how = (members, self._table.part, self._sides, self.header, self._options.columns, self._options.encoding)
        languages = [code and base_language(code) for code in self.languages]
        return digest([file_digest(path) for path in self.paths], tuple(languages), how)


def open_pairs(path: str | Path, options: ReadOptions | None = None) -> PairFile:
    """The one pair of languages in `path`, or the one that `options` picks.

    The source is the first of two `languages`, else the one that the file or `columns` puts first.
    """
    path, options = Path(path).expanduser(), options or ReadOptions()
    if len(options.languages or ()) > 2:
        raise UserError(f"languages={as_typed(options.languages or ())} is too many for pairs; give two")
    tables = [(table, table_languages(table, path, options)) for table in find_tables(path, options)]
    found = [(table, sides, codes) for table, codes in tables if (sides := _pick_sides(table, codes, options))]
    if not found:
        raise no_such_languages(path, [codes for _, codes in tables], options)
    if len(found) > 1:
        raise UserError(
            f"{path} holds {len(found)} sets of pairs, such as {found[0][0]} and {found[1][0]}; "
            "give one as a file of its own, or pick it with languages="
        )
    pairs = PairFile(*found[0], options)
    if pairs.is_empty():
        raise no_pairs(pairs)
    return pairs


def table_languages(table: Table, root: Path, options: ReadOptions) -> Languages:
    """The language of each text column: what the content declares, completed from names and `languages=`."""
    languages = dict(table.languages)
    known = [code for code in languages.values() if code]
    if len(languages) > 2 or len(known) == 2 or not (pair := _implied_pair(table, root, options)):
        return languages
    if not known:
        return dict(zip(languages, pair, strict=True))
    others = [code for code in pair if not same_language(code, known[0])]
    return {place: code or (others[0] if len(others) == 1 else None) for place, code in languages.items()}


def no_such_languages(path: Path, held: list[Languages], options: ReadOptions) -> UserError:
    codes = sorted({code for languages in held for code in languages.values() if code})
    return UserError(
        f"{path} holds {', '.join(codes) or 'no known language'}, which gives no pairs for "
        f"languages={as_typed(options.languages or ())}; choose from those, "
        "or if a file's name misleads, give columns= with the two languages in that order"
    )


def no_pairs(pairs: PairFile) -> UserError:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in pairs.skipped.items())
    return UserError(f"{pairs} has no pairs{f' ({reasons})' if reasons else ''}; give a file with translations in it")


def _implied_pair(table: Table, root: Path, options: ReadOptions) -> tuple[str, str] | None:
    if options.columns and options.pair and options.pair == options.languages:
        return options.pair
    name = table.stream.name
    inside: list[PurePosixPath] = []
    with suppress(ValueError):
        inside = list(name.relative_to(root.as_posix()).parents)[:-1]
    for candidate in [PurePosixPath(table.part or ""), name]:
        if pair := name_languages(candidate, options):
            return pair
    for folder in inside:
        code = word_language(folder.name, options)
        if pair := name_languages(folder, options) or (with_english(code, options) if code else None):
            return pair
    # The folder that the user named, or that a file lies in, may be called anything, so the key comes first.
    outside = [root, root.absolute().parent] if root.is_file() else [root.absolute()]
    implied = (name_languages(PurePosixPath(place.name), options) for place in outside)
    if table.stream.member and root.is_file() and (pair := next(implied)):
        return pair
    return options.pair or next(filter(None, implied), None)


def _pick_sides(table: Table, languages: Languages, options: ReadOptions) -> Sides | None:
    if options.pair:
        source, target = (
            [place for place, code in languages.items() if code and same_language(code, wanted)]
            for wanted in options.pair
        )
        return next(((first, second) for first in source for second in target if first != second), None)
    if len(languages) > 2:
        codes = list(dict.fromkeys(filter(None, languages.values())))
        raise UserError(f"{table} holds {', '.join(codes)}; pick two, as in languages={as_typed(codes[:2])}")
    first, second = languages
    return first, second
