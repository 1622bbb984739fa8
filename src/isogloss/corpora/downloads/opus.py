"""Corpora from OPUS (Tiedemann 2012), chosen through its API and fetched as Moses zips."""

import html
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import requests

from isogloss.corpora.downloads.remote import TIMEOUT_SECONDS, reason, remote_file, session
from isogloss.corpora.downloads.scripts import stands_for
from isogloss.corpora.downloads.service import Listing, Offer, Transfer, is_mined
from isogloss.corpora.formats.table import pairs_of
from isogloss.corpora.languages import language_name, spellings
from isogloss.corpora.streams import Stream, zip_members
from isogloss.corpora.text import stream_lines
from isogloss.errors import UnreachableError, UserError, suggestion

API = "https://opus.nlpl.eu/opusapi/"
# Whole sentences that people translated. Much of the rest is software strings, film subtitles and word lists.
HUMAN = ("TED2020", "wikimedia", "GlobalVoices", "News-Commentary", "tico-19", "Europarl", "SETIMES", "bible-uedin")
MINED = ("WikiMatrix", "NLLB")
_BENCHMARK = re.compile("tatoeba|flores", re.IGNORECASE)
_LICENCE_LINE = re.compile(r"^\s*(?:Licen[cs]e|Copyright):[ \t]*(\S.*)", re.MULTILINE)
_LINK = re.compile(r"""<a\s[^>]*?href=["']?([^\s"'>]+)[^>]*>(.*?)</a>""", re.IGNORECASE)
_LICENCE_CHARACTERS = 300


class Release(NamedTuple):
    pairs: int
    corpus: str
    url: str
    codes: tuple[str, str]
    """The pivot and the language, as OPUS spells them."""


@dataclass(frozen=True)
class Opus:
    corpora: Sequence[str] = ()
    api: str = field(default_factory=lambda: os.environ.get("ISOGLOSS_OPUS_URL") or API)
    name = "OPUS"

    @property
    def request(self) -> object:
        return sorted(self.corpora) or [HUMAN, MINED]

    @property
    def is_named(self) -> bool:
        return bool(self.corpora)

    def listing(self, pivot: str, language: str) -> Listing:
        offered = self._releases(pivot, language)
        chosen = _named(offered, self.corpora) if self.corpora else _default(offered)
        names, missing = sorted({release.corpus for release in offered}), {}
        for name in self.corpora:
            if offered and not _named(offered, [name]):
                missing[name] = f"is not in OPUS for {language_name(language)}; {suggestion(name, names)}"
        counts = Counter(release.corpus for release in chosen)
        offers = [
            Offer(corpus if counts[corpus] == 1 else f"{corpus}-{codes[1]}", [url, *codes], is_mined(corpus))
            for _, corpus, url, codes in sorted(chosen)
        ]
        return Listing(offers, missing)

    @contextmanager
    def open(self, offer: Offer, pivot: str, language: str) -> Iterator[Transfer]:
        url, *codes = offer.address
        with remote_file(url, label=offer.name) as file:
            members = zip_members(Path(url.rpartition("/")[2]), file)
            by_code = {stream.name.suffix[1:]: stream for stream in members}
            if not all(code in by_code for code in codes):
                raise UserError(f"its zip has no .{codes[0]} and .{codes[1]} files")
            yield Transfer(_pairs(*(by_code[code] for code in codes)), _licence(members))

    def _releases(self, pivot: str, language: str) -> list[Release]:
        """One for each corpus and each code of the language, such as zh and zh_cn."""
        codes = {code for each in spellings(pivot) for code in self._partners(each, language)}
        releases: dict[tuple[str, str], Release] = {}
        for code in sorted(codes):
            found = [each for other in self._partners(code, pivot) for each in self._between(other, code)]
            # A corpus may list variants too, such as en-sw.strict.txt.zip. The plain one has the shortest address.
            for release in sorted(found, key=lambda release: (len(release.url), -release.pairs)):
                releases.setdefault((release.corpus, code), release)
        return list(releases.values())

    def _partners(self, code: str, language: str) -> list[str]:
        """The codes of `language` that have a corpus with `code`."""
        with self._asking(languages="True", source=code) as reply:
            return [each for each in reply.get("languages", spellings(language)) if stands_for(each, language)]

    def _between(self, *codes: str) -> list[Release]:
        source, target = codes
        with self._asking(source=source, target=target) as reply:
            return [
                Release(int(entry["alignment_pairs"] or 0), str(entry["corpus"]), str(entry["url"]), (source, target))
                for entry in reply["corpora"]
                if {entry["source"], entry["target"]} == {source, target}
            ]

    @contextmanager
    def _asking(self, **query: str) -> Iterator[dict[str, Any]]:
        query |= {"preprocessing": "moses", "version": "latest"}
        try:
            with session(connect_retries=0) as client:
                reply = client.get(self.api, params=query, timeout=TIMEOUT_SECONDS)
            reply.raise_for_status()
            yield reply.json()
        except (requests.RequestException, AttributeError, KeyError, TypeError, ValueError) as error:
            raise UnreachableError(
                f"OPUS cannot be reached at {self.api} ({reason(error)}); "
                "try again online, or give files with data.path="
            ) from error


def _named(releases: list[Release], names: Sequence[str]) -> list[Release]:
    return [release for release in releases if release.corpus.casefold() in map(str.casefold, names)]


def _default(offered: list[Release]) -> list[Release]:
    """Where a language has none of the usual corpora of a kind, it takes all the others of that kind."""
    offered = [release for release in offered if not _BENCHMARK.search(release.corpus)]
    human, mined = ([release for release in offered if is_mined(release.corpus) == kind] for kind in (False, True))
    return [*(_named(human, HUMAN) or human), *(_named(mined, MINED) or mined)]


def _pairs(source: Stream, target: Stream) -> Iterator[tuple[str, str]]:
    try:
        for pair in pairs_of(zip(stream_lines(source, None), stream_lines(target, None), strict=True), Counter()):
            yield pair.source, pair.target
    except UserError:
        raise
    except ValueError as error:
        raise UserError("it has sides of unequal length") from error


def _licence(members: list[Stream]) -> str | None:
    """The README's line on the licence, else the start of the LICENSE file."""
    texts = {
        stream.name.name: next(stream.blocks(), b"").decode(errors="replace")
        for stream in members
        if stream.name.name in ("README", "LICENSE")
    }
    line = _LICENCE_LINE.search(texts.get("README", ""))
    return plain_text(line[1] if line else texts.get("LICENSE", "")) or None


def plain_text(markup: str) -> str:
    """
    >>> plain_text("<a href=https://example.org/by>CC-BY</a> &amp; <b>more</b>")
    'CC-BY (https://example.org/by) & more'
    """
    text = " ".join(html.unescape(re.sub(r"</?[a-z]+(?:\s[^<>]*)?/?>", " ", _LINK.sub(r"\2 (\1)", markup))).split())
    return text if len(text) <= _LICENCE_CHARACTERS else f"{text[:_LICENCE_CHARACTERS]}…"
