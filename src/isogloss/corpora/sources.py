"""Where training pairs come from: the user's files, a download or the starter."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from isogloss.corpora.cache import UnreachableError
from isogloss.corpora.corpus import Corpus, find_corpora
from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH, usual_code
from isogloss.corpora.options import ReadOptions, as_list
from isogloss.errors import UserError, check_choice, check_number
from isogloss.files import data_dir

logger = logging.getLogger(__name__)

__all__ = ["Corpus", "TrainingData", "training_data"]

SOURCES = ("auto", "starter", "opus", "hub")
DEFAULT_MAX_PAIRS = 200_000
STARTER = Path(__file__).parent / "starter"


@dataclass(frozen=True)
class TrainingData:
    description: str
    corpora: list[Corpus]
    is_starter: bool = False

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(corpus.language for corpus in self.corpora))


def training_data(
    *,
    source: str = "auto",
    path: str | Path | None = None,
    languages: Sequence[str] | None = None,
    columns: Sequence[str | int] | None = None,
    encoding: str | None = None,
    max_pairs: int | None = DEFAULT_MAX_PAIRS,
    corpora: Sequence[str] | None = None,
    dataset: str | Sequence[str] | None = None,
) -> TrainingData:
    """The corpora to train on, checked and, if need be, downloaded.

    `languages` is None unless the user chose some. `max_pairs` caps each language of a download, `corpora` names
    those of OPUS to take, and `dataset` one or several on the Hub.
    """
    check_choice("data", source, SOURCES)
    if max_pairs is not None:
        check_number("data.max_pairs", max_pairs, low=1, whole=True)
    options = ReadOptions(languages, columns, encoding)
    names, datasets = ([str(name) for name in as_list(value)] for value in (corpora, dataset))
    source = _named_source(source, {"path": path is not None, "corpora": bool(names), "dataset": bool(datasets)})
    if path is not None:
        if not str(path):
            raise UserError("data.path= is empty; give a file or a folder")
        return TrainingData(str(path), find_corpora(path, options).towards(ENGLISH))
    wanted = _wanted_languages(options)
    if source == "starter":
        return _starter(wanted)
    if source == "hub":
        from isogloss.corpora.hub import hub_corpora

        found = [hub_corpora(code, datasets=datasets, options=options, max_pairs=max_pairs) for code in wanted]
        return _downloaded("the Hugging Face Hub", found, max_pairs)
    if source == "auto" and (folder := data_dir()) and (parallel := folder / "parallel").exists():
        return TrainingData(str(parallel), find_corpora(parallel, options.replace(languages=wanted)).towards(ENGLISH))
    from isogloss.corpora.opus import opus_corpora

    try:
        return _downloaded("OPUS", [opus_corpora(code, names=names, max_pairs=max_pairs) for code in wanted], max_pairs)
    except UnreachableError as error:
        if source != "auto" or not set(wanted) <= set(DEFAULT_LANGUAGES):
            raise
        logger.warning(f"falling back to the model-written starter sample, as {error}")
        return _starter(wanted)


def _named_source(source: str, is_given: dict[str, bool]) -> str:
    """A key that belongs to one source names that source, so that it is neither ignored nor fallen back from."""
    named_by = f"data={source}"
    for key, own in {"path": "path", "corpora": "opus", "dataset": "hub"}.items():
        if is_given[key]:
            if source not in ("auto", own):
                raise UserError(f"data.{key}= does not go with {named_by}; leave one of them out")
            source, named_by = own, f"data.{key}="
    return source


def _wanted_languages(options: ReadOptions) -> list[str]:
    codes = [code for code in options.languages or DEFAULT_LANGUAGES if code != ENGLISH]
    if not codes:
        raise UserError("languages=[eng] leaves nothing to learn; name the languages to pair with English")
    return list(dict.fromkeys(usual_code(code, codes) for code in codes))


def _starter(languages: list[str]) -> TrainingData:
    if missing := [code for code in languages if code not in DEFAULT_LANGUAGES]:
        raise UserError(
            f"the model-written starter sample has only {', '.join(DEFAULT_LANGUAGES)}; "
            f"for {', '.join(missing)}, use data=opus or data.path="
        )
    corpora = find_corpora(STARTER, ReadOptions(languages)).towards(ENGLISH)
    description = "the starter sample (model-written pairs; for real data, use data=opus or data.path=)"
    return TrainingData(description, corpora, is_starter=True)


def _downloaded(service: str, by_language: list[list[Corpus]], max_pairs: int | None) -> TrainingData:
    corpora = [corpus for found in by_language for corpus in found]
    names = ", ".join(dict.fromkeys(corpus.name for corpus in corpora))
    cap = f"; at most {max_pairs:,} pairs a language" if max_pairs else ""
    return TrainingData(f"{service} ({names}{cap})", corpora)
