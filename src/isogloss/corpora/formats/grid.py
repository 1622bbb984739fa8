"""Rows of cells, from delimited text, a spreadsheet or records."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain, islice

from isogloss.corpora.contents import NULLS, has_words
from isogloss.corpora.formats.columns import Columns
from isogloss.corpora.formats.header import Row, column, filled, find_header, plain
from isogloss.corpora.formats.table import SAMPLE_ROWS, UNTRANSLATED, NotParallelError, Pair, Sides, Table
from isogloss.corpora.languages import code_of_name, code_of_tag
from isogloss.corpora.naming import name_languages, pair_in_name
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.sidecar import Sidecar
from isogloss.corpora.streams import Stream
from isogloss.corpora.writers.records import LANGUAGE_FIELDS
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

MAX_COLUMNS = 2_000
EXTRA_COLUMNS = "extra columns"
ABOVE_HEADER = "above the header"

# These are missing values beside a sentence, and may be words beside a word.
_NULL_WORDS = frozenset({"NULL", "null", "NaN", "nan", "None", "NA", "N/A", "n/a"})
_MAYBE_NULL = NULLS | _NULL_WORDS
_SENTENCE_WORDS = 4

type Rows = Callable[[], Iterator[Row]]
type RowLanguages = tuple[str | None, ...]


def sample_rows(rows: Iterable[Row]) -> list[tuple[int, Row]]:
    """The first rows that are not blank, each with its place."""
    return list(islice(((place, row) for place, row in enumerate(rows) if filled(row)), SAMPLE_ROWS))


def usual_width(rows: Iterable[Row]) -> int:
    """The commonest number of cells in rows that have several; of two as common, the smaller."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(sorted(widths), key=widths.__getitem__, default=0)


def is_own_header(names: Row | None) -> bool:
    """Whether these are the fields of a file that we wrote."""
    return {"source", "target", *LANGUAGE_FIELDS} <= set(names or ()) and "text" not in (names or ())


class Grid(Table):
    """`read` gives the rows afresh. `names` are those of a format that names its columns outside the rows.

    In a grid that `can_shift`, a stray separator moves cells to the right, so a row that is too long is not trusted.
    """

    def __init__(
        self,
        stream: Stream,
        read: Rows,
        options: ReadOptions,
        *,
        names: Row | None = None,
        sidecar: Sidecar | None = None,
        part: str | None = None,
        can_shift: bool = False,
    ) -> None:
        self.stream, self.part, self._read, self._start, self._titles = stream, part, read, 0, 0
        self._skips_long_rows, self._has_warned = can_shift and not options.columns, False
        self._wants_row: Callable[[Row], bool] | None = None
        # The languages in the file's name tell a header from an entry as well as those of the key do.
        named = name_languages(stream.name, options) or ()
        expected = pair_in_name(stream.name.name, options) or options.pair or named
        options = options.replace(languages=[*(options.tags or ()), *named])
        sample = sample_rows(read())
        rows = [row for _, row in sample]
        if not rows:
            raise NotParallelError(f"{self} is empty; give a file with text in it")
        if max(map(len, rows)) > MAX_COLUMNS:
            raise UserError(f"{self} is over the limit of {MAX_COLUMNS:,} columns; put one pair on each row")
        place = None if names else _stated_header(rows, sidecar) if sidecar else find_header(rows, options, named=named)
        if place is not None:
            self._titles = sum(filled(row) > 1 for row in rows[:place])
            names, rows, self._start = rows[place], rows[place + 1 :], sample[place][0] + 1
        self.header, self._rows = tuple(name.strip() for name in names) if names else None, rows
        self._width = len(names) if names else usual_width(rows) if can_shift else max(map(len, rows))
        if self._skips_long_rows and names and 2 * sum(filled(row[self._width :]) > 0 for row in rows) > len(rows):
            raise UserError(
                f"{self}: its header has {self._width} columns but most rows have more; "
                "name every column, and in a CSV file put quotes around text that holds the separator"
            )
        self._columns = Columns(str(self), self.header, rows, options)
        self._names = list(self.header or (sidecar.columns if sidecar else ()))
        self.is_certain = bool(sidecar) or is_own_header(self.header)
        self.languages = self._choose_columns(None if options.columns else sidecar, expected, options)
        self._width = max(self._width, max(self.languages) + 1)

    def by_language(self) -> list[Table]:
        """This grid, or one for each pair of languages where its rows give their own."""
        is_settled = len(self.languages) > 2 or all(self.languages.values())
        sources = {} if is_settled else self._columns.language_sources(list(self.languages))
        sources = {side: place for side, place in sources.items() if not self.languages[side]}
        if not sources:
            return [self]

        def languages_of(row: Row) -> RowLanguages:
            cells = (row[place].strip() if place < len(row) else "" for place in sources.values())
            return tuple(code_of_tag(cell) or code_of_name(cell) for cell in cells)

        def is_in(codes: RowLanguages, row: Row) -> bool:
            return languages_of(row) == codes

        groups: dict[RowLanguages, list[Row]] = defaultdict(list)
        for row in islice(self._read(), self._start, None):
            if len(rows := groups[languages_of(row)]) < SAMPLE_ROWS and filled(row) and tuple(row) != self.header:
                rows.append(row)
            if len(groups) > MAX_COLUMNS:
                raise UserError(f"{self} is over the limit of {MAX_COLUMNS:,} pairs of languages; split it")
        groups = {codes: rows for codes, rows in groups.items() if rows}
        # Rows that someone has added without their languages are in the same ones as the rest.
        if len(known := [codes for codes in groups if all(codes)] or list(groups)) < 2:
            self.languages |= dict(zip(sources, known[0], strict=True)) if known else {}
            return [self]
        tables: list[Table] = []
        for codes, rows in groups.items():
            table = copy(self)
            table.languages = self.languages | dict(zip(sources, codes, strict=True))
            table._rows, table._wants_row = rows, partial(is_in, codes)
            tables.append(table)
        return tables

    def __str__(self) -> str:
        if self._wants_row is None:
            return super().__str__()
        return f"{super().__str__()}, rows in {'-'.join(code or 'unknown' for code in self.languages.values())}"

    def sample(self, place: int) -> Sequence[str]:
        return column(self._rows, place)

    def partners(self, sources: Sequence[int], targets: Sequence[int]) -> list[Sides]:
        is_plain = len(sources) == len(targets) == 1
        return super().partners(sources, targets) if is_plain else self._columns.partners(sources, targets)

    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        first, second = sides
        width, make = self._width, tuple.__new__  # Twice as quick as calling Pair.
        labels = (self.header[first], self.header[second]) if self.header else ("", "")
        short = max(map(len, [*labels, *NULLS]))  # Longer cells need no second look.
        rows: Iterable[tuple[int, Row]] = enumerate(islice(self._read(), self._start, None), self._start + 1)
        if wants_row := self._wants_row:
            rows = ((number, row) for number, row in rows if wants_row(row))
        if self._titles:
            skipped[ABOVE_HEADER] += self._titles
        for number, row in rows:
            if len(row) != width:
                if len(row) < width or not filled(row[width:]):
                    row = [*row[:width], *[""] * (width - len(row))]
                elif self._skips_long_rows:
                    self._skip_long_row(number, sides, skipped)
                    continue
            source, target = row[first].strip(), row[second].strip()
            if len(source) > short and len(target) > short:
                yield make(Pair, (source, target, row))
            elif not (source and target) or (
                (source in _MAYBE_NULL or target in _MAYBE_NULL) and self._has_null(source, target)
            ):
                if source or target:
                    skipped[UNTRANSLATED] += 1
            # Files joined end to end repeat the header.
            elif (source, target) != labels or (self.is_certain and tuple(row) != self.header):
                yield make(Pair, (source, target, row))

    def row_names(self, sides: Sides) -> list[str | None]:
        names = [None if name in ("source", "target") else name for name in self._names]
        names += [None] * (self._width - len(names))
        names[sides[0]], names[sides[1]] = "source", "target"
        return names

    def _has_null(self, source: str, target: str) -> bool:
        is_beside_sentence = max(len(source.split()), len(target.split())) >= _SENTENCE_WORDS
        return not self.is_certain and (source in NULLS or target in NULLS or is_beside_sentence)

    def _choose_columns(
        self, sidecar: Sidecar | None, expected: Sequence[str], options: ReadOptions
    ) -> dict[int, str | None]:
        if sidecar:
            if len(sidecar.columns) != self._width:
                raise UserError(
                    f"{self} has {self._width} columns, but {self.stream.path.name}.json lists {len(sidecar.columns)}; "
                    "correct or delete that file"
                )
            return dict(zip(map(sidecar.columns.index, ("source", "target")), sidecar.languages, strict=True))
        if is_own_header(self.header) and not options.columns:
            return dict.fromkeys(map(self._names.index, ("source", "target")))
        try:
            return self._columns.choose(expected)
        except NotParallelError as error:
            raise NotParallelError(str(error), self._words) from None

    def _words(self) -> Iterator[str]:
        return filter(has_words, map(str.strip, chain.from_iterable(islice(self._read(), self._start, None))))

    def _skip_long_row(self, number: int, sides: Sides, skipped: Counter[str]) -> None:
        skipped[EXTRA_COLUMNS] += 1
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                f"{self}, row {number}: more than {self._width} columns, so its text may hold a separator; "
                f"such rows are skipped unless you give columns=[{sides[0] + 1},{sides[1] + 1}]"
            )


def _stated_header(rows: Sequence[Row], sidecar: Sidecar) -> int | None:
    """The header that the sidecar tells of, or one that someone has typed in since."""
    is_typed = len(sidecar.columns) > 2 and tuple(map(plain, rows[0])) == sidecar.columns
    return 0 if sidecar.header or is_typed else None
