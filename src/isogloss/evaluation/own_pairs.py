"""The user's own test pairs."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.reading import open_pairs
from isogloss.errors import UserError

MAX_PAIRS = 1_000_000


def find(path: str | Path, options: ReadOptions) -> dict[str, PairSet]:
    """A set for each language beside English. Any other file is one set, named "pairs", in its own column order."""
    path = Path(path).expanduser()
    groups: defaultdict[str, PairSet] = defaultdict(lambda: PairSet([], []))
    for name, pairs in _sources(path, options):
        for first, second, *_ in pairs:
            groups[name].source.append(first)
            groups[name].target.append(second)
            if len(groups[name].target) > MAX_PAIRS:
                raise UserError(f"{path} holds over {MAX_PAIRS:,} test pairs; give a sample of it")
    for pair_set in groups.values():
        if len(pair_set.target) < 2:
            raise UserError(f"{path} holds a single pair, so there is nothing to choose among; give more test pairs")
    return dict(groups)


def _sources(path: Path, options: ReadOptions) -> list[tuple[str, Iterable[tuple]]]:
    try:
        return [(corpus.language, corpus) for corpus in find_corpora(path, options).towards(ENGLISH)]
    except UserError:
        if not path.is_file():
            raise
        return [("pairs", open_pairs(path, options))]  # a fault in the file itself is raised again here
