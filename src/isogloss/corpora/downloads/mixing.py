"""A language's mix of corpora: human translations first, then mined pairs that pass the filter."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from isogloss.corpora.corpus import Corpus, PassedOver
from isogloss.corpora.downloads.fetching import Fetcher, Part
from isogloss.corpora.downloads.service import Offer, Service
from isogloss.corpora.languages import language_name
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

MAX_FILTERED = 20_000
"""The mined pairs that a run filters, in all, unless the user names the corpora. Each has to be embedded."""
_CANDIDATES_PER_PAIR = 4

type MinedFilter = Callable[[Corpus, Sequence[Corpus]], Iterable[tuple[str, str]]]
"""Given a mined corpus and the human translations of its language, the mined pairs to keep, best first."""


@dataclass
class Mix:
    """Corpora from `service`, with at most `max_pairs` for each of `languages`."""

    service: Service
    pivot: str
    languages: Sequence[str]
    max_pairs: int | None
    filter_mined: MinedFilter | None
    corpora: list[Corpus] = field(default_factory=list)
    passed_over: list[PassedOver] = field(default_factory=list)
    has_answered: bool = False
    """Whether the service has listed its corpora for any language, in this run or an earlier one."""

    def download(self) -> None:
        for language in self.languages:
            self._add(Fetcher(self.service, self.pivot, language))

    def _add(self, fetcher: Fetcher) -> None:
        listing, self.has_answered = fetcher.listing(), True
        parts = _share_out([offer for offer in listing.offers if not offer.mined], self.max_pairs, fetcher.download)
        parts += self._mined(fetcher, [offer for offer in listing.offers if offer.mined], parts)
        language = language_name(fetcher.language)
        left_out = [PassedOver(name, reason) for name, reason in listing.missing.items()]
        left_out += [PassedOver(f"{part.name} ({language})", part.fault) for part in parts if part.fault]
        if not any(part.corpus for part in parts):
            fetcher.forget()
            reasons = f" ({'. '.join(map(str, left_out))})" if left_out else ""
            raise UserError(
                f"{self.service.name} has no pairs for {language_name(self.pivot)} and {language}{reasons}; "
                "try another pivot= or data=, or give your own with data.path="
            )
        for each in left_out:
            logger.warning(f"passed over: {each}")
        self.corpora += [part.corpus for part in parts if part.corpus]
        self.passed_over += left_out

    def _mined(self, fetcher: Fetcher, offers: list[Offer], human: list[Part]) -> list[Part]:
        lacking = _left(self.max_pairs, human)
        if lacking == 0:
            return []
        if not (keep := self.filter_mined):
            return [Part(offer.name, fault="is mined, and there is no filter for it") for offer in offers]
        limit = lacking and _CANDIDATES_PER_PAIR * lacking
        if not self.service.is_named:
            limit = min(MAX_FILTERED // len(self.languages), limit or MAX_FILTERED)
        candidates = {part.name: part for part in _share_out(offers, limit, fetcher.download)}
        known = [part.corpus for part in human if part.corpus]

        def select(offer: Offer, share: int | None) -> Part:
            corpus = candidates[offer.name].corpus
            return (
                fetcher.select(offer, corpus, partial(keep, corpus, known), share) if corpus else candidates[offer.name]
            )

        return _share_out([offer for offer in offers if offer.name in candidates], lacking, select)


def _share_out(offers: list[Offer], total: int | None, take: Callable[[Offer, int | None], Part]) -> list[Part]:
    """Even shares of `total`. What one corpus can't fill goes to those after it, and failing that to those before."""
    parts: dict[int, Part] = {}
    has_more = []
    for place, offer in enumerate(offers):
        left = _left(total, parts.values())
        share = left and left // (len(offers) - place)
        parts[place] = take(offer, share) if share != 0 else Part(offer.name)
        has_more += [place] if parts[place].size == share else []
    for place in reversed(has_more):
        if left := _left(total, parts.values()):
            larger = take(offers[place], parts[place].size + left)
            parts[place] = larger if larger.size >= parts[place].size else parts[place]
    return list(parts.values())


def _left(total: int | None, parts: Iterable[Part]) -> int | None:
    return None if total is None else total - sum(part.size for part in parts)
