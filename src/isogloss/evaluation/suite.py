"""The test sets of a training run or an export, and the sentences that training must not see."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from isogloss.corpora.encodings import Encodings
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.options import ReadOptions
from isogloss.evaluation import flores, sts17
from isogloss.evaluation.benchmark import Request, Unavailable
from isogloss.evaluation.own_pairs import OwnPairs
from isogloss.evaluation.retrieval import PairSets
from isogloss.evaluation.tatoeba import Tatoeba

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunTestSets:
    sets: dict[str, PairSets]  # under "pairs" and "tatoeba", where there are any
    not_run: dict[str, str]  # the reason for each that is lacking
    languages: tuple[str, ...]  # the pivot first

    def sentences(self) -> list[str]:
        """Those of `sets`, and those of STS17 and FLORES as far as they can be had."""
        found = [text for sets in self.sets.values() for pairs in sets.values() for text in pairs.source + pairs.target]
        with suppress(Unavailable):
            found += [text for rows in sts17.find().values() for pair in rows for text in (pair.first, pair.second)]
        return found + flores.sentences(self.languages)


def find_test_sets(
    languages: Sequence[str],
    *,
    pivot: str = ENGLISH,
    pairs: str | Path | None = None,
    encoding: Encodings = None,
    test_languages: Sequence[str] = (),
) -> RunTestSets:
    """The user's own `pairs`, turned towards the pivot, and Tatoeba as far as it can be had.

    Tatoeba pairs every language with English, so with another pivot it gives only `test_languages`.
    """
    request, sets = Request(pivot, tuple(languages)), {}
    if pairs:
        sets["pairs"] = OwnPairs(path=Path(pairs), options=ReadOptions(encoding=encoding)).load(request)
    wanted = dict.fromkeys([*(languages if pivot == ENGLISH else ()), *test_languages])
    if named := tuple(code for code in wanted if code != ENGLISH):
        try:
            sets["tatoeba"] = Tatoeba().load(Request(named=named, not_run=request.not_run))
        except Unavailable as error:
            request.not_run["tatoeba"] = str(error)
    return RunTestSets(sets, request.not_run, (pivot, *languages))


def log_not_run(reasons: dict[str, str]) -> None:
    for name, reason in reasons.items():
        logger.info(f"{name}: not run. {reason}")
