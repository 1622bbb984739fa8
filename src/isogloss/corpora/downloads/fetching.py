"""Each listing and corpus is fetched once into a cache entry of its own, so a run that fails keeps what it had."""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

from isogloss.corpora.corpus import Corpus, find_corpora
from isogloss.corpora.downloads.scripts import is_in_script
from isogloss.corpora.downloads.service import Listing, Offer, Service, Transfer
from isogloss.corpora.languages import language_name
from isogloss.corpora.writing import write_rows
from isogloss.errors import UnreachableError, UserError
from isogloss.files import cached_folder, digest, read_json, write_json

logger = logging.getLogger(__name__)

_VERSION = 2  # of what is taken from a corpus, the filter's choice included
_SCRIPT_SAMPLE = 200


@dataclass(frozen=True)
class Part:
    """The first `size` usable pairs of a corpus, or the `fault` for which there are none."""

    name: str
    size: int = 0
    corpus: Corpus | None = None
    fault: str | None = None


@dataclass
class Fetcher:
    service: Service
    pivot: str
    language: str
    _entries: list[Path] = field(default_factory=list)

    def listing(self) -> Listing:
        def build(folder: Path) -> None:
            write_json(folder / "listing.json", asdict(self.service.listing(self.pivot, self.language)))

        stored = read_json(self._entry("listing", build) / "listing.json")
        return Listing([Offer(**offer) for offer in stored["offers"]], stored["missing"])

    def download(self, offer: Offer, limit: int | None) -> Part:
        def start() -> AbstractContextManager[Transfer]:
            logger.info(f"Downloading {offer.name} for {language_name(self.language)} from {self.service.name}")
            return self.service.open(offer, self.pivot, self.language)

        return self._part(offer, offer.address, start, limit)

    def select(
        self, offer: Offer, corpus: Corpus, choose: Callable[[], Iterable[tuple[str, str]]], limit: int | None
    ) -> Part:
        """The first pairs that `choose` gives out of a downloaded `corpus`."""
        key = "filtered", corpus.fingerprint
        return self._part(offer, key, lambda: nullcontext(Transfer(iter(choose()), corpus.licence)), limit)

    def forget(self) -> None:
        """Have the next run ask the service again."""
        for folder in self._entries:
            shutil.rmtree(folder, ignore_errors=True)

    def _part(
        self, offer: Offer, key: object, start: Callable[[], AbstractContextManager[Transfer]], limit: int | None
    ) -> Part:
        languages = [self.pivot, self.language]

        def build(folder: Path) -> None:
            about: dict[str, object]
            try:
                with start() as (pairs, licence):
                    rows = self._in_script(pairs, limit)
                    columns = ["source", "target"]
                    size = write_rows(
                        folder / "pairs.tsv", rows, columns=columns, languages=languages, model=None, settings={}
                    )
                about = {"size": size, "licence": licence} if size else {"fault": "has no usable pairs"}
            except UnreachableError:
                raise
            except UserError as error:  # The fix that it gives is for a user's own file.
                about = {"fault": f"cannot be used: {str(error).partition(';')[0]}"}
            write_json(folder / "about.json", {"name": offer.name, **about})

        folder = self._entry([key, limit], build)
        about = read_json(folder / "about.json")
        if "fault" in about:
            return Part(offer.name, fault=about["fault"])
        [corpus] = find_corpora(folder / "pairs.tsv").towards(self.pivot)
        corpus = replace(corpus, language=self.language, name=offer.name, licence=about["licence"], mined=offer.mined)
        return Part(offer.name, about["size"], corpus)

    def _in_script(self, pairs: Iterator[tuple[str, str]], limit: int | None) -> Iterator[tuple[str, str]]:
        """A code can cover several languages, as `ku` does Kurmanji and Sorani. Their scripts tell them apart."""
        sample = list(islice(pairs, min(_SCRIPT_SAMPLE, limit or _SCRIPT_SAMPLE)))
        for side, language in enumerate((self.pivot, self.language)):
            if 2 * sum(is_in_script(pair[side], language) for pair in sample) < len(sample):
                fix = "to take another script, name it, as in languages=[tat_Latn]"
                raise UserError(f"its text is not in the script of {language_name(language)} ({fix})")
        fitting = (
            (source, target)
            for source, target in chain(sample, pairs)
            if is_in_script(source, self.pivot) and is_in_script(target, self.language)
        )
        return islice(fitting, limit)

    def _entry(self, key: object, build: Callable[[Path], None]) -> Path:
        name = digest(_VERSION, self.service.name, self.service.request, self.pivot, key)
        self._entries.append(cached_folder("corpora", f"{self.language}-{name}", build))
        return self._entries[-1]
