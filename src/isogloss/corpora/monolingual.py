"""All the text in files, whether they are parallel or not."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from isogloss.corpora.corpus import Paths, find_corpora
from isogloss.corpora.options import ReadOptions, as_list
from isogloss.corpora.text import read_lines
from isogloss.errors import UserError


def sentences_in(paths: Paths, options: ReadOptions | None = None) -> Iterator[str]:
    """Every sentence of parallel files, and every line of other text files. Bad paths are refused at once."""
    options = options or ReadOptions()
    parts: list[Iterator[str]] = []
    for path in map(Path, as_list(paths)):
        try:
            found = find_corpora(path, options)
            parts += map(chain.from_iterable, found.towards(found.pivots[0]))
        except UserError:
            parts.append(filter(None, map(str.strip, read_lines(path, encoding=options.encoding))))
    return chain.from_iterable(parts)
