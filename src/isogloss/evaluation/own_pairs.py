"""The user's own test pairs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import ClassVar

from isogloss.corpora.corpus import Corpus, find_corpora
from isogloss.corpora.languages import ENGLISH, same_language
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.reading import open_pairs
from isogloss.errors import UserError
from isogloss.evaluation.benchmark import Request
from isogloss.evaluation.retrieval import PairSets, RetrievalBenchmark
from isogloss.settings import UserPath

MAX_PAIRS = 1_000_000

type Languages = tuple[str | None, str | None]


class OwnPairs(RetrievalBenchmark):
    """A set for each language. A file that does not name its languages is one set, in its own column order."""

    title: ClassVar[str] = "your pairs"

    path: UserPath
    options: ReadOptions

    def load(self, request: Request) -> PairSets:
        sets: dict[str, PairSet] = {}
        for languages, rows in self._read(request):
            pairs = sets.setdefault(set_name(languages), PairSet([], [], languages))
            for source, target, *_ in rows:
                pairs.source.append(source)
                pairs.target.append(target)
                if len(pairs) > MAX_PAIRS:
                    raise UserError(f"{self.path} holds over {MAX_PAIRS:,} test pairs; give a sample of it")
        if any(len(pairs) < 2 for pairs in sets.values()):
            raise UserError(
                f"{self.path} holds a single pair, so there is nothing to choose among; give more test pairs"
            )
        return sets

    def _read(self, request: Request) -> Sequence[tuple[Languages, Iterable[tuple]]]:
        try:
            return [((corpus.pivot, corpus.language), corpus) for corpus in self._corpora(request)]
        except UserError:
            if not self.path.is_file():
                raise
            pairs = open_pairs(self.path, self.options)  # a fault in the file itself is raised again here
            return [(pairs.languages, pairs)]

    def _corpora(self, request: Request) -> list[Corpus]:
        """Towards the model's pivot. Failing that, towards a language that its teacher did not have to teach it."""
        found = find_corpora(self.path, self.options)
        with suppress(UserError):
            return found.towards(request.pivot)
        return found.towards(min(found.pivots, key=lambda code: any(same_language(code, t) for t in request.trained)))


def set_name(languages: Languages) -> str:
    """
    >>> set_name(("eng", "swh")), set_name(("fra", "wol")), set_name((None, None))
    ('swh', 'fra-wol', 'pairs')
    """
    source, target = languages
    if not (source and target):
        return "pairs"
    return target if source == ENGLISH else f"{source}-{target}"
