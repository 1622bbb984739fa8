"""English and one other language, from files on this machine."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from isogloss.corpora.discovery import find_tables
from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH, same_language
from isogloss.corpora.naming import corpus_name
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.reading import PairFile, no_pairs, no_such_languages, table_languages
from isogloss.errors import UserError

logger = logging.getLogger(__name__)


class Corpus:
    """Yields (English, translation), afresh on each pass."""

    def __init__(self, pairs: PairFile, *, language: str, source: str) -> None:
        self._pairs, self.language, self.source, self.path = pairs, language, source, pairs.path

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return map(itemgetter(0, 1), self._pairs)

    def __repr__(self) -> str:
        return f"Corpus({self.language}, {self._pairs})"

    @property
    def skipped(self) -> Counter[str]:
        return self._pairs.skipped

    @cached_property
    def fingerprint(self) -> str:
        return self._pairs.fingerprint()


class _Selection(ReadOptions):
    """In training, languages=[kat,swh] chooses two languages to pair with English, and labels no columns."""

    @property
    def pair(self) -> tuple[str, str] | None:
        pair = super().pair
        return pair if pair and ENGLISH in pair else None


def local_corpora(path: str | Path, options: ReadOptions | None = None) -> list[Corpus]:
    """A corpus for each language beside English in each file under `path`, or for those in `options.languages`."""
    path, options = Path(path).expanduser(), _Selection(**asdict(options or ReadOptions()))
    wanted = [code for code in options.languages or () if code != ENGLISH]
    tables = [(table, table_languages(table, path, options)) for table in find_tables(path, options)]
    found, faults = [], []
    for table, languages in tables:
        known = {place: code for place, code in languages.items() if code}
        english = next((place for place, code in known.items() if code == ENGLISH), None)
        if len(known) < 2:
            raise UserError(
                f"{table} does not say what its languages are; give them in column order, as in "
                "languages=[eng,swh], or name them in a header row or in the file's name, as in news.en-sw.tsv"
            )
        places = [place for place, code in known.items() if code != ENGLISH and (not wanted or options.names(code))]
        if english is None:
            message = f"{table} has no English side, only {' and '.join(known.values())}; give pairs with English"
            faults += [UserError(message)] if places else []
            continue
        for place in places:
            pairs = PairFile(table, (english, place), languages, options)
            if pairs.is_empty():
                faults.append(no_pairs(pairs))
            else:
                found.append((pairs, known[place], corpus_name(table.stream.name)))
    if faults and not found:
        raise faults[0]
    held = [code for _, code, _ in found]
    missing = [code for code in wanted if not any(same_language(code, other) for other in held)]
    if missing or not found:
        raise no_such_languages(path, [codes for _, codes in tables], ReadOptions(missing or options.languages))
    for fault in faults:
        logger.warning(f"passed over: {fault}")
    return [Corpus(pairs, language=usual_code(code, held), source=source) for pairs, code, source in found]


def usual_code(code: str, others: list[str]) -> str:
    """One code for a language that files spell in several ways, such as swh for both sw and swh."""
    return next(other for other in [*DEFAULT_LANGUAGES, *sorted(others), code] if same_language(code, other))
