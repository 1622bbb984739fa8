"""gettext's PO files. The library holds 70 times what it parses, so it is given a few entries at a time."""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from isogloss.corpora.encodings import encoding_of
from isogloss.corpora.formats.memory import Memory, Unit
from isogloss.corpora.formats.table import FUZZY, Format, Table
from isogloss.corpora.languages import code_of_tag, same_language
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import decoded_lines
from isogloss.errors import UserError, first_line

if TYPE_CHECKING:
    from translate.storage.pypo import pounit

CREDITS = "translators' credits"
PART_CHARACTERS = 1 << 16
MAX_ENTRY_CHARACTERS = 4 << 20

_CHARSET = re.compile(rb'^"?Content-Type:[^\n]*charset=(?!CHARSET)([\w.:-]+)', re.MULTILINE)
_START = re.compile(rb'(?:\xef\xbb\xbf)?(?:#[^\n]*\n|\s*\n)*+(?:msgctxt|msgid) "[^\n]*\n(?:["m].*\n)*?msgstr[ \[]')
_UTF8_HEADER = ['msgid ""', 'msgstr "Content-Type: text/plain; charset=UTF-8\\n"', ""]
# GNOME's and KDE's: what stands for the translation is the translators' names.
_CREDIT_IDS = ("translator-credits", "translator_credits")
_CREDIT_CONTEXTS = ("NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")
_ARABIC_FORMS = 6


class Po(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        charset = _CHARSET.search(next(stream.blocks(), b""))
        encoding = encoding_of(stream, options.encoding, declared=charset[1].decode() if charset else None)
        return [Memory(stream, partial(_units, stream, encoding), same_tags=True)]

    def recognises(self, start: bytes) -> bool:
        return bool(_START.match(start))


def _units(stream: Stream, encoding: str) -> Iterator[Unit]:
    from translate.storage.poheader import parseheaderstring

    entries = (entry for first, lines in _parts(stream, encoding) for entry in _parse(stream, lines, first))
    if (top := next(entries, None)) is None:
        return
    header = parseheaderstring(str(top.target)) if top.isheader() else {}
    source_tag, target_tag = header.get("X-Source-Language") or "en", header.get("Language") or "target"
    if same_language(source_tag, target_tag) or not code_of_tag(target_tag):
        target_tag = "target"
    one = _form_for_one(header.get("Plural-Forms", ""))
    for entry in chain([top], entries):
        if entry.isheader() or entry.isobsolete():
            continue
        source, target = str(entry.source), entry.target
        if entry.hasplural():
            forms = target.strings
            place = int(len(forms) == _ARABIC_FORMS) if one is None else one
            target = forms[place] if place < len(forms) else ""
        is_credit = source in _CREDIT_IDS or entry.getcontext() in _CREDIT_CONTEXTS
        yield Unit(
            {source_tag: source, target_tag: str(target)}, CREDITS if is_credit else FUZZY if entry.isfuzzy() else None
        )


def _form_for_one(plural_forms: str) -> int | None:
    """Which plural form translates `msgid`. Arabic and Latvian have one for zero before it.

    >>> _form_for_one("nplurals=2; plural=n != 1;"), _form_for_one("nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;")
    (0, 1)
    """
    with suppress(ValueError, ZeroDivisionError, RecursionError):
        return max(0, gettext.c2py(plural_forms.partition("plural=")[2].partition(";")[0])(1))
    return None


def _parts(stream: Stream, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Runs of whole entries, each with the number of its first line."""
    lines: list[str] = []
    first, size, is_translation = 1, 0, False
    for line in decoded_lines(stream, encoding):
        start = line.lstrip("#~ \t") if line.startswith("#~") else line.lstrip()
        if start.startswith("msgstr"):
            is_translation = True
        elif is_translation and start and not start.startswith('"'):
            is_translation = False
            if size > PART_CHARACTERS:
                yield first, lines
                first, size, lines = first + len(lines), 0, []
        lines.append(line)
        size += len(line) + 1
        if size > PART_CHARACTERS + MAX_ENTRY_CHARACTERS:
            raise UserError(
                f"{stream}, line {first + len(lines) - 1}: an entry is over the limit of "
                f"{MAX_ENTRY_CHARACTERS:,} characters; check that this is a PO file"
            )
    yield first, lines


def _parse(stream: Stream, lines: list[str], first: int) -> "list[pounit]":
    from translate.storage import pypo

    try:
        return list(pypo.pofile.parsestring("\n".join([*_UTF8_HEADER, *lines, ""]).encode()).units[1:])
    except ValueError as error:
        shift = first - 1 - len(_UTF8_HEADER)
        reason = re.sub(r"(?<=line )\d+", lambda number: str(int(number[0]) + shift), first_line(error), count=1)
        raise UserError(f"{stream} is not a valid PO file ({reason:.100}); repair it there") from error
