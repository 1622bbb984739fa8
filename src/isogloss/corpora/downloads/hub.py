"""Parallel data sets on the Hugging Face Hub, fetched one file at a time until there are enough pairs."""

import os
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from huggingface_hub import DatasetInfo, HfApi
from huggingface_hub.errors import HFValidationError, RemoteEntryNotFoundError, RepositoryNotFoundError

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.discovery import has_reader
from isogloss.corpora.downloads.scripts import stands_for
from isogloss.corpora.downloads.service import Listing, Offer, Transfer, is_mined
from isogloss.corpora.languages import language_name
from isogloss.corpora.naming import name_languages
from isogloss.corpora.options import ReadOptions
from isogloss.errors import UserError
from isogloss.files import cache_dir, scratch_folder
from isogloss.hub import hub_transfer

DATASETS = tuple(
    f"sentence-transformers/parallel-sentences-{name}"
    for name in ("global-voices", "talks", "opus-100", "wikimatrix", "ccmatrix")
)
_HELD_OUT = re.compile(r"(?<![a-z])(?:dev|devtest|test|val|valid|validation)(?![a-z])", re.IGNORECASE)
_FIX = "what has arrived is kept, so try again online, or give files with data.path="
_NOT_THERE = "is not on the Hub, or is private or gated; check the name, or run `hf auth login`"


@dataclass(frozen=True)
class Hub:
    datasets: Sequence[str]
    options: ReadOptions
    name = "the Hugging Face Hub"

    @property
    def request(self) -> object:
        return self.datasets or DATASETS, self.options.columns, self.options.encoding

    @property
    def is_named(self) -> bool:
        return bool(self.datasets)

    def listing(self, pivot: str, language: str) -> Listing:
        offers: list[Offer] = []
        missing = {}
        for dataset in self.datasets or DATASETS:
            if (info := _about(dataset)) is None:
                if self.is_named:
                    raise UserError(f"data.dataset={dataset} {_NOT_THERE}")
                missing[dataset] = "is not on the Hub"
            elif files := self._training_files([file.rfilename for file in info.siblings or ()], pivot, language):
                name = dataset.rpartition("/")[2].removeprefix("parallel-sentences-")
                name = dataset if any(offer.name == name for offer in offers) else name
                offers.append(Offer(name, [dataset, info.sha or "main", *files], is_mined(name), _licence(info)))
            elif self.is_named:
                missing[dataset] = f"has no training files for {language_name(pivot)} and {language_name(language)}"
        return Listing(offers, missing)

    @contextmanager
    def open(self, offer: Offer, pivot: str, language: str) -> Iterator[Transfer]:
        with closing(self._pairs(offer, pivot, language)) as pairs:
            yield Transfer(pairs, offer.licence)

    def _training_files(self, names: list[str], pivot: str, language: str) -> list[str]:
        """Those whose folder or name gives the languages, as in en-sw/train-0.parquet.

        Where no name gives any language, it is all of them, and their columns have to say.
        """
        names = sorted(name for name in names if has_reader(name) and not _HELD_OUT.search(name))
        if not any(self._languages_in(name, pivot, language) for name in names):
            return names
        return [name for name in names if _oriented(self._languages_in(name, pivot, language), pivot, language)]

    def _languages_in(self, name: str, pivot: str, language: str) -> tuple[str, str] | None:
        options, parts = self.options.replace(languages=[pivot, language]), reversed(PurePosixPath(name).parts)
        return next(filter(None, (name_languages(PurePosixPath(part), options) for part in parts)), None)

    def _pairs(self, offer: Offer, pivot: str, language: str) -> Generator[tuple[str, str], None, None]:
        dataset, revision, *names = offer.address
        for name in names:
            named = self._languages_in(name, pivot, language)
            source, _ = _oriented(named, pivot, language) or (pivot, language)
            options = self.options.replace(languages=named or [pivot, language])
            with scratch_folder(cache_dir() / PurePosixPath(name).name) as scratch:
                try:
                    path = _download(dataset, name, revision, scratch)
                    for corpus in find_corpora(path, options).towards(source):
                        yield from corpus
                except UserError as error:  # the user never saw the scratch folder
                    raise type(error)(str(error).replace(f"{scratch}{os.sep}", "")) from error


def _oriented(codes: tuple[str, str] | None, pivot: str, language: str) -> tuple[str, str] | None:
    """The two codes with the pivot's first, if they stand for these languages."""
    orders = [codes, codes[::-1]] if codes else []
    return next(((a, b) for a, b in orders if stands_for(a, pivot) and stands_for(b, language)), None)


def _api() -> HfApi:
    return HfApi(endpoint=os.environ.get("HF_ENDPOINT"))


def _about(dataset: str) -> DatasetInfo | None:
    with hub_transfer(dataset, fix=_FIX):
        try:
            return _api().dataset_info(dataset, timeout=10)
        except (RepositoryNotFoundError, HFValidationError):
            return None


def _download(dataset: str, name: str, revision: str, folder: Path) -> Path:
    with hub_transfer(dataset, fix=_FIX):
        try:
            return Path(
                str(_api().hf_hub_download(dataset, name, repo_type="dataset", revision=revision, local_dir=folder))
            )
        except RemoteEntryNotFoundError as error:
            raise UserError(f"{name} answers HTTP 404") from error


def _licence(info: DatasetInfo) -> str | None:
    named = info.card_data and info.card_data.get("license")
    tagged = [tag.removeprefix("license:") for tag in info.tags or () if tag.startswith("license:")]
    return ", ".join([named] if isinstance(named, str) else named or tagged) or None
