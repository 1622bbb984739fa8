"""All the text in files, whether they are parallel or not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from isogloss.corpora.corpus import Paths
from isogloss.corpora.discovery import find_tables, log_passed_over
from isogloss.corpora.formats.moses import AlignedFiles
from isogloss.corpora.formats.table import NotParallelError, Table
from isogloss.corpora.labelling import ColumnLanguages, column_languages
from isogloss.corpora.options import ReadOptions, as_list
from isogloss.corpora.reading import left_out, no_such_languages
from isogloss.errors import UserError


def sentences_in(paths: Paths, options: ReadOptions | None = None) -> Iterator[str]:
    """Every sentence of parallel and monolingual files. Bad paths are refused at once.

    Of parallel text, `options.languages` picks the languages, each with the one that it translates.
    """
    parts = [part for path in as_list(paths) for part in _parts(Path(path).expanduser(), options or ReadOptions())]
    return filter(None, map(str.strip, chain.from_iterable(parts)))


def _parts(path: Path, options: ReadOptions) -> list[Iterable[str]]:
    try:
        tables, passed_over = find_tables(path, options)
    except NotParallelError as error:
        if error.sentences:
            return [error.sentences()]
        raise
    parts: list[Iterable[str]] = [each.sentences() for each in passed_over if each.sentences]
    held = column_languages([(table, path) for table in tables], options, may_select=True)
    for table, languages in zip(tables, held, strict=True):
        if places := _wanted_columns(languages, options):
            parts += _columns(table, places)
        else:
            passed_over.append(left_out(table, languages))
    if not parts:
        raise no_such_languages(path, held, options) if tables else UserError(f"{path} holds no text; give a text file")
    log_passed_over([each for each in passed_over if not each.sentences])
    return parts


def _wanted_columns(languages: ColumnLanguages, options: ReadOptions) -> list[int]:
    first = next(iter(languages))
    named = [place for place, code in languages.items() if not code or not options.languages or options.names(code)]
    if len(languages) == 2:
        return list(languages) if named else []
    others = [place for place in named if place != first]
    return [first, *others] if others else list(languages) if named else []


def _columns(table: Table, places: list[int]) -> list[Iterable[str]]:
    if isinstance(table, AlignedFiles):  # which need not be as long as each other
        return list(map(table.lines, places))
    return [
        chain.from_iterable(pair[:2] for pair in table.pairs((places[0], place), Counter())) for place in places[1:]
    ]
