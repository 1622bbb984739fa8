"""What every format is read into."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from isogloss.corpora.contents import identify
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.streams import Stream
from isogloss.errors import UserError

if TYPE_CHECKING:
    from isogloss.corpora.options import ReadOptions

UNTRANSLATED = "untranslated"
FUZZY = "fuzzy"
REJECTED = "rejected"
SAMPLE_ROWS = 200

type Sides = tuple[int, int]
"""The columns of the source and the target, counted from 0."""
type Sentences = Callable[[], Iterator[str]]


class Pair(NamedTuple):
    source: str
    target: str
    row: Sequence[str]
    """Every column of the input, as it was read."""


class NotParallelError(UserError):
    """A sheet or file that holds no two columns of text. Among others, it is passed over."""

    def __init__(self, message: str, sentences: Sentences | None = None) -> None:
        super().__init__(message)
        self.sentences = sentences


@dataclass(frozen=True)
class PassedOver:
    """A file or sheet that is left out. The reason follows its name in a sentence."""

    name: str
    reason: str
    is_expected: bool = False
    """Whether it is no surprise, as with a README or a language that was not asked for."""
    sentences: Sentences | None = field(default=None, compare=False)
    """Its text, if it is monolingual."""

    @classmethod
    def because(cls, name: object, error: UserError) -> "PassedOver":
        reason = str(error).removeprefix(str(name)).lstrip(",: ")
        return cls(str(name), reason, sentences=error.sentences if isinstance(error, NotParallelError) else None)

    def __str__(self) -> str:
        return f"{self.name} {self.reason}"


class Format(ABC):
    """A way of storing parallel text. Name a subclass with `formats.<suffix>._target_=` to read files that end so."""

    @abstractmethod
    def open(self, stream: Stream, options: "ReadOptions") -> "Sequence[Table | PassedOver]":
        """The tables in a file: one, unless it has parts such as sheets."""

    def recognises(self, start: bytes) -> bool:
        """Whether a file that starts so is in this format, whatever it is called."""
        return False


class Table(ABC):
    """Text in two or more columns. Opening one checks it; each call of `pairs` reads it again."""

    stream: Stream
    languages: dict[int, str | None]
    """The columns that hold sentences, source first, and the language of each where the content declares it."""
    header: tuple[str, ...] | None = None
    part: str | None = None
    """The sheet, in a workbook."""
    is_certain = False
    """Whether we wrote its languages ourselves, so that its text is not checked against them."""

    def __str__(self) -> str:
        return f"{self.stream}, sheet {self.part}" if self.part else str(self.stream)

    @abstractmethod
    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        """The pairs in two columns. Entries that are not pairs are counted in `skipped`."""

    @abstractmethod
    def sample(self, place: int) -> Sequence[str]:
        """The first sentences of a column."""

    def partners(self, sources: Sequence[int], targets: Sequence[int]) -> list[Sides]:
        """Which of one language's columns go with which of another's."""
        return [(sources[0], target) for target in targets]

    def streams(self, sides: Sides) -> list[Stream]:
        return [self.stream]

    def check(self, sides: Sides) -> None:  # noqa: B027
        """Refuse two columns that cannot be paired."""

    def row_names(self, sides: Sides) -> list[str | None]:
        """A name for each cell of a pair's `row`, with "source" and "target" among them."""
        return ["source", "target"]


def shows_two_languages(table: Table) -> bool:
    """Whether its text is plainly in two, whatever it is called."""
    return len({identify(table.sample(place)) for place in table.languages} - {None}) > 1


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
