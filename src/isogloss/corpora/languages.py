"""Language codes in any usual spelling, as ISO 639-3, with a script where one is named and matters: `zho_Hant`."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from langcodes import Language
from langcodes.data_dicts import (
    ALL_SCRIPTS,
    LANGUAGE_ALPHA3,
    LANGUAGE_ALPHA3_BIBLIOGRAPHIC,
    LIKELY_SUBTAGS,
    NORMALIZED_MACROLANGUAGES,
)

from isogloss.errors import UserError

ENGLISH = "eng"
DEFAULT_LANGUAGES = ("kat", "swh", "tgl", "tat")
_USUAL_PIVOTS = (ENGLISH, "fra", "spa", "por", "rus", "ara", "zho", "deu", "ita", "nld", "tur", "hin", "ind")

_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|\d{3}))?(?:@(\w+))?", re.IGNORECASE | re.ASCII)
_NOT_A_LANGUAGE = re.compile(r"und|mul|mis|zxx")
_TWO_LETTERS = {long: short for short, long in sorted(LANGUAGE_ALPHA3.items()) if len(short) == 2}
# Retired two-letter codes share their three letters with the current ones.
_TWO_LETTERS |= {"heb": "he", "ind": "id", "yid": "yi", "jav": "jv"}
_THREE_LETTERS = {short: long for short, long in LANGUAGE_ALPHA3.items() if len(short) == 2} | {
    librarians: LANGUAGE_ALPHA3[short] for short, librarians in LANGUAGE_ALPHA3_BIBLIOGRAPHIC.items()
}
# The wider code under which a language is usually filed: Mandarin under Chinese, but not Cantonese.
_WIDER = {
    LANGUAGE_ALPHA3.get(narrow, narrow): LANGUAGE_ALPHA3.get(wide, wide)
    for narrow, wide in NORMALIZED_MACROLANGUAGES.items()
} | {"nob": "nor", "tgl": "fil"}
# Neither of these languages' scripts goes without saying.
_TWO_SCRIPTS = frozenset({"zho", "cmn", "yue", "srp", "ace", "bjn", "kas", "knc", "min", "taq"})
_CHINESE_SCRIPTS = {"cn": "Hans", "sg": "Hans", "tw": "Hant", "hk": "Hant", "mo": "Hant"}
_SCRIPT_MODIFIERS = {"latin": "Latn", "iqtelif": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva"}  # gettext's


@lru_cache(maxsize=4096)
def code_of_tag(text: str) -> str | None:
    """The language of a tag.

    >>> [code_of_tag(tag) for tag in ("geo", "kat_Geor", "pt-BR", "zh-TW", "tt_Latn", "sr@latin")]
    ['kat', 'kat', 'por', 'zho_Hant', 'tat_Latn', 'srp_Latn']
    """
    code, script = _base_of_tag(text), named_script(text)
    if code and script and (code in _TWO_SCRIPTS or script != script_of(code)):
        return f"{code}_{script}"
    return code


def named_script(tag: str) -> str | None:
    """The script that a tag names, even if it is the usual one."""
    if not (match := _TAG.fullmatch(tag.strip())):
        return None
    language, script, region, modifier = (part.lower() for part in match.groups(""))
    by_region = _CHINESE_SCRIPTS.get(region) if language in ("zh", "zho", "cmn") else None
    return script.title() or _SCRIPT_MODIFIERS.get(modifier) or by_region


def base_language(tag: str) -> str:
    """
    >>> base_language("zho_Hant")
    'zho'
    """
    return _base_of_tag(tag) or tag


@lru_cache(maxsize=4096)
def script_of(tag: str) -> str:
    """The ISO 15924 script that `tag` names, else the likely one. Latin stands in where none is on record.

    >>> script_of("tat"), script_of("tat_Latn"), script_of("cmn")
    ('Cyrl', 'Latn', 'Hans')
    """
    code = base_language(tag)
    return named_script(tag) or usual_script(code) or "Latn"


def usual_script(code: str) -> str | None:
    """The script that a language is most often written in, if that is on record."""
    likely = next(filter(None, map(LIKELY_SUBTAGS.get, spellings(code))), None)
    return likely.split("-")[1] if likely else None


def language_name(tag: str) -> str:
    """
    >>> language_name("fra"), language_name("swh"), language_name("zho_Hant")
    ('French', 'Swahili', 'Chinese (Traditional)')
    """
    code = code_of_tag(tag)
    if code is None:
        return tag
    base, _, script = code.partition("_")
    name = Language.make(_TWO_LETTERS.get(base, base)).language_name().removesuffix(" (individual language)")
    return f"{name} ({Language.make(script=script).script_name()})" if script else name


@lru_cache(maxsize=4096)
def _base_of_tag(text: str) -> str | None:
    match = _TAG.fullmatch(text.strip())
    if not match or _NOT_A_LANGUAGE.fullmatch(code := match[1].lower()):
        return None
    if match[2] and match[2].title() not in ALL_SCRIPTS:
        return None
    if code in _THREE_LETTERS:
        return _THREE_LETTERS[code]
    # Normalising would merge codes that benchmarks keep apart, such as dtp and kzj.
    is_valid = code in _TWO_LETTERS or (len(code) == 3 and Language.get(code, normalize=False).is_valid())
    return code if is_valid else None


@lru_cache(maxsize=4096)
def code_of_name(text: str) -> str | None:
    """The language of a name such as `Georgian`, `Kiswahili` or `ქართული`."""
    if not 3 < len(text) < 40:
        return None
    from language_data.names import normalize_name

    # The library's own look-up also takes any text that merely starts with a name.
    codes = _names().get(normalize_name(text))
    return code_of_tag(codes[0].decode()) if codes else None


@cache
def _names() -> Any:
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename("trie/und/name_to_language.marisa"))


def language_code(text: str) -> str:
    """
    >>> [language_code(text) for text in ("ka", "KA", "kat_Geor", "Georgian", "no", "nan")]
    ['kat', 'kat', 'kat', 'kat', 'nor', 'nan']
    """
    code = code_of_tag(str(text)) or code_of_name(str(text))
    if code is None:
        raise UserError(f"{text} is not a known language; give an ISO 639 code such as sw, swh or swh_Latn")
    return code


@lru_cache(maxsize=1 << 16)
def same_language(a: str, b: str) -> bool:
    """Whether two codes are equal, or one is the wider code under which the other is usually filed.

    Scripts count only where both name one.

    >>> same_language("sw", "swh"), same_language("fil", "tl"), same_language("zh", "yue")
    (True, True, False)
    >>> same_language("zh", "cmn_Hant"), same_language("zho_Hans", "zho_Hant")
    (True, False)
    """
    if len({named_script(a), named_script(b)} - {None}) > 1:
        return False
    a, b = base_language(a), base_language(b)
    return a == b or _WIDER.get(a) == b or _WIDER.get(b) == a


def find_language(wanted: str, available: Iterable[str]) -> str | None:
    """The entry of `available` that stands for `wanted`, as it is spelled there. An exact match comes first.

    >>> find_language("sw", ["kat", "swh"])
    'swh'
    """
    code = language_code(wanted)
    matches = [entry for entry in available if same_language(code, entry)]
    return min(
        matches, key=lambda entry: (script_of(entry) != script_of(code), code_of_tag(entry) != code), default=None
    )


def spellings(code: str) -> list[str]:
    """The codes under which a service may file a language, shortest first.

    >>> spellings("swh")
    ['sw', 'swh', 'swa']
    """
    code = base_language(code)
    codes = [code, *(other for pair in _WIDER.items() if code in pair for other in pair if other != code)]
    return [_TWO_LETTERS[each] for each in codes if each in _TWO_LETTERS] + codes


def usual_code(code: str, others: Iterable[str]) -> str:
    """One code for a language that files spell in several ways, such as swh for both sw and swh."""
    spelled = [*DEFAULT_LANGUAGES, *sorted(others), code]
    return next(other for other in spelled if same_language(code, other) and script_of(code) == script_of(other))


def is_well_known(code: str) -> bool:
    """Whether the language has a two-letter code. Most three-letter words are the code of some other language."""
    return len(spellings(code)[0]) == 2


def is_usual_pivot(code: str) -> bool:
    """Whether small languages are often translated from this one."""
    return any(same_language(code, pivot) for pivot in _USUAL_PIVOTS)
