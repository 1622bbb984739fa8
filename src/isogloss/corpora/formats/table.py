"""What every format is read into."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.streams import Stream
from isogloss.errors import UserError

if TYPE_CHECKING:
    from isogloss.corpora.options import ReadOptions

UNTRANSLATED = "untranslated"
FUZZY = "fuzzy"

type Sides = tuple[int, int]
"""The columns of the source and the target, counted from 0."""


class Pair(NamedTuple):
    source: str
    target: str
    row: Sequence[str]
    """Every column of the input, as it was read."""


class NotParallelError(UserError):
    """A sheet or text file that holds no two columns of text. Among other files, it is passed over."""


class Format(ABC):
    """A way of storing parallel text. Name a subclass with `formats.<suffix>._target_=` to read files that end so."""

    @abstractmethod
    def open(self, stream: Stream, options: "ReadOptions") -> "list[Table]":
        """The tables in a file: one, unless it has parts such as sheets."""


class Table(ABC):
    """Text in two or more columns. Opening one checks it; each call of `pairs` reads it again."""

    stream: Stream
    languages: dict[int, str | None]
    """The columns that hold sentences, source first, and the language of each where the content declares it."""
    header: tuple[str, ...] | None = None
    part: str | None = None
    """The sheet, in a workbook."""

    def __str__(self) -> str:
        return f"{self.stream}, sheet {self.part}" if self.part else str(self.stream)

    @abstractmethod
    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        """The pairs in two columns. Entries that are not pairs are counted in `skipped`."""

    def streams(self, sides: Sides) -> list[Stream]:
        return [self.stream]

    def check(self, sides: Sides) -> None:  # noqa: B027
        """Refuse two columns that cannot be paired."""

    def row_names(self, sides: Sides) -> list[str | None]:
        """A name for each cell of a pair's `row`, with "source" and "target" among them."""
        return ["source", "target"]


def english_first(languages: Mapping[int, str | None]) -> dict[int, str | None]:
    """Where columns go by their language, their order means nothing, so it must not change the pairs."""
    return dict(sorted(languages.items(), key=lambda column: column[1] != ENGLISH))


def pairs_of(segments: Iterable[tuple[str, str]], skipped: Counter[str]) -> Iterator[Pair]:
    """Pairs from a format that has no other columns."""
    for source, target in segments:
        source, target = source.strip(), target.strip()
        if source and target:
            yield Pair(source, target, (source, target))
        elif source or target:
            skipped[UNTRANSLATED] += 1
