"""What the names of columns, files and folders say about languages."""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from langcodes.data_dicts import ALL_SCRIPTS

from isogloss.corpora.languages import ENGLISH, code_of_name, code_of_tag, is_well_known, same_language
from isogloss.corpora.options import ReadOptions

_WORDS = re.compile(r"[^\W\d_]+")
_SOURCE = re.compile(r"source|src|original|msgid|input")
_TARGET = re.compile(r"target|tgt|trg|translation|translated|msgstr|output|nonenglish")
_TEXT = re.compile(r"(text|sentence|sent|string|segment|phrase|word|term|content|column|col|version)s?|txt")
_OTHER_COLUMN = re.compile(r"(id|key|score|note|comment|context|status|label|url|date|domain|index|number)s?")
# Nearly every three-letter word is also the code of a language. These are far more often the word.
_USUAL_WORD = re.compile(
    r"aac|all|alt|and|app|aug|bad|bak|big|bin|bpe|col|csv|dat|dev|dic|doc|end|few|fix|for|gen|ids|idx|key|len|lex|lid"
    r"|log|low|max|mid|min|mix|new|npy|num|odd|old|one|org|out|pdf|png|pos|raw|ref|res|row|run|seg|set|spm|src|sub|sum"
    r"|tab|tag|tar|ted|ten|tgt|the|tmp|tmx|tok|top|trg|try|tst|tsv|two|txt|uid|uri|url|usr|val|var|web|xls|xml|yml|zip"
    r"|label|male|mono|para|data|mine|even|mini|bare|pair|base|same|more"
)
# What may follow the language in the name of a file with one sentence a line.
_SIDE_ENDING = re.compile(r"txt|text|train|dev|devtest|valid|test|tok|raw|clean")
_LOCALES_THAT_LOOK_LIKE_PAIRS = {("pt", "br"), ("zh", "tw"), ("fr", "ca"), ("sv", "se")}


def word_language(word: str, options: ReadOptions) -> str | None:
    """The language that a code or a name stands for, unless it is an everyday word that `languages=` doesn't name."""
    code = code_of_tag(word) or code_of_name(word)
    first = re.split(r"[-_]", word.casefold())[0]
    return code if code and (options.names(code) or not _USUAL_WORD.fullmatch(first)) else None


def _is_likely(code: str, options: ReadOptions) -> bool:
    return is_well_known(code) or options.names(code)


def label_language(label: str, options: ReadOptions) -> str | None:
    """The language in a column's name.

    >>> [label_language(label, ReadOptions()) for label in ("SW", "text_kat_Geor", "English (US)", "sw_score")]
    ['swa', 'kat', 'eng', None]
    """
    if len(label) > 60:
        return None
    words = [word for word in _label_words(label) if not _is_filler(word)]
    spellings = (label.strip(), " ".join(words), "-".join(words), label.partition("(")[0].strip())
    return next(filter(None, (word_language(text, options) for text in spellings)), None)


def label_role(label: str) -> str | None:
    """What a column's name says it holds: "source", "target", "text" or "other"."""
    words = [word.casefold() for word in _label_words(label[:60])]
    telling = "".join(word for word in words if not _TEXT.fullmatch(word))
    if not telling:
        return "text" if words else None
    roles = {"source": _SOURCE, "target": _TARGET, "other": _OTHER_COLUMN}
    return next((role for role, pattern in roles.items() if pattern.fullmatch(telling)), None)


def name_languages(name: PurePosixPath, options: ReadOptions) -> tuple[str, str] | None:
    """The two languages in the name of a file or folder. A lone language stands for English and that one.

    >>> [name_languages(PurePosixPath(name), ReadOptions()) for name in ("tm.ka_GE-en_US.tsv", "Tatar.csv", "my_data")]
    [('kat', 'eng'), ('eng', 'tat'), None]
    """
    parts = name.name.split(".")
    pairs = [pair for part in parts for pair in _pairs_in(part, options)]
    if pairs:
        return max(reversed(pairs), key=lambda pair: (sum(map(options.names, pair)), all(map(is_well_known, pair))))
    found = [code for part in parts if (code := _lone_language(part, options))]
    if len(found) == 2 and not same_language(*found):
        return found[0], found[1]
    return with_english(found[-1], options) if found else None


def with_english(code: str, options: ReadOptions) -> tuple[str, str] | None:
    """English and `code`, in the order of `languages=` if it names both."""
    if code == ENGLISH:
        return None
    return options.pair if options.pair and ENGLISH in options.pair and options.names(code) else (ENGLISH, code)


def side_of(name: PurePosixPath, options: ReadOptions) -> tuple[PurePosixPath, str] | None:
    """For one of several line-aligned files: the name they share, and its language, or "source" or "target".

    >>> side_of(PurePosixPath("TED2020.en-sw.sw"), ReadOptions())
    (PurePosixPath('TED2020.en-sw.*'), 'swa')
    """
    parts = name.name.split(".")
    for place, part in reversed(list(enumerate(parts))):
        if _pairs_in(part, options):  # As in en-sw.txt, which holds both.
            break
        role = label_role(part)
        side = role if role in ("source", "target") else word_language(part, options)
        if place and part in parts[place - 1].split("-"):  # In corpus.en-new.new, the word is a language after all.
            side = side or code_of_tag(part)
        if side:
            return name.with_name(".".join([*parts[:place], "*", *parts[place + 1 :]])), side
        if not _SIDE_ENDING.fullmatch(part.lower()):
            break
    return None


def corpus_name(name: PurePosixPath) -> str:
    """
    >>> corpus_name(PurePosixPath("parallel/kat/ntrex.eng-kat.tsv"))
    'ntrex'
    """
    return name.name.split(".")[0] or name.name


def _label_words(label: str) -> list[str]:
    return _WORDS.findall(re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", label))


def _is_filler(word: str) -> bool:
    return any(pattern.fullmatch(word.casefold()) for pattern in (_SOURCE, _TARGET, _TEXT))


def _lone_language(part: str, options: ReadOptions) -> str | None:
    """A whole part of a name, or within it a language spelled out or one that `languages=` names."""
    whole = word_language(part, options)
    if whole and _is_likely(whole, options) and (part.isalpha() or not part.islower()):  # sw_KE, but not to-do.
        return whole
    for word in _WORDS.findall(part):
        code = word_language(word, options)
        if code and code != ENGLISH and (options.names(code) or (len(word) > 4 and is_well_known(code))):
            return code
    return None


def _pairs_in(part: str, options: ReadOptions) -> list[tuple[str, str]]:
    words = _WORDS.findall(part)
    words = [word for before, word in pairwise(["", *words]) if not _qualifies(before, word, options)]
    words = [word for place, word in enumerate(words) if word.lower() != "to" or place in (0, len(words) - 1)]
    codes = [word_language(word, options) for word in words]
    return [
        (first, second)
        for first, second in pairwise(codes)
        if first and second and not same_language(first, second)
        if ENGLISH in (first, second)
        or (len(words) == 2 and _is_likely(first, options) and _is_likely(second, options))
    ]


def _qualifies(before: str, word: str, options: ReadOptions) -> bool:
    """Whether `word` is the script or region of the language before it."""
    if not word_language(before, options):
        return False
    is_region = len(word) == 2 and (
        (word.isupper() and before.islower() and word != "EN")
        or word.lower() == before.lower()
        or (before.lower(), word.lower()) in _LOCALES_THAT_LOOK_LIKE_PAIRS
        or not code_of_tag(word)
    )
    return is_region or (word in ALL_SCRIPTS and word != "Thai")
