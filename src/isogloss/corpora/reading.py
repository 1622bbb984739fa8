"""The pairs of two languages in a file or a folder."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from isogloss.corpora.discovery import find_tables, log_passed_over, no_parallel_text
from isogloss.corpora.formats.table import Pair, PassedOver, Sides, Table
from isogloss.corpora.labelling import ColumnLanguages, column_languages
from isogloss.corpora.languages import base_language, find_language, same_language
from isogloss.corpora.options import ReadOptions, as_typed
from isogloss.corpora.splits import splits_of
from isogloss.corpora.streams import Stream
from isogloss.errors import UserError
from isogloss.files import digest, file_digest

logger = logging.getLogger(__name__)

__all__ = ["Pair", "PairFile", "ReadOptions", "open_pairs"]

type Selection = tuple[Table, Sides, ColumnLanguages]


class PairFile:
    """The pairs in two columns of a table, read afresh on each pass. `skipped` counts the rest, for the last pass."""

    def __init__(self, table: Table, sides: Sides, languages: ColumnLanguages, options: ReadOptions) -> None:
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
        """A name for the files' content and the way that they are read. Stored runs hold it."""
        members = [stream.member for stream in self._table.streams(self._sides)]
        how = (members, self._table.part, self._sides, self.header, self._options.columns, self._options.encoding)
        languages = [code and base_language(code) for code in self.languages]
        return digest([file_digest(path) for path in self.paths], languages, how)


class _Joined(Table):
    """Several sets of pairs, one after another. Their other columns are kept if all have the same."""

    def __init__(self, path: Path, parts: Sequence[tuple[Table, Sides]]) -> None:
        self.stream, self._parts, self.languages = Stream(path), parts, {0: None, 1: None}
        layouts = {(table.header, tuple(table.row_names(sides))) for table, sides in parts}
        self._are_alike = len(layouts) == 1
        self.header, self._names = layouts.pop() if self._are_alike else (None, ("source", "target"))

    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        pairs = chain.from_iterable(table.pairs(own, skipped) for table, own in self._parts)
        return pairs if self._are_alike else (Pair(source, target, (source, target)) for source, target, _ in pairs)

    def sample(self, place: int) -> Sequence[str]:
        return [text for table, sides in self._parts for text in table.sample(sides[place])]

    def streams(self, sides: Sides) -> list[Stream]:
        return [stream for table, own in self._parts for stream in table.streams(own)]

    def check(self, sides: Sides) -> None:
        for table, own in self._parts:
            table.check(own)

    def row_names(self, sides: Sides) -> list[str | None]:
        return list(self._names)


def open_pairs(path: str | Path, options: ReadOptions | None = None) -> PairFile:
    """All that `path` holds of its one pair of languages, or of the pair that `options` picks.

    The source is the first of two `languages`, else the one that the file or `columns` puts first.
    """
    path, options = Path(path).expanduser(), options or ReadOptions()
    if len(options.languages or ()) > 2:
        raise UserError(f"languages={as_typed(options.languages or ())} is too many for pairs; give two")
    tables, passed_over = find_tables(path, options)
    if not tables:
        raise no_parallel_text(path, passed_over)
    labelled = list(zip(tables, column_languages([(table, path) for table in tables], options), strict=True))
    pair = _wanted_pair(path, labelled, options)
    found: list[Selection] = []
    for table, languages in labelled:
        if pair is None:
            first, second = languages
            found.append((table, (first, second), languages))
        elif partners := _pick_sides(table, languages, pair, options):
            found += [(table, sides, languages) for sides in partners]
        else:
            passed_over.append(left_out(table, languages))
    if not found:
        raise no_such_languages(path, [languages for _, languages in labelled], options)
    pairs = PairFile(*(found[0] if len(found) == 1 else _joined(path, found)), options)
    if pairs.is_empty():
        raise no_pairs(pairs)
    log_passed_over(passed_over)
    return pairs


def left_out(table: Table, languages: ColumnLanguages) -> PassedOver:
    """A table that is in other languages than those wanted, or in unknown ones."""
    known = list(dict.fromkeys(filter(None, languages.values())))
    if sum(map(bool, languages.values())) > 1:
        return PassedOver(str(table), f"is in {' and '.join(known)}", is_expected=True)
    return PassedOver(
        str(table),
        "does not say what its languages are; give them in column order, as in languages=[eng,swh], "
        "or name them in a header row or in the file's name, as in news.en-sw.tsv",
    )


def no_such_languages(path: object, held: list[ColumnLanguages], options: ReadOptions) -> UserError:
    codes = sorted({code for languages in held for code in languages.values() if code})
    return UserError(
        f"{path} holds {', '.join(codes) or 'no known language'}, which gives no pairs for "
        f"languages={as_typed(options.languages or ())}; choose from those, "
        "or if a file's name misleads, give columns= with the two languages in that order"
    )


def no_pairs(pairs: PairFile) -> UserError:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in pairs.skipped.items())
    return UserError(f"{pairs} has no pairs{f' ({reasons})' if reasons else ''}; give a file with translations in it")


def columns_in(languages: ColumnLanguages, wanted: str, accepts: Callable[[str], bool] = bool) -> list[int]:
    """The columns in the language that is closest to `wanted`, where there are several scripts to choose from."""
    best = find_language(wanted, [code for code in languages.values() if code and accepts(code)])
    return [place for place, code in languages.items() if best and code == best]


def _wanted_pair(
    path: Path, labelled: list[tuple[Table, ColumnLanguages]], options: ReadOptions
) -> tuple[str, str] | None:
    """None stands for the one table's two columns, as they are."""
    known = [list(dict.fromkeys(filter(None, languages.values()))) for _, languages in labelled]
    if options.pair:
        code = options.pair[1]
        partners = [each for codes in known if find_language(code, codes) for each in codes]
        partners = list(dict.fromkeys(each for each in partners if not same_language(each, code)))
        is_lone = len(options.languages or ()) == 1 and len(partners) == 1
        return (partners[0], code) if is_lone else options.pair
    if not any(len(codes) > 1 for codes in known):
        if len(labelled) > 1:  # They may be in different languages.
            raise UserError(str(left_out(*labelled[0])))
        return None
    codes: list[str] = []
    for each in chain.from_iterable(each for each in known if len(each) > 1):
        codes += [] if any(same_language(each, other) for other in codes) else [each]
    if len(codes) > 2:
        name = labelled[0][0] if len(labelled) == 1 else path
        raise UserError(f"{name} holds {', '.join(codes)}; pick two, as in languages={as_typed(codes[:2])}")
    return codes[0], codes[-1]


def _pick_sides(table: Table, languages: ColumnLanguages, pair: tuple[str, str], options: ReadOptions) -> list[Sides]:
    def accepts(code: str) -> bool:
        return options.names(code) or not any(same_language(code, named) for named in options.languages or ())

    sources = columns_in(languages, pair[0], accepts)
    sources = sources[:1] if pair[0] == pair[1] else sources
    targets = columns_in({place: code for place, code in languages.items() if place not in sources}, pair[1], accepts)
    return table.partners(sources, targets) if sources and targets else []


def _joined(path: Path, found: list[Selection]) -> Selection:
    tables = list(dict.fromkeys(table for table, _, _ in found))
    places = [place_of(table, path) for table in tables]
    logger.info(f"Reading {len(found)} sets of pairs as one, from {', '.join(places)}")
    splits = splits_of(places)
    if held_out := [str(table) for table, split in zip(tables, splits, strict=True) if split != "train"]:
        logger.warning(f"{', '.join(held_out)} will be read with the training pairs; to keep them apart, give one file")
    _, sides, languages = found[0]
    joined = _Joined(path, [(table, sides) for table, sides, _ in found])
    return joined, (0, 1), dict(enumerate(languages[side] for side in sides))


def place_of(table: Table, root: Path) -> str:
    """Where a table is in the path that the user gave, for the names that say which split it is."""
    name = table.stream.name
    inside = name.relative_to(root.as_posix()) if root.as_posix() in map(str, name.parents) else name.name
    return f"{inside}/{table.part}" if table.part else str(inside)
