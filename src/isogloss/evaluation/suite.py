"""Finding the benchmarks that were asked for, before any model loads, and then running them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.pairs import PairSet
from isogloss.errors import check_choice
from isogloss.evaluation import own_pairs, retrieval, sts17, tatoeba
from isogloss.evaluation.download import Unavailable
from isogloss.evaluation.findings import Findings

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

BENCHMARKS = ("tatoeba", "sts17", "bucc", "un")
DEFAULT_BENCHMARKS = ("tatoeba", "sts17")
_TITLES = {"tatoeba": "Tatoeba", "pairs": "your pairs"}


@dataclass
class Suite:
    """Test sets by benchmark, and why any others were not run."""

    sets: dict[str, Any] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, find: Callable[[], Any], *, required: bool) -> None:
        try:
            self.sets[name] = find()
        except Unavailable as error:
            if required:
                raise
            self.not_run[name] = str(error)

    def add_tatoeba(self, languages: Sequence[str], *, required: bool, each_required: bool = False) -> None:
        def find() -> dict[str, PairSet]:
            sets, lacking = tatoeba.find(languages)
            if lacking or not sets:
                reason = f"Tatoeba has no test set for {', '.join(lacking) or 'English'}; test on pairs of your own"
                if each_required or not sets:
                    raise Unavailable(reason)
                self.not_run[f"tatoeba/{','.join(lacking)}"] = reason
            return sets

        self.add("tatoeba", find, required=required or each_required)

    def sentences(self) -> list[str]:
        """Every sentence of the retrieval and similarity sets, which training must not see."""
        pair_sets = [pairs for name in _TITLES for pairs in self.sets.get(name, {}).values()]
        scored = [pair for rows in self.sets.get("sts17", {}).values() for pair in rows]
        return [text for pairs in pair_sets for text in pairs.source + pairs.target] + [
            text for pair in scored for text in (pair.first, pair.second)
        ]


def say_not_run(reasons: dict[str, str]) -> None:
    for name, reason in reasons.items():
        logger.info(f"{name}: not run. {reason}")


def retrieval_suite(languages: Sequence[str], *, pairs: str | None, encoding: str | None) -> Suite:
    """The user's own `pairs`, and then Tatoeba as far as it can be had."""
    suite = Suite({"pairs": own_pairs.find(pairs, ReadOptions(encoding=encoding))} if pairs else {})
    suite.add_tatoeba([code for code in dict.fromkeys(languages) if code != ENGLISH], required=False)
    return suite


def find_suite(
    benchmarks: Sequence[str] | None, languages: Sequence[str], *, each_language: bool, folders: dict[str, Path | None]
) -> Suite:
    """A benchmark that was named must be there. With `each_language`, so must Tatoeba's set for each language."""
    names = DEFAULT_BENCHMARKS if benchmarks is None else list(dict.fromkeys(name.lower() for name in benchmarks))
    for name in names:
        check_choice("benchmarks", name, BENCHMARKS)
    suite, required = Suite(), benchmarks is not None
    for name in names:
        if name == "tatoeba":
            suite.add_tatoeba(languages, required=required, each_required=each_language)
        else:
            find = sts17.find if name == "sts17" else partial(_module(name).find, folders[name])
            suite.add(name, find, required=required)
    return suite


def run_suite(
    suite: Suite,
    encoder: "Encoder",
    *,
    exact: bool,
    teacher: "Encoder | None",
    bucc_threshold: float | None,
    findings: Findings,
) -> dict[str, Any]:
    """Score each benchmark and print its table. The result is the body of results.json."""
    results: dict[str, Any] = {}
    for name, sets in suite.sets.items():
        if name in _TITLES:
            results[name] = retrieval.score_sets(encoder, sets, exact=exact, teacher=teacher, findings=findings)
            logger.info(f"\n{retrieval.results_table(_TITLES[name], results[name])}")
            retrieval.warn_near_chance(results[name])
        else:
            options = {"threshold": bucc_threshold} if name == "bucc" else {}
            results[name] = _module(name).score(
                encoder.exact if exact and name == "sts17" else encoder, sets, **options
            )
            logger.info(f"\n{_module(name).table(results[name])}")
    return results


def _module(name: str) -> Any:
    return import_module(f"isogloss.evaluation.{name}")
