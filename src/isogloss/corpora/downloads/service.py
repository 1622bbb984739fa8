"""What a source of downloads provides."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

# Corpora whose sentences a program paired, out of crawls or comparable articles.
_MINED = re.compile(
    r"matrix|crawl|ccaligned|nllb(?!.?seed)|hplt|macocu|xlent|samanantar|anuvaad|wikititles|hrenwac|giga-?fren|^wikipedia$",
    re.IGNORECASE,
)


def is_mined(name: str) -> bool:
    """
    >>> [is_mined(name) for name in ("WikiMatrix", "MultiParaCrawl", "allenai/nllb", "wikimedia", "NLLB-Seed")]
    [True, True, True, False, False]
    """
    return bool(_MINED.search(name))


@dataclass(frozen=True)
class Offer:
    """One corpus for one pair of languages. It is cached as JSON."""

    name: str
    address: list[str]
    """Whatever its service needs to fetch it."""
    mined: bool
    licence: str | None = None


@dataclass(frozen=True)
class Listing:
    offers: list[Offer]
    """Smallest first, so that the larger ones can make up what those lack."""
    missing: dict[str, str]
    """The corpora that were asked for and aren't there, each with a reason that follows its name."""


class Transfer(NamedTuple):
    pairs: Iterator[tuple[str, str]]
    """(the pivot's sentence, its translation), fetched only as far as it is read."""
    licence: str | None


class Service(Protocol):
    """An `UnreachableError` from either method ends the run. Any other `UserError` from `open` skips that corpus."""

    @property
    def name(self) -> str: ...

    @property
    def request(self) -> object:
        """The plain values that decide what is offered."""

    @property
    def is_named(self) -> bool:
        """Whether the user chose the corpora."""

    def listing(self, pivot: str, language: str) -> Listing: ...

    def open(self, offer: Offer, pivot: str, language: str) -> AbstractContextManager[Transfer]: ...
