"""Line-aligned files, one for each language, as Moses and OPUS have them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from isogloss.corpora.formats.table import SAMPLE_ROWS, Pair, Sides, Table, pairs_of
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import stream_lines
from isogloss.errors import UserError


class AlignedFiles(Table):
    """`files` maps each file to its language, or to "source" or "target"."""

    def __init__(self, files: Mapping[Stream, str], options: ReadOptions) -> None:
        self._files = sorted(files, key=lambda file: (files[file] not in ("source", ENGLISH), str(file)))
        self._encoding = options.encoding
        self.stream = self._files[0]
        sides = [files[file] for file in self._files]
        self.languages = {place: None if side in ("source", "target") else side for place, side in enumerate(sides)}

    def lines(self, place: int) -> Iterator[str]:
        return stream_lines(self._files[place], self._encoding)

    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        return pairs_of(zip(*map(self.lines, sides), strict=False), skipped)

    def sample(self, place: int) -> Sequence[str]:
        return list(islice(filter(None, map(str.strip, self.lines(place))), SAMPLE_ROWS))

    def streams(self, sides: Sides) -> list[Stream]:
        return [self._files[side] for side in sides]

    def check(self, sides: Sides) -> None:
        source, target = self.streams(sides)
        (source_lines, source_end), (target_lines, target_end) = map(self._count, sides)
        if max(source_end, target_end) > min(source_lines, target_lines):
            raise UserError(
                f"{source} has {source_lines:,} lines but {target} has {target_lines:,}; "
                "aligned files need a line in each for every pair"
            )

    def _count(self, place: int) -> tuple[int, int]:
        """The number of lines, and that of the last with text: blank lines after it shift nothing."""
        number = end = 0
        for number, line in enumerate(self.lines(place), 1):
            if line:
                end = number
        return number, end
