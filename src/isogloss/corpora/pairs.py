"""Pairs that are held in memory."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PairSet:
    """Aligned sentences. Where they have a pivot, that is the source."""

    source: list[str]
    target: list[str]
    languages: tuple[str | None, str | None] = (None, None)

    def __len__(self) -> int:
        return len(self.source)
