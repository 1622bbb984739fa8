"""Where training pairs come from: the user's files, a download or the starter."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from isogloss.corpora.corpus import Corpus, FoundCorpora, PassedOver, Paths, find_corpora
from isogloss.corpora.downloads.mixing import MinedFilter, Mix
from isogloss.corpora.downloads.service import Service
from isogloss.corpora.encodings import Encodings
from isogloss.corpora.formats.table import Format
from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH, language_code, same_language, usual_code
from isogloss.corpora.options import ReadOptions, as_list, as_typed
from isogloss.errors import UnreachableError, UserError, suggestion
from isogloss.files import data_dir

logger = logging.getLogger(__name__)

SOURCES = ("auto", "starter", "opus", "hub")
DEFAULT_MAX_PAIRS = 200_000
STARTER = Path(__file__).parent / "starter"


@dataclass(frozen=True)
class TrainingData:
    description: str
    """For messages and the model card, so without local paths."""
    pivots: list[str]
    """The languages that could be the pivot, the likeliest first."""
    towards: Callable[[str], list[Corpus]]
    """The corpora for one of `pivots`."""
    passed_over: list[PassedOver]
    """The files and corpora that are left out. `towards` adds those that lack its pivot."""

    @cached_property
    def corpora(self) -> list[Corpus]:
        """Those for the likeliest pivot."""
        return self.towards(self.pivots[0])

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(corpus.language for corpus in self.corpora))


def training_data(
    *,
    source: str = "auto",
    path: Paths | None = None,
    pivot: str = "auto",
    languages: Sequence[str] | None = None,
    columns: Sequence[str | int] | None = None,
    encoding: Encodings = None,
    formats: Mapping[str, Format] | None = None,
    max_pairs: int | None = DEFAULT_MAX_PAIRS,
    corpora: Sequence[str] | None = None,
    dataset: str | Sequence[str] | None = None,
    filter_mined: MinedFilter | None = None,
) -> TrainingData:
    """The corpora to train on, checked and, if need be, downloaded. A download's pivot is English unless one is named.

    `languages` is None unless the user chose some. `max_pairs` caps each language of a download, `corpora` names
    those of OPUS to take, and `dataset` one or several on the Hub. Without `filter_mined`, no mined corpus is taken.
    """
    options = ReadOptions(languages, columns, encoding, formats)
    names, datasets = ([str(name) for name in as_list(value)] for value in (corpora, dataset))
    source = _named_source(source, {"path": path is not None, "corpora": bool(names), "dataset": bool(datasets)})
    if path is not None:
        return _own_files(as_list(path), None if pivot == "auto" else language_code(pivot), options)
    pivot = ENGLISH if pivot == "auto" else language_code(pivot)
    wanted = _wanted_languages(pivot, options)
    if source == "starter":
        return _starter(pivot, wanted)
    if source == "auto" and (folder := data_dir()) and (parallel := folder / "parallel").exists():
        found = find_corpora(parallel, options.replace(languages=wanted))
        if pivot == ENGLISH or pivot in found.pivots:
            return _found("ISOGLOSS_DATA/parallel", found, pivot)
    mix = Mix(_service(source, names, datasets, options), pivot, wanted, max_pairs, filter_mined)
    try:
        mix.download()
    except UnreachableError as error:
        if source != "auto" or mix.has_answered or not _starter_has(pivot, wanted):
            raise
        logger.warning(f"falling back to the model-written starter sample, as {error}")
        return _starter(pivot, wanted)
    taken = ", ".join(dict.fromkeys(f"{corpus.name}{' filtered' * corpus.mined}" for corpus in mix.corpora))
    cap = f"; at most {max_pairs:,} pairs a language" if max_pairs else ""
    return TrainingData(f"{mix.service.name} ({taken}{cap})", [pivot], lambda _: mix.corpora, mix.passed_over)


def _named_source(source: str, is_given: dict[str, bool]) -> str:
    """A key that belongs to one source names that source, so that it is neither ignored nor fallen back from."""
    if source not in SOURCES:
        raise UserError(f"data={source} is unknown; {suggestion(source, SOURCES)}")
    named_by = f"data={source}"
    for key, own in {"path": "path", "corpora": "opus", "dataset": "hub"}.items():
        if is_given[key]:
            if source not in ("auto", own):
                raise UserError(f"data.{key}= does not go with {named_by}; leave one of them out")
            source, named_by = own, f"data.{key}="
    return source


def _own_files(paths: list[str | Path], pivot: str | None, options: ReadOptions) -> TrainingData:
    if not (paths and all(map(str, paths))):
        raise UserError("data.path= is empty; give a file or a folder")
    if pivot and options.tags and len(options.tags) == 1 and not options.names(pivot):
        options = options.replace(languages=[pivot, *options.tags])  # alone, it would stand for English and itself
    names = dict.fromkeys(Path(path).expanduser().absolute().name for path in paths)
    return _found(", ".join(names), find_corpora(paths, options), pivot)


def _found(description: str, found: FoundCorpora, pivot: str | None) -> TrainingData:
    return TrainingData(description, [pivot] if pivot else found.pivots, found.towards, found.passed_over)


def _wanted_languages(pivot: str, options: ReadOptions) -> list[str]:
    codes = [code for code in options.languages or DEFAULT_LANGUAGES if not same_language(code, pivot)]
    if not codes:
        typed = as_typed(options.tags or ())
        raise UserError(f"languages={typed} leaves nothing to learn; name the languages to pair with that one")
    return list(dict.fromkeys(usual_code(code, codes) for code in codes))


def _service(source: str, corpora: list[str], datasets: list[str], options: ReadOptions) -> Service:
    if source == "hub":
        from isogloss.corpora.downloads.hub import Hub

        return Hub(datasets, options)
    from isogloss.corpora.downloads.opus import Opus

    return Opus(corpora)


def _starter_has(pivot: str, languages: list[str]) -> bool:
    return pivot == ENGLISH and set(languages) <= set(DEFAULT_LANGUAGES)


def _starter(pivot: str, languages: list[str]) -> TrainingData:
    if not _starter_has(pivot, languages):
        missing = [code for code in [pivot, *languages] if code not in (ENGLISH, *DEFAULT_LANGUAGES)] or [
            f"pivot={pivot}"
        ]
        raise UserError(
            f"the model-written starter sample has only {', '.join(DEFAULT_LANGUAGES)}, each with {ENGLISH}; "
            f"for {', '.join(missing)}, use data=opus or data.path="
        )
    description = "the starter sample (model-written pairs; for real data, use data=opus or data.path=)"
    return _found(description, find_corpora(STARTER, ReadOptions(languages)), ENGLISH)
