"""Parallel data sets on the Hugging Face Hub, fetched one file at a time until there are enough pairs."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from huggingface_hub import HfApi
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from isogloss.corpora.cache import Download, UnreachableError, cached_corpora
from isogloss.corpora.corpus import Corpus, find_corpora
from isogloss.corpora.discovery import has_reader
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.naming import name_languages
from isogloss.corpora.options import ReadOptions
from isogloss.errors import UserError, first_line
from isogloss.files import cache_dir

# Smallest first, so that the larger ones make up what those lack.
DATASETS = tuple(
    f"sentence-transformers/parallel-sentences-{name}"
    for name in ("global-voices", "talks", "opus-100", "wikimatrix", "ccmatrix")
)
_HELD_OUT = re.compile(r"(?<![a-z])(?:dev|devtest|test|val|valid|validation)(?![a-z])", re.IGNORECASE)


def hub_corpora(language: str, *, datasets: Sequence[str], options: ReadOptions, max_pairs: int | None) -> list[Corpus]:
    datasets = datasets or DATASETS
    find = partial(_downloads, language, datasets, options.replace(languages=[language]))
    request = (datasets, options.columns, options.encoding)
    return cached_corpora("the Hub", language, find, request=request, max_pairs=max_pairs)


def _downloads(language: str, datasets: Sequence[str], options: ReadOptions) -> dict[str, Download]:
    api = HfApi(endpoint=os.environ.get("HF_ENDPOINT"))
    downloads = {}
    for dataset in datasets:
        with _reporting(dataset):
            info = api.dataset_info(dataset, timeout=10)
        if files := _training_files([file.rfilename for file in info.siblings or ()], options):
            name = dataset.rpartition("/")[2].removeprefix("parallel-sentences-")
            downloads[dataset if name in downloads else name] = _pairs(api, dataset, info.sha, files)
    if not downloads:
        raise UserError(
            f"no training files for {language} in {', '.join(datasets)}; choose another data.dataset=, or data=opus"
        )
    return downloads


def _training_files(names: list[str], options: ReadOptions) -> dict[str, ReadOptions]:
    """The files whose folder or name gives the language, as in en-sw/train-0.parquet, and how to read each.

    Where no name gives any language, it is all of them, and their columns have to say.
    """
    names = sorted(name for name in names if has_reader(name) and not _HELD_OUT.search(name))
    pairs = {name: _path_languages(name, options) for name in names}
    if not any(pairs.values()):
        return dict.fromkeys(names, options)
    return {
        name: options.replace(languages=pair)
        for name, pair in pairs.items()
        if pair and ENGLISH in pair and any(map(options.names, pair))
    }


def _path_languages(name: str, options: ReadOptions) -> tuple[str, str] | None:
    parts = reversed(PurePosixPath(name).parts)
    return next(filter(None, (name_languages(PurePosixPath(part), options) for part in parts)), None)


def _pairs(api: HfApi, dataset: str, revision: str | None, files: dict[str, ReadOptions]) -> Download:
    for name, options in files.items():
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=cache_dir()) as scratch:
            with _reporting(dataset):
                path = api.hf_hub_download(dataset, name, repo_type="dataset", revision=revision, local_dir=scratch)
            for corpus in find_corpora(Path(str(path)), options).towards(ENGLISH):
                yield from corpus


@contextmanager
def _reporting(dataset: str) -> Iterator[None]:
    try:
        yield
    except (RepositoryNotFoundError, HFValidationError) as error:
        raise UserError(
            f"data.dataset={dataset} is not on the Hub, or is private or gated; check the name, or run `hf auth login`"
        ) from error
    except Exception as error:  # The HTTP client under huggingface_hub, and so its errors, differ by version.
        raise UnreachableError(
            f"{dataset} could not be fetched from the Hub ({first_line(error)}); "
            "try again online, or give files with data.path="
        ) from error
