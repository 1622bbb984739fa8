"""Which columns of a grid hold the sentences, and which of them translate each other."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from math import log
from statistics import StatisticsError, correlation

from isogloss.corpora.contents import are_labels, are_sentences, fits_script, has_words, identify, is_text, size
from isogloss.corpora.formats.header import ALSO_A_COUNTER, Row, column, header_languages, plain
from isogloss.corpora.formats.table import NotParallelError, Sides, english_first
from isogloss.corpora.languages import code_of_name, code_of_tag, is_usual_pivot, same_language
from isogloss.corpora.naming import is_likely, is_topic, label_language, label_parts, label_role, word_language
from isogloss.corpora.options import ReadOptions, as_typed
from isogloss.errors import UserError, suggestion

logger = logging.getLogger(__name__)

# A translation is seldom this many times as long as its source, in bytes. Georgian takes three for each letter.
_MAX_LENGTH_RATIO = 4.5
# One pair of columns must lead the others by this correlation of lengths, over so many rows.
_CLEAR_LEAD, _ROWS_TO_BREAK_TIE, _ROWS_TO_OVERRULE = 0.3, 4, 6


class Columns:
    """The first rows of a grid, under its header."""

    def __init__(self, name: str, header: Row | None, rows: Sequence[Row], options: ReadOptions) -> None:
        self._name, self._header, self._rows, self._options = name, header, rows, options
        width = len(header) if header else max(map(len, rows), default=0)
        self.cells = [column(rows, place) for place in range(width)]
        self._roles = [label_role(label) for label in header or [""] * width]
        others = [
            cells for cells, role in zip(self.cells, self._roles, strict=True) if role not in ("other", "language")
        ]
        has_two_texts = sum(is_text(cells) and not are_labels(cells) for cells in others) > 1
        for place, cells in enumerate(self.cells):  # A column named `target` may hold a language, or a class.
            if self._roles[place] in ("source", "target") and has_two_texts and cells and are_labels(cells):
                self._roles[place] = "language" if all(map(self._is_likely_code, set(cells))) else "other"

    def choose(self, expected: Sequence[str]) -> dict[int, str | None]:
        """The columns of sentences, source first, each with the language that the header gives it.

        `expected` are the languages that the file's name or the user suggests.
        """
        if names := self._options.columns:
            chosen = [self._named_column(name) for name in names]
            if chosen[0] == chosen[1]:
                raise UserError(f"{self._name}: columns={as_typed(names)} names one column twice; give two")
            return {
                place: label_language(self._header[place], self._options) if self._header else None for place in chosen
            }
        languages = self._header_languages()
        if len(set(languages.values())) > 1:
            return english_first(languages)
        first, second = self._by_contents(list(languages)[:1], expected)
        is_reversed = self._roles[first] == "target" or self._roles[second] == "source"
        return {place: languages.get(place) for place in ((second, first) if is_reversed else (first, second))}

    @cached_property
    def language_columns(self) -> list[int]:
        """Those that give the languages of each row, as `source_language` and `target_language` do."""
        if self._header:
            named = [place for place, role in enumerate(self._roles) if role == "language"]
            return [
                place for place in named if 2 * sum(map(self._is_language, self.cells[place])) >= len(self.cells[place])
            ]
        found = [place for place, cells in enumerate(self.cells) if cells and all(map(self._is_code, set(cells)))]
        if len(found) != 2 or sum(map(is_text, self.cells)) < 4 or self.cells[found[0]] == self.cells[found[1]]:
            return []
        codes = [str(code_of_tag(self.cells[place][0])) for place in found]
        return found if any(is_usual_pivot(code) or self._options.names(code) for code in codes) else []

    def language_sources(self, sides: Sequence[int]) -> dict[int, int]:
        """For each of two columns of sentences, the column that gives its language, if there is one."""
        source, target = (
            sides[::-1] if self._roles[sides[0]] == "target" or self._roles[sides[1]] == "source" else sides
        )
        places = self.language_columns
        by_name: dict[int, int] = {}
        for place, name in [(place, plain(self._header[place])) for place in places] if self._header else ():
            if name.startswith(("s", "from", "orig")):
                by_name.setdefault(source, place)
            elif name.startswith("t") or len(places) == 1:
                by_name.setdefault(target, place)
        return by_name or (dict(zip(sorted(sides), places, strict=True)) if len(places) == 2 else {})

    def partners(self, sources: Sequence[int], targets: Sequence[int]) -> list[Sides]:
        """Columns go together by the rest of their names, else in their order, else by the lengths of their cells."""
        rest = {place: label_parts(label, self._options)[1] for place, label in enumerate(self._header or ())}
        if len(sources) == len(targets):
            names = [sorted(rest.get(place, "") for place in places) for places in (sources, targets)]
            if names[0] != names[1] or len(set(names[0])) < len(sources):
                return list(zip(sources, targets, strict=True))
        found = []
        for target in targets:
            namesakes = [source for source in sources if rest.get(source) == rest.get(target)] or sources
            found.append(min(((source, target) for source in namesakes), key=self._length_gap))
        found = [sides for sides in found if self._could_translate(sides)] or found[:1]
        for place in sorted({*sources, *targets}.difference(*found)):
            logger.warning(f"{self._name}: column {place + 1} has no partner and is left out; columns= can choose it")
        return found

    def _is_language(self, cell: str) -> bool:
        return bool(code_of_tag(cell) or code_of_name(cell))

    def _is_code(self, cell: str) -> bool:
        return bool(code_of_tag(cell) and word_language(cell, self._options))

    def _is_likely_code(self, cell: str) -> bool:
        return self._is_code(cell) and is_likely(str(code_of_tag(cell)), self._options)

    @cached_property
    def _text_columns(self) -> list[int]:
        """Those that are not numbers, identifiers, addresses or labels; failing two of these, any with words."""
        places = [place for place in range(len(self.cells)) if place not in self.language_columns]
        strict = [place for place in places if is_text(self.cells[place]) and not are_labels(self.cells[place])]
        if len(strict) > 1:
            return strict
        loose = [place for place in places if any(map(has_words, self.cells[place]))]
        has_numbers = any(self.cells[place] for place in places if place not in loose)
        return [] if has_numbers and not any(is_text(self.cells[place]) for place in loose) else loose  # mined ids

    def _header_languages(self) -> dict[int, str]:
        header, options = self._header or (), self._options
        found = header_languages(header, options)
        has_other_text = any(place not in found for place in self._text_columns)
        has_roles = {"source", "target"} <= set(self._roles)
        for place, code in list(found.items()):
            cells, label = self.cells[place], header[place].strip()
            if ALSO_A_COUNTER.fullmatch(label):
                is_needed = len(found) == 2 and not has_other_text
                is_language = is_text(cells) and (is_needed or options.names(code) or are_sentences(cells))
            elif is_likely(code, options):
                is_flag = len(found) > 2 and len(cells) > 3 and are_labels(cells) and len(set(cells)) < 3
                is_language = not cells or (any(map(has_words, cells)) and not is_flag)
            else:  # Most short names are the code of some language, as `ter` and `tip` are.
                is_spare = len(found) > 2 or has_roles
                is_word = is_topic(label, options) or (are_labels(cells) and bool(cells))
                is_language = (not cells or is_text(cells)) and not (is_spare and is_word)
            if not is_language:
                del found[place]
        return found

    def _by_contents(self, named: list[int], expected: Sequence[str]) -> Sides:
        """Two columns. Those that the header names come first, unless their cells speak against it."""
        text = [place for place in self._text_columns if self._roles[place] != "other"]
        source, target = (self._roles.index(role) if role in self._roles else None for role in ("source", "target"))
        fixed = list(dict.fromkeys(place for place in (*named, target) if place is not None))
        if source is not None and len(fixed) < 2 and not self._is_origin(source, target, text):
            fixed = list(dict.fromkeys([*fixed, source]))
        places = sorted({*fixed, *text})
        readings = [sides for sides in combinations(places[:20], 2) if set(fixed) <= set(sides)]
        if not readings:
            raise NotParallelError(
                f"{self._name} does not have two columns of text; give a sentence and its translation a row"
            )
        if len(readings) == 1:
            return readings[0]
        best = self._likeliest(readings, expected)
        # Without evidence, the first two are the pair. Of two columns in one language, either might be.
        languages = [code for place in set().union(*best) if (code := self._languages[place])]
        if len(best) > 1 and (best[0] != readings[0] or len(set(languages)) < len(languages)):
            first, second = (f"columns={as_typed([place + 1 for place in sides])}" for sides in best[:2])
            raise UserError(f"{self._name} has several columns of text, and reads as {first} or as {second}; give one")
        if any(are_sentences(self.cells[place]) for place in text if place not in best[0]) or len(best) > 1:
            numbers = as_typed([place + 1 for place in best[0]])
            logger.warning(
                f"{self._name} has more than two columns of text; reading columns={numbers}, which that key can change"
            )
        return best[0]

    def _is_origin(self, source: int, target: int | None, text: list[int]) -> bool:
        """Whether a column named `source` may say where each row is from, beside another that has its text."""
        rivals = [place for place in text if place not in (source, target)]
        if target is None:
            return len(rivals) > 1 and not are_sentences(self.cells[source])
        is_partner = source in text and self._is_varied((source, target)) and self._could_translate((source, target))
        return any(self._roles[place] == "text" or not is_partner for place in rivals)

    def _likeliest(self, readings: list[Sides], expected: Sequence[str]) -> list[Sides]:
        """Each kind of evidence narrows what the stronger ones have left."""
        readings = _best(readings, self._is_varied)
        readings = _best(readings, self._could_translate)
        readings = _best(
            readings, lambda sides: not (code := self._languages[sides[0]]) or code != self._languages[sides[1]]
        )
        readings = self._by_lengths(readings, min_rows=_ROWS_TO_OVERRULE)
        readings = _best(readings, lambda sides: max(self._support(each, expected) for each in (sides, sides[::-1])))
        readings = _best(readings, lambda sides: sum(are_sentences(self.cells[place]) for place in sides))
        readings = _best(readings, lambda sides: sum(self._roles[place] == "text" for place in sides))
        return self._by_lengths(readings, min_rows=_ROWS_TO_BREAK_TIE)

    def _by_lengths(self, readings: list[Sides], *, min_rows: int) -> list[Sides]:
        """The lengths of sentences and their translations rise and fall together. Those of words hardly do."""
        scores = {sides: self._correlation(sides) for sides in readings}
        best = max(readings, key=scores.__getitem__)
        is_telling = len(self._rows) >= min_rows and all(are_sentences(self.cells[place]) for place in best)
        if not is_telling or scores[best] < 2 * _CLEAR_LEAD:
            return readings
        return [sides for sides in readings if scores[sides] > scores[best] - _CLEAR_LEAD]

    @cached_property
    def _languages(self) -> list[str | None]:
        return [identify(cells) for cells in self.cells]

    def _support(self, sides: Sequence[int], expected: Sequence[str]) -> int:
        support = 0
        for place, code in zip(sides, expected, strict=False):
            found = self._languages[place]
            support += fits_script(self.cells[place], code) + (bool(found) and same_language(str(found), code))
        return support

    def _is_varied(self, sides: Sides) -> bool:
        """Notes are mostly empty, and origins and topics repeat."""
        most = max(len(set(self.cells[place])) for place in self._text_columns)
        return all(2 * len(set(self.cells[place])) > most for place in sides)

    def _could_translate(self, sides: Sides) -> bool:
        first, second = (self.cells[place] for place in sides)
        is_key = [all(cell.isascii() and " " not in cell for cell in cells) for cells in (first, second)]
        is_mismatch = (is_key[0] and are_sentences(second)) or (is_key[1] and are_sentences(first))
        if not (first and second):  # A language may first appear further down.
            return True
        return not is_mismatch and self._length_gap(sides) < log(_MAX_LENGTH_RATIO)

    def _length_gap(self, sides: Sides) -> float:
        first, second = ((size(self.cells[place]) + 1) / max(len(self.cells[place]), 1) for place in sides)
        return abs(log(first / second))

    def _correlation(self, sides: Sides) -> float:
        rows = [row for row in self._rows if len(row) > max(sides) and all(row[place] for place in sides)]
        try:
            return correlation([len(row[sides[0]]) for row in rows], [len(row[sides[1]]) for row in rows])
        except StatisticsError:  # The cells are too few, or all as long.
            return 0

    def _named_column(self, name: str) -> int:
        names = [plain(label) for label in self._header or ()]
        if plain(name) in names:
            return names.index(plain(name))
        if name.isdecimal():
            if 1 <= int(name) <= len(self.cells):
                return int(name) - 1
            raise UserError(f"{self._name} has no column {name}; in columns=, give numbers from 1 to {len(self.cells)}")
        fix = (
            suggestion(name, self._header)
            if self._header
            else "no row holds both names, so correct them or give numbers"
        )
        raise UserError(f"{self._name} has no column named {name} (columns=); {fix}")


def _best(readings: list[Sides], merit: Callable[[Sides], int]) -> list[Sides]:
    merits = list(map(merit, readings))
    return [sides for sides, own in zip(readings, merits, strict=True) if own == max(merits)]
