"""Translation units with language tags, as in TMX, XLIFF and PO."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from isogloss.corpora.formats.grid import MAX_COLUMNS
from isogloss.corpora.formats.table import SAMPLE_ROWS, NotParallelError, Pair, Sides, Table, english_first, pairs_of
from isogloss.corpora.languages import code_of_name, code_of_tag, same_language, script_of
from isogloss.corpora.streams import Stream
from isogloss.errors import UserError


class Unit(NamedTuple):
    texts: dict[str, str]
    """By language tag, source first. An untagged side goes by "source" or "target"."""
    fault: str | None = None
    """Why it is no pair, if it isn't."""


class Memory(Table):
    """A column for each language. Of several tags for one, such as en-US and en-GB, the first in the file leads.

    `read` gives the units afresh. Unless all of them have the `same_tags`, it is read through to find the languages.
    """

    def __init__(self, stream: Stream, read: Callable[[], Iterator[Unit]], *, same_tags: bool = False) -> None:
        self.stream, self._read = stream, read
        self._samples: dict[str, list[str]] = defaultdict(list)
        for unit in islice(read(), SAMPLE_ROWS if same_tags else None):
            for tag, text in unit.texts.items():
                if len(sample := self._samples[tag]) < SAMPLE_ROWS and text and not unit.fault:
                    sample.append(text.strip())
            if len(self._samples) > MAX_COLUMNS:
                raise UserError(f"{stream} is over the limit of {MAX_COLUMNS:,} language tags; export fewer languages")
        columns = _by_language(list(self._samples))
        if len(columns) > 2:  # Of two sides, a name or a key can label an unknown one; of more, it cannot.
            unknown = [code for code in columns if not code_of_tag(code)]
            if len(columns) - len(unknown) < 2:
                raise UserError(
                    f"{stream} has unknown language tags such as {unknown[0]}; change them to ISO 639 codes"
                )
            columns = {code: columns[code] for code in columns if code not in unknown}
        if len(columns) < 2:
            held = f"has text in {next(iter(columns))} alone" if columns else "has no translation units"
            raise NotParallelError(f"{stream} {held}; export it with its translations", self._texts)
        self._tags = list(columns.values())
        self.languages = english_first(dict(enumerate(map(code_of_tag, columns))))

    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        return pairs_of(self._segments(sides, skipped), skipped)

    def sample(self, place: int) -> Sequence[str]:
        return [text for tag in self._tags[place] for text in self._samples[tag]]

    def _segments(self, sides: Sides, skipped: Counter[str]) -> Iterator[tuple[str, str]]:
        source_tags, target_tags = (self._tags[side] for side in sides)
        for texts, fault in self._read():
            source = next(filter(None, map(texts.get, source_tags)), "")
            target = next(filter(None, map(texts.get, target_tags)), "")
            if fault and source and target:
                skipped[fault] += 1
            else:
                yield source, target

    def _texts(self) -> Iterator[str]:
        return (text for unit in self._read() for text in unit.texts.values())


def _by_language(tags: list[str]) -> dict[str, list[str]]:
    """Regions are one language, and scripts are not. A tag that names no language stands for itself."""
    columns: dict[str, list[str]] = {}
    for tag in tags:
        parts = re.split("[-_@]", tag)
        code = code_of_tag(tag) or code_of_tag("-".join(parts[:2])) or code_of_tag(parts[0]) or code_of_name(tag) or tag
        same = (seen for seen in columns if same_language(seen, code) and script_of(seen) == script_of(code))
        columns.setdefault(next(same, code), []).append(tag)
    return columns
