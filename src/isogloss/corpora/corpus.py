"""The corpora in files on this machine, each turned towards a pivot."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from isogloss.corpora.discovery import find_tables, log_passed_over, no_parallel_text
from isogloss.corpora.formats.table import PassedOver, Sides, Table
from isogloss.corpora.labelling import ColumnLanguages, column_languages
from isogloss.corpora.languages import (
    ENGLISH,
    base_language,
    find_language,
    language_code,
    language_name,
    same_language,
    script_of,
    usual_code,
)
from isogloss.corpora.naming import corpus_name
from isogloss.corpora.options import ReadOptions, as_list
from isogloss.corpora.reading import PairFile, columns_in, left_out, no_pairs, no_such_languages, place_of
from isogloss.corpora.splits import Split, splits_of
from isogloss.errors import UserError

__all__ = ["Corpus", "FoundCorpora", "PassedOver", "Paths", "find_corpora"]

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


class _Labelled(NamedTuple):
    table: Table
    languages: ColumnLanguages
    root: Path

    @property
    def codes(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.languages.values())))


@dataclass
class FoundCorpora:
    """Tables whose languages are known. Their pairs are not read until a pivot is chosen."""

    _tables: list[_Labelled]
    _options: ReadOptions
    passed_over: list[PassedOver] = field(default_factory=list)
    _logged: int = 0

    @property
    def pivots(self) -> list[str]:
        """English if there is any, else the languages that could be the pivot, the one with most files first."""
        names, wanted = self._options.names, self._options.languages or ()
        held = [each.codes for each in self._tables]
        held = [codes for codes in held if any(map(names, codes))] or held
        spellings = [code for codes in held for code in codes]
        counts = Counter(usual_code(code, spellings) for code in spellings)

        def has_partners(pivot: str) -> bool:
            beside = [code for codes in held if find_language(pivot, codes) for code in codes]
            others = [code for code in wanted if not same_language(code, pivot)]
            return all(find_language(code, beside) for code in others) and (
                bool(others) or pivot == ENGLISH or not wanted
            )

        ranked = [code for code, _ in counts.most_common()]
        ranked = list(filter(has_partners, ranked)) or ranked
        return [ENGLISH] if ENGLISH in ranked else ranked

    def towards(self, pivot: str) -> list[Corpus]:
        """A corpus for each language beside `pivot` in each file, or for those that the options name.

        What looks like data and is passed over gets a warning. The rest of `passed_over` is for a summary to name.
        """
        pivot = language_code(pivot)
        wanted = [code for code in self._options.languages or () if not same_language(code, pivot)]
        found: list[tuple[Corpus, str]] = []
        passed_over: list[PassedOver] = []
        for each in self._tables:
            table, languages, root = each
            others = [code for code in each.codes if not same_language(code, pivot)]
            others = [code for code in others if not wanted or self._options.names(code)]
            if not others:
                passed_over.append(left_out(table, languages))
            elif not (sources := columns_in(languages, pivot)):
                reason = f"has no {language_name(pivot)} side, only {' and '.join(each.codes)}"
                passed_over.append(PassedOver(str(table), f"{reason}; train on it apart, or choose another pivot="))
            for sides in _partners(each, sources, others) if others else ():
                pairs = PairFile(table, sides, languages, self._options)
                if pairs.is_empty():
                    passed_over.append(PassedOver.because(table, no_pairs(pairs)))
                else:
                    corpus = Corpus(pairs, pivot, str(pairs.languages[1]), corpus_name(table.stream.name))
                    found.append((corpus, place_of(table, root)))
        self._check([corpus.language for corpus, _ in found], wanted, passed_over)
        self.passed_over += [each for each in dict.fromkeys(passed_over) if each not in self.passed_over]
        log_passed_over([each for each in self.passed_over[self._logged :] if not each.is_expected])
        self._logged = len(self.passed_over)
        return _with_splits(_with_usual_codes([corpus for corpus, _ in found], wanted), [place for _, place in found])

    def _check(self, held: list[str], wanted: list[str], passed_over: list[PassedOver]) -> None:
        if not held and (faults := [each for each in passed_over if not each.is_expected]):
            raise UserError(str(faults[0]))
        missing = [code for code in wanted if not any(same_language(code, other) for other in held)]
        if missing or not held:
            roots = " and ".join(dict.fromkeys(str(each.root) for each in self._tables))
            options = ReadOptions(missing or self._options.languages)
            raise no_such_languages(roots, [each.languages for each in self._tables], options)


def find_corpora(paths: Paths, options: ReadOptions | None = None) -> FoundCorpora:
    """The parallel text in files, zips and folders. Each path must hold some."""
    roots, options = [Path(path).expanduser() for path in as_list(paths)], options or ReadOptions()
    tables: dict[tuple[object, ...], tuple[Table, Path]] = {}
    passed_over: list[PassedOver] = []
    for root in roots:
        found, others = find_tables(root, options)
        if not found:
            raise no_parallel_text(root, others)
        passed_over += others
        for table in found:  # once, though both its sides or its folder are named too
            first, second, *_ = table.languages
            files = [(stream.path.resolve(), stream.member) for stream in table.streams((first, second))]
            tables.setdefault((*files, table.part, *table.languages.values()), (table, root))
    languages = column_languages(list(tables.values()), options, may_select=True)
    labelled = [_Labelled(table, codes, root) for (table, root), codes in zip(tables.values(), languages, strict=True)]
    known = [each for each in labelled if sum(map(bool, each.languages.values())) > 1]
    for each in labelled:
        if each not in known:
            passed_over.append(left_out(each.table, each.languages))
            if not any(other.root == each.root for other in known):
                raise UserError(str(passed_over[-1]))
    return FoundCorpora(known, options, passed_over)


def _partners(labelled: _Labelled, sources: list[int], languages: list[str]) -> list[Sides]:
    """In the order of the translations' columns."""
    places = list(labelled.languages)
    by_language = ([place for place in places if labelled.languages[place] == code] for code in languages)
    found = [sides for targets in by_language if sources for sides in labelled.table.partners(sources, targets)]
    return sorted(found, key=lambda sides: places.index(sides[1]))


def _with_usual_codes(corpora: list[Corpus], wanted: list[str]) -> list[Corpus]:
    """One code for each language. Its usual script is left out, unless the user names it or another is here too."""
    held = [corpus.language for corpus in corpora]

    def shortened(code: str) -> str:
        base = base_language(code)
        scripts = {script_of(other) for other in [base, *held] if same_language(other, base)}
        return code if len(scripts) > 1 or any(other != base_language(other) for other in wanted) else base

    held = list(map(shortened, held))
    return [replace(corpus, language=usual_code(code, held)) for corpus, code in zip(corpora, held, strict=True)]


def _with_splits(corpora: list[Corpus], places: list[str]) -> list[Corpus]:
    """A language without training files trains on its validation files, and never on the test files beside others'."""
    splits = splits_of(places)
    trained = {corpus.language for corpus, split in zip(corpora, splits, strict=True) if split == "train"}
    return [
        replace(corpus, split="train" if split == "dev" and corpus.language not in trained else split)
        for corpus, split in zip(corpora, splits, strict=True)
    ]
