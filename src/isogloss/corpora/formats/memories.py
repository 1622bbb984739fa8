"""Translation memories and localisation files: TMX, XLIFF 1.2 and 2, and gettext's PO."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from isogloss.corpora.encodings import Encodings
from isogloss.corpora.formats.grid import MAX_COLUMNS
from isogloss.corpora.formats.markup import elements, local_name, segment_text
from isogloss.corpora.formats.table import (
    FUZZY,
    UNTRANSLATED,
    NotParallelError,
    Pair,
    Sides,
    Table,
    english_first,
    pairs_of,
)
from isogloss.corpora.languages import code_of_name, code_of_tag, same_language
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import stream_lines
from isogloss.errors import UserError, first_line

MAX_PO_BYTES = 64 << 20

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_UNREVIEWED = re.compile(r"needs-(?:review|adaptation|l10n).*|initial")
_CHARSET = re.compile(rb'^"?Content-Type:[^\n]*charset=(?!CHARSET)([\w.:-]+)', re.MULTILINE)


class Unit(NamedTuple):
    texts: dict[str, str]
    """By language tag, source first. An untagged side goes by "source" or "target"."""
    fault: str | None = None


class Memory(Table):
    """A column for each language. Of several tags for one, such as en-US and en-GB, the first in the file leads."""

    def __init__(self, stream: Stream, read: Callable[[], Iterator[Unit]]) -> None:
        self.stream, self._read = stream, read
        tags = list(dict.fromkeys(tag for unit in read() for tag in unit.texts))
        if len(tags) > MAX_COLUMNS:
            raise UserError(f"{stream} is over the limit of {MAX_COLUMNS:,} language tags; export fewer languages")
        columns: dict[str, list[str]] = {}
        for tag in tags:
            code = code_of_tag(re.split("[-_@]", tag)[0]) or code_of_name(tag) or tag
            columns.setdefault(next((seen for seen in columns if same_language(seen, code)), code), []).append(tag)
        if len(columns) > 2:  # Of two sides, a name or a key can label an unknown one; of more, it cannot.
            unknown = [code for code in columns if not code_of_tag(code)]
            if len(columns) - len(unknown) < 2:
                raise UserError(
                    f"{stream} has unknown language tags such as {unknown[0]}; change them to ISO 639 codes"
                )
            columns = {code: columns[code] for code in columns if code not in unknown}
        if len(columns) < 2:
            held = f"has text in {next(iter(columns))} alone" if columns else "has no translation units"
            raise NotParallelError(f"{stream} {held}; export it with its translations")
        self._tags = list(columns.values())
        self.languages = english_first(dict(enumerate(map(code_of_tag, columns))))

    def pairs(self, sides: Sides, skipped: Counter[str]) -> Iterator[Pair]:
        return pairs_of(self._segments(sides, skipped), skipped)

    def _segments(self, sides: Sides, skipped: Counter[str]) -> Iterator[tuple[str, str]]:
        for texts, fault in self._read():
            source, target = (next(filter(None, map(texts.get, self._tags[side])), "") for side in sides)
            if fault and source and target:
                skipped[fault] += 1
            else:
                yield source, target


def open_tmx(stream: Stream, options: ReadOptions) -> list[Table]:
    return [Memory(stream, partial(_tmx_units, stream, options.encoding))]


def open_xliff(stream: Stream, options: ReadOptions) -> list[Table]:
    return [Memory(stream, partial(_xliff_units, stream, options.encoding))]


def open_po(stream: Stream, options: ReadOptions) -> list[Table]:
    return [Memory(stream, partial(_po_units, stream, options.encoding))]


def _tmx_units(stream: Stream, encoding: Encodings) -> Iterator[Unit]:
    for unit in elements(stream, encoding, root="tmx", names=["tu"]):
        texts: dict[str, str] = {}
        for place, variant in enumerate(unit.iterchildren("{*}tuv")):
            tag = variant.get(_XML_LANG) or variant.get("lang") or ("target" if place else "source")
            texts.setdefault(tag.strip().lower(), segment_text(next(variant.iterchildren("{*}seg"), None)))
        yield Unit(texts)


def _xliff_units(stream: Stream, encoding: Encodings) -> Iterator[Unit]:
    for unit in elements(stream, encoding, root="xliff", names=["trans-unit", "segment"]):
        source, target = (next(unit.iterchildren(name), None) for name in ("{*}source", "{*}target"))
        # Languages and `translate` are inherited, and the nearest element that sets one wins.
        settings = {key: value for node in reversed([unit, *unit.iterancestors()]) for key, value in node.items()}
        of_target = {} if target is None else target.attrib
        source_tag = settings.get("source-language") or settings.get("srcLang") or "source"
        target_tag = settings.get("target-language") or settings.get("trgLang") or of_target.get(_XML_LANG) or "target"
        state = (unit if local_name(unit) == "segment" else of_target).get("state", "")
        is_fuzzy = _UNREVIEWED.fullmatch(state) or of_target.get("state-qualifier") == "fuzzy-match"
        is_untranslated = state in ("new", "needs-translation") or settings.get("translate") == "no"
        is_approved = settings.get("approved") == "yes" or state in ("translated", "final", "signed-off")
        fault = UNTRANSLATED if is_untranslated else FUZZY if is_fuzzy and not is_approved else None
        texts = {source_tag.lower(): segment_text(source)}
        if target is not None:
            texts.setdefault(target_tag.lower(), segment_text(target))
        yield Unit(texts, fault)


def _po_units(stream: Stream, encoding: Encodings) -> Iterator[Unit]:
    catalogue = _parse_po(stream, encoding)
    header = catalogue.parseheader()
    source_tag, target_tag = header.get("X-Source-Language") or "en", header.get("Language") or "target"
    if same_language(source_tag, target_tag) or not code_of_tag(target_tag):
        target_tag = "target"
    for unit in catalogue.units:
        if not (unit.isheader() or unit.isobsolete()):
            # Of plural forms, str gives the first.
            yield Unit({source_tag: str(unit.source), target_tag: str(unit.target)}, FUZZY if unit.isfuzzy() else None)


def _parse_po(stream: Stream, encoding: Encodings) -> Any:
    from translate.storage import pypo

    declared = _CHARSET.search(stream.whole(limit=MAX_PO_BYTES))
    encoding = encoding or (declared[1].decode() if declared else None)
    try:
        content = "\n".join(stream_lines(stream, encoding)).encode() + b"\n"
        return pypo.pofile.parsestring(_CHARSET.sub(lambda line: line[0].removesuffix(line[1]) + b"UTF-8", content, 1))
    except UserError:
        raise
    except LookupError as error:
        raise UserError(f"{stream} declares the unknown charset {encoding}; name its own with encoding=") from error
    except ValueError as error:
        raise UserError(f"{stream} is not a valid PO file ({first_line(error):.100}); repair it there") from error
