"""The corpora in files on this machine, each turned towards a pivot."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path

from isogloss.corpora.discovery import find_tables
from isogloss.corpora.formats.table import Table
from isogloss.corpora.languages import ENGLISH, language_code, language_name, same_language, usual_code
from isogloss.corpora.naming import corpus_name
from isogloss.corpora.options import ReadOptions, as_list
from isogloss.corpora.reading import Languages, PairFile, no_pairs, no_such_languages, table_languages
from isogloss.corpora.splits import Split, splits_of
from isogloss.errors import UserError

logger = logging.getLogger(__name__)

type Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True, eq=False)
class Corpus:
    """Yields (the pivot's sentence, its translation), afresh on each pass."""

    pairs: PairFile
    pivot: str
    language: str
    name: str
    split: Split = "train"
    licence: str | None = None
    mined: bool = False

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return map(itemgetter(0, 1), self.pairs)

    @property
    def path(self) -> Path:
        return self.pairs.path

    @property
    def skipped(self) -> Counter[str]:
        """The entries that were no pairs, by reason, in the last pass."""
        return self.pairs.skipped

    @cached_property
    def fingerprint(self) -> str:
        return self.pairs.fingerprint()


@dataclass(frozen=True)
class PassedOver:
    """A file or sheet that is left out. The reason follows its name in a sentence."""

    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name} {self.reason}"


@dataclass
class FoundCorpora:
    roots: list[Path]
    tables: list[tuple[Table, Languages]]
    options: ReadOptions
    passed_over: list[PassedOver] = field(default_factory=list)

    @property
    def pivots(self) -> list[str]:
        """English if there is any, else the languages that could be the pivot, the one with most files first."""
        held = [[code for code in codes.values() if code] for _, codes in self.tables]
        held = [codes for codes in held if not self.options.languages or any(map(self.options.names, codes))] or held
        counts = Counter(code for codes in held for code in dict.fromkeys(codes))
        return [ENGLISH] if ENGLISH in counts else [code for code, _ in counts.most_common()]

    def towards(self, pivot: str) -> list[Corpus]:
        """A corpus for each language beside `pivot` in each file, or for those in `options.languages`."""
        pivot, options = language_code(pivot), self.options
        wanted = [code for code in options.languages or () if not same_language(code, pivot)]
        found, faults = [], []
        for table, languages in self.tables:
            known = {place: code for place, code in languages.items() if code}
            source = next((place for place, code in known.items() if same_language(code, pivot)), None)
            others = [place for place, code in known.items() if not same_language(code, pivot)]
            places = [place for place in others if not wanted or options.names(known[place])]
            if source is None:
                reason = f"has no {language_name(pivot)} side, only {' and '.join(known.values())}"
                faults += [PassedOver(str(table), reason)] if places else []
                continue
            for place in places:
                pairs = PairFile(table, (source, place), languages, options)
                if pairs.is_empty():
                    faults.append(PassedOver(str(table), str(no_pairs(pairs)).removeprefix(f"{table} ")))
                else:
                    found.append((Corpus(pairs, pivot, known[place], corpus_name(table.stream.name)), table))
        if faults and not found:
            raise UserError(str(faults[0]))
        held = [corpus.language for corpus, _ in found]
        missing = [code for code in wanted if not any(same_language(code, other) for other in held)]
        if missing or not found:
            tables = [codes for _, codes in self.tables]
            raise no_such_languages(self.roots[0], tables, ReadOptions(missing or options.languages))
        for fault in faults:
            if fault not in self.passed_over:
                self.passed_over.append(fault)
                logger.warning(f"passed over: {fault}")
        splits = splits_of([table.stream.name.name for _, table in found])
        return [
            replace(corpus, language=usual_code(corpus.language, held), split=split)
            for (corpus, _), split in zip(found, splits, strict=True)
        ]


def find_corpora(paths: Paths, options: ReadOptions | None = None) -> FoundCorpora:
    """The parallel text in files, zips and folders."""
    roots, options = [Path(path).expanduser() for path in as_list(paths)], options or ReadOptions()
    tables = [(table, table_languages(table, root, options)) for root in roots for table in find_tables(root, options)]
    for table, languages in tables:
        if sum(map(bool, languages.values())) < 2:
            raise UserError(
                f"{table} does not say what its languages are; give them in column order, as in "
                "languages=[eng,swh], or name them in a header row or in the file's name, as in news.en-sw.tsv"
            )
    return FoundCorpora(roots, tables, options)
