"""What a column's cells say about it: whether they are text, and in which language and script."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import pycld2
import regex

from isogloss.corpora.languages import base_language, find_language, same_language, script_of

type Cells = Sequence[str]
"""The first cells of a column, stripped."""

# What databases and spreadsheets write for a missing value.
NULLS = frozenset({"__NULL__", "_ _ NULL _ _", "\\N", "#N/A", "<NA>"})
NUMBER = re.compile(r"[-+]?[\d.,]++(?:[eE][-+]?\d+)?|[-+]?(?:nan|inf)")
LETTER = re.compile(r"[^\W\d_]")
_IDENTIFIER = re.compile(r"(?=[!-~]+$).*(?:\d|\w[./:]++\w|_).*")
_SENTENCE_END = re.compile(r"[。？！።។။]$")

CLD2_CODES = sorted({code for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES} - {"zh-Hant"})
# The UTF-8 bytes that CLD2 needs. Loose words say far less than sentences do.
_SENTENCE_BYTES, _WORD_BYTES = 40, 300
_PART_BYTES, _MAX_PARTS, _MAX_PART_CHARACTERS = 150, 8, 600
# CLD2 gives these for made-up words and for odd English.
_FALSE_ALARMS = {"un", "la", "sco", "ia", "ie", "vo", "zzp", "tlh"}
UNREADABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]")
"""CLD2 refuses text that holds any of these."""
# ISO 15924 codes that stand for a mixture or a variant, and so are not Unicode scripts.
_MIXED_SCRIPTS = {"Hans": ["Han"], "Hant": ["Han"], "Jpan": ["Han", "Hiragana", "Katakana"], "Kore": ["Hangul", "Han"]}
_ANY_LETTER = regex.compile(r"\p{L}")


def has_words(cell: str) -> bool:
    return bool(LETTER.search(cell)) and not NUMBER.fullmatch(cell)


def is_text(cells: Cells) -> bool:
    """Whether most are neither numbers nor identifiers nor addresses."""
    return 2 * sum(1 for cell in cells if LETTER.search(cell) and not _IDENTIFIER.fullmatch(cell)) > len(cells)


def are_labels(cells: Cells) -> bool:
    """Whether they are a few single words, over and over."""
    return 2 * len(set(cells)) <= len(cells) and all(cell.isascii() and " " not in cell for cell in cells)


def are_sentences(cells: Cells) -> bool:
    """
    >>> are_sentences(["Good morning", "早上好。", "Yes"]), are_sentences(["water", "fire", "ice cream"])
    (True, False)
    """
    return 2 * sum(" " in cell or bool(_SENTENCE_END.search(cell)) for cell in cells) > len(cells)


def size(cells: Cells) -> int:
    """In UTF-8 bytes, which vary less between scripts than characters do."""
    return len("".join(cells).encode(errors="replace"))


def is_identifiable(language: str) -> bool:
    """CLD2 takes any other language for an unknown one, or for its closest relative."""
    usual = script_of(base_language(language))
    return cld2_code(language) is not None and script_of(language) in (usual, "Hant")


def identify(cells: Cells, *, expected: str | None = None) -> str | None:
    """The language that CLD2 is sure of in three parts of the text out of four. Doubt goes to the `expected` one.

    >>> identify(["The ferry leaves before dawn.", "We waited for it all night."]), identify(["water", "fire"])
    ('eng', None)
    """
    cells = list(dict.fromkeys(filter(None, cells)))
    if size(cells) < (_SENTENCE_BYTES if are_sentences(cells) else _WORD_BYTES):
        return None
    parts = max(1, min(_MAX_PARTS, len(cells), size(cells) // _PART_BYTES))
    votes: Counter[str | None] = Counter()
    for part in range(parts):
        is_sure, shares = _detect(cells[part::parts], expected)
        code, percent = next(iter(shares.items()))
        is_clear = is_sure and percent >= 80 and code not in _FALSE_ALARMS and not code.startswith("xx")
        votes[base_language(code) if is_clear else None] += 1
    language, count = votes.most_common(1)[0]
    return language if 4 * count >= 3 * parts else None


def has_none_of(cells: Cells, language: str) -> bool:
    """Whether CLD2, though it knows the language and expects it, finds next to nothing of it in these sentences."""
    if not (is_identifiable(language) and are_sentences(cells) and size(cells) >= _PART_BYTES):
        return False
    may_be_romanised = script_of(language) != "Latn" and not fits_script(cells, language)
    shares = _detect(cells, language)[1]
    return not may_be_romanised and not any(same_language(code, language) and shares[code] > 10 for code in shares)


def _detect(cells: Cells, expected: str | None) -> tuple[bool, dict[str, int]]:
    """Whether CLD2 is sure, and the percentage of each language that it finds, the largest first."""
    hint = {"hintLanguage": code} if expected and (code := cld2_code(expected)) else {}
    text = UNREADABLE.sub(" ", " ".join(cells)[:_MAX_PART_CHARACTERS])
    is_sure, _, guesses = pycld2.detect(text, isPlainText=True, **hint)
    return is_sure, {code: percent for _, code, percent, _ in guesses}


def fits_script(cells: Cells, language: str) -> bool:
    """Whether a good part of the letters are in the language's script. Names and terms are often in another.

    >>> fits_script(["ჩაი", "USB"], "kat"), fits_script(["tea"], "kat")
    (True, False)
    """
    text = " ".join(cell[:40] for cell in cells[:100])
    return 4 * len(_letter_of(script_of(language)).findall(text)) >= len(_ANY_LETTER.findall(text))


def chinese_script(cells: Cells) -> str | None:
    """Simplified or Traditional, by which national character set holds more of the text.

    >>> chinese_script(["请关门"]), chinese_script(["請關門"]), chinese_script(["你好"])
    ('Hans', 'Hant', None)
    """
    text = "".join(_letter_of("Hans").findall("".join(cells)))
    simplified, traditional = (len(text.encode(charset, "ignore")) for charset in ("gb2312", "big5"))
    return None if simplified == traditional else "Hans" if simplified > traditional else "Hant"


@cache
def cld2_code(language: str) -> str | None:
    """CLD2's code for a language that it knows, in whatever script."""
    return find_language(base_language(language), CLD2_CODES)


def script_class(script: str) -> str:
    """What goes between the brackets of a `regex` class, for the characters of an ISO 15924 script."""
    return "".join(rf"\p{{Script_Extensions={name}}}" for name in _MIXED_SCRIPTS.get(script, [script]))


@cache
def _letter_of(script: str) -> regex.Pattern[str]:
    try:
        return regex.compile(rf"(?=\p{{L}})[{script_class(script)}]")
    except regex.error:  # a script that Unicode lacks
        return _ANY_LETTER
