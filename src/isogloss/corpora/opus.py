"""Corpora from OPUS (Tiedemann 2012), chosen through its API and fetched as Moses zips."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import requests

from isogloss.corpora.cache import Download, UnreachableError, cached_corpora
from isogloss.corpora.corpus import Corpus
from isogloss.corpora.download import TIMEOUT_SECONDS, reason, remote_file, session
from isogloss.corpora.formats.table import pairs_of
from isogloss.corpora.languages import spellings
from isogloss.corpora.streams import zip_members
from isogloss.corpora.text import stream_lines
from isogloss.errors import UserError, suggestion

logger = logging.getLogger(__name__)

API = "https://opus.nlpl.eu/opusapi/"
# Whole sentences on general topics. Much of the rest is software strings, subtitles and word lists.
PREFERRED = ("TED2020", "wikimedia", "GlobalVoices", "News-Commentary", "tico-19", "WikiMatrix", "NLLB")
_BENCHMARK = "Tatoeba"


class Release(NamedTuple):
    pairs: int
    corpus: str
    url: str
    code: str
    """The language as OPUS spells it."""


def opus_corpora(language: str, *, names: Sequence[str], max_pairs: int | None) -> list[Corpus]:
    api = os.environ.get("ISOGLOSS_OPUS_URL") or API
    find = partial(_downloads, api, language, names)
    return cached_corpora("OPUS", language, find, request=sorted(names) or PREFERRED, max_pairs=max_pairs)


def _downloads(api: str, language: str, names: Sequence[str]) -> dict[str, Download]:
    offered: dict[str, Release] = {}
    for code in spellings(language):
        # A corpus may list variants too, such as en-sw.strict.txt.zip. The plain one has the shortest address.
        for release in sorted(_releases(api, code), key=lambda release: len(release.url)):
            offered.setdefault(release.corpus.casefold(), release)
    chosen = {offered[name] for name in map(str.casefold, names or PREFERRED) if name in offered}
    for name in names if offered else ():
        if name.casefold() not in offered:
            fix = suggestion(name, [release.corpus for release in offered.values()])
            message = f"OPUS has no corpus {name} for {language} (data.corpora=); {fix}"
            if not chosen:
                raise UserError(message)
            logger.warning(message)
    chosen = chosen or {release for release in offered.values() if release.corpus != _BENCHMARK}
    return {release.corpus: _pairs(release) for release in sorted(chosen)}


def _releases(api: str, code: str) -> list[Release]:
    query = {"source": "en", "target": code, "preprocessing": "moses", "version": "latest"}
    try:
        with session(connect_retries=0) as client:
            reply = client.get(api, params=query, timeout=TIMEOUT_SECONDS)
        reply.raise_for_status()
        return [
            Release(int(entry["alignment_pairs"] or 0), str(entry["corpus"]), str(entry["url"]), code)
            for entry in reply.json()["corpora"]
            if {entry["source"], entry["target"]} == {"en", code}
        ]
    except (requests.RequestException, KeyError, TypeError, ValueError) as error:
        raise UnreachableError(
            f"OPUS cannot be reached at {api} ({reason(error)}); try again online, or give files with data.path="
        ) from error


def _pairs(release: Release) -> Download:
    with remote_file(release.url, label=release.corpus) as file:
        name = Path(release.corpus, release.url.rpartition("/")[2])
        members = {stream.name.suffix: stream for stream in zip_members(name, file)}
        sides = [members.get(f".{code}") for code in ("en", release.code)]
        if not all(sides):
            raise UserError(f"{release.url} has no .en and .{release.code} files; choose others with data.corpora=")
        english, other = (stream_lines(side, None) for side in sides if side)
        try:
            for pair in pairs_of(zip(english, other, strict=True), Counter()):
                yield pair.source, pair.target
        except UserError:
            raise
        except ValueError as error:
            raise UserError(f"{release.url} has sides of unequal length; choose others with data.corpora=") from error
