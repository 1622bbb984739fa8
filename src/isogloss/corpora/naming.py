"""What the names of columns, files and folders suggest about languages. The contents have the last word."""

import re
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from langcodes.data_dicts import ALL_SCRIPTS

from isogloss.corpora.languages import (
    ENGLISH,
    code_of_name,
    code_of_tag,
    is_usual_pivot,
    is_well_known,
    same_language,
)
from isogloss.corpora.options import ReadOptions

type Role = Literal["source", "target", "text", "language", "other"]

_WORDS = re.compile(r"[^\W\d_]+")
_SOURCE = re.compile(r"source|src|original|msgid|input|оригинал")
_TARGET = re.compile(
    r"target|tgt|trg|translation|translated|msgstr|output|nonenglish|traduction|cible|traducción|tradução|перевод"
)
_TEXT = re.compile(r"(text|sentence|sent|string|segment|phrase|word|term|content|column|col|version)s?|txt")
_OTHER_COLUMN = re.compile(r"(id|key|score|note|comment|context|status|label|url|date|domain|index|number)s?")
_LANGUAGE_COLUMN = re.compile(r"(source|src|from|original|target|tgt|trg|to)?(language|lang|locale)(code|tag|id)?")
# Nearly every three-letter word is also the code of a language. These are far more often the word.
_USUAL_WORD = re.compile(
    r"aac|all|alt|and|app|aug|bad|bak|big|bin|bpe|col|csv|dat|dev|dic|doc|end|few|fix|for|gen|ids|idx|key|len|lex|lid"
    r"|log|low|max|mid|min|mix|new|npy|num|odd|old|one|org|out|pdf|png|pos|raw|ref|res|row|run|seg|set|spm|src|sub|sum"
    r"|tab|tag|tar|ted|ten|tgt|the|tmp|tmx|tok|top|trg|try|tst|tsv|two|txt|uid|uri|url|usr|val|var|web|xls|xml|yml|zip"
    r"|label|male|mono|para|data|mine|even|mini|bare|pair|base|same|more"
)
# These are words where they stand alone, and languages in a pair such as eng-law.
_TOPIC = re.compile(
    r"law|art|med|bio|sci|eco|gov|edu|job|car|tax|oil|sea|fun|kid|gas|air|pop|ads|faq|api|gui|bus|pet|sms|tip|use|age"
    r"|sex|day|cmd|lab|lit|net|tec|his|agr|rel|ter|wer|cer|def|hyp|rem|msg|box|map|lot|our|son"
)
_SHORT_WORD = re.compile(r"am|an|as|be|he|hi|in|is|it|my|no|or|so|to", re.IGNORECASE)
# What may follow the language in the name of a file with one sentence a line.
_SIDE_ENDING = re.compile(r"txt|text|train|dev|devtest|valid|test|tok|raw|clean")
_ROLE_IN_NAME = re.compile(r"(?<![^\W_])(?:src|source|ref|reference|tgt|trg|target)(?![^\W\d_])", re.IGNORECASE)
_LOCALES_THAT_LOOK_LIKE_PAIRS = {("pt", "br"), ("zh", "tw"), ("fr", "ca"), ("sv", "se")}
_MAX_LABEL = 60
_MAX_NAME_WORDS = 3


class _Mention(NamedTuple):
    """One or more words of a name, and the language that they may stand for."""

    text: str
    code: str | None

    @property
    def is_spelled_out(self) -> bool:
        return bool(self.code) and not code_of_tag(self.text)


def word_language(word: str, options: ReadOptions) -> str | None:
    """The language that a code or a name stands for, unless it is an everyday word that `languages=` doesn't name."""
    code = code_of_tag(word) or code_of_name(word)
    first = re.split(r"[-_]", word.casefold())[0]
    return code if code and (options.names(code) or not _USUAL_WORD.fullmatch(first)) else None


def is_likely(code: str, options: ReadOptions) -> bool:
    return is_well_known(code) or options.names(code)


def is_topic(word: str, options: ReadOptions) -> bool:
    """Whether a word such as `law` is the code of no language that is well known or that `languages=` names."""
    return bool(_TOPIC.fullmatch(word.strip().casefold())) and not is_likely(code_of_tag(word) or "und", options)


def is_short_word(text: str) -> bool:
    """Whether a two-letter code is also an everyday English word."""
    return bool(_SHORT_WORD.fullmatch(text.strip()))


def label_language(label: str, options: ReadOptions) -> str | None:
    """The language in a column's name.

    >>> [label_language(label, ReadOptions()) for label in ("SW", "text_kat_Geor", "English (US)", "sw_score")]
    ['swa', 'kat', 'eng', None]
    >>> label_language("Chinese (Traditional)", ReadOptions())
    'zho_Hant'
    """
    if len(label) > _MAX_LABEL:
        return None
    words = [word for word in _label_words(label) if not _is_filler(word)]
    spellings = (label.strip(), " ".join(words), "-".join(words), label.partition("(")[0].strip())
    return next(filter(None, (word_language(text, options) for text in spellings)), None)


def label_parts(label: str, options: ReadOptions) -> tuple[str | None, str]:
    """The language at either end of a column's name, and the rest of the name, which its partner shares.

    >>> [label_parts(label, ReadOptions()) for label in ("title_en", "Swahili sentence 2", "Source (sw-KE)")]
    [('eng', 'title'), ('swa', 'sentence 2'), ('swa', '')]
    """
    words, numbers = _label_words(label[:_MAX_LABEL]), re.findall(r"\d+", label[:_MAX_LABEL])
    if code := label_language(label, options):
        return code, " ".join([*filter(_TEXT.fullmatch, map(str.casefold, words)), *numbers])
    mentions = _mentions(words, options) if len(words) <= _MAX_NAME_WORDS + 1 else []
    for place in (-1, 0) if len(mentions) > 1 else ():
        text, code = mention = mentions[place]
        if code and (options.names(code) or mention.is_spelled_out or is_well_known(code)) and text.lower() != "id":
            return code, " ".join([*(other.text.casefold() for other in mentions if other is not mention), *numbers])
    return None, ""


def label_role(label: str) -> Role | None:
    """What a column's name says it holds.

    >>> [label_role(label) for label in ("Source text", "sentence_2", "src_lang", "target_id", "Left")]
    ['source', 'text', 'language', 'other', None]
    """
    words = [word.casefold() for word in _label_words(label[:_MAX_LABEL])]
    telling = "".join(word for word in words if not _TEXT.fullmatch(word))
    if not telling:
        return "text" if words else None
    roles: dict[Role, re.Pattern[str]] = {"source": _SOURCE, "target": _TARGET, "language": _LANGUAGE_COLUMN}
    if len(words) == 2 and _is_filler(words[0]):
        telling = words[1] if _OTHER_COLUMN.fullmatch(words[1]) else telling
    roles["other"] = _OTHER_COLUMN
    return next((role for role, pattern in roles.items() if pattern.fullmatch(telling)), None)


def pair_in_name(name: str, options: ReadOptions) -> tuple[str, str] | None:
    """The two languages in the name of a file, sheet or folder.

    >>> [pair_in_name(name, ReadOptions()) for name in ("tm.ka_GE-en_US.tsv", "news_russian_tatar", "Tatar.csv")]
    [('kat', 'eng'), ('rus', 'tat'), None]
    """
    parts = name.split(".")
    if pairs := [pair for part in parts for pair in _pairs_in(part, options)]:
        first, second = max(reversed(pairs), key=lambda pair: _weight(pair, options))
        return str(first.code), str(second.code)
    found = [code for part in parts if (code := _lone_language(part, options))]
    return (found[0], found[1]) if len(found) == 2 and not same_language(*found) else None


def language_in_name(name: str, options: ReadOptions, *, is_folder: bool = False) -> str | None:
    """The one language other than English in a name. A folder's may be an obscure code."""
    found = [code for part in name.split(".") if (code := _lone_language(part, options))]
    if not found and is_folder and not is_topic(name, options):
        found = list(filter(None, [word_language(name, options)]))
    return found[-1] if found and found[-1] != ENGLISH else None


def name_languages(name: PurePosixPath, options: ReadOptions) -> tuple[str, str] | None:
    """The two languages that a name alone suggests. A lone language stands for English and that one.

    >>> [name_languages(PurePosixPath(name), ReadOptions()) for name in ("a.fr-wo.tsv", "Tatar.csv", "my_data")]
    [('fra', 'wol'), ('eng', 'tat'), None]
    """
    if pair := pair_in_name(name.name, options):
        return pair
    if not (code := language_in_name(name.name, options)):
        return None
    return options.pair if options.pair and ENGLISH in options.pair and options.names(code) else (ENGLISH, code)


def side_of(name: PurePosixPath, options: ReadOptions) -> tuple[PurePosixPath, str] | None:
    """For one of several line-aligned files: the name they share, and its language, or "source" or "target".

    >>> side_of(PurePosixPath("TED2020.en-sw.sw"), ReadOptions()), side_of(PurePosixPath("news_wo.txt"), ReadOptions())
    ((PurePosixPath('TED2020.en-sw.*'), 'swa'), (PurePosixPath('news_*.txt'), 'wol'))
    """
    parts = name.name.split(".")
    for place, part in reversed(list(enumerate(parts))):
        if _pairs_in(part, options):  # As in en-sw.txt, which holds both.
            break
        role, stem = label_role(part), ""
        side = role if role in ("source", "target") else word_language(part, options)
        if place and part in parts[place - 1].split("-"):  # In corpus.en-new.new, the word is a language after all.
            side = side or code_of_tag(part)
        if not side and parts[place + 1 :] == ["txt"] and (ending := re.fullmatch(r"(.+[-_])([^\W\d_]+)", part)):
            code, stem = word_language(ending[2], options), ending[1]
            side = code if code and is_likely(code, options) and not is_short_word(ending[2]) else None
        if side:
            return name.with_name(".".join([*parts[:place], f"{stem}*", *parts[place + 1 :]])), side
        if not _SIDE_ENDING.fullmatch(part.lower()):
            break
    return None


def without_role(name: PurePosixPath) -> PurePosixPath:
    """The name that a test set's source and its references share.

    >>> without_role(PurePosixPath("news-src.*.txt")) == without_role(PurePosixPath("news-ref.*.txt"))
    True
    """
    return name.with_name(_ROLE_IN_NAME.sub("*", name.name))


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
    if whole and is_likely(whole, options) and (part.isalpha() or not part.islower()):  # sw_KE, but not to-do.
        return whole
    for text, code in _mentions(_WORDS.findall(part), options):
        is_name = len(text) > 4 and not code_of_tag(text) and (" " in text or is_well_known(code or "und"))
        if code and code != ENGLISH and (options.names(code) or is_name):
            return code
    return None


def _mentions(words: list[str], options: ReadOptions) -> list[_Mention]:
    """The words, with those joined that make one name, as in Egyptian Arabic, or one tag, as in zh-Hant."""
    mentions: list[_Mention] = []
    while words:
        names = (" ".join(words[:count]) for count in range(min(_MAX_NAME_WORDS, len(words)), 1, -1))
        name = next((name for name in names if _may_be_name(name) and code_of_name(name)), words[0])
        code, words = word_language(name, options), words[len(name.split()) :]
        while code and words and _qualifies(name, words[0]):
            tag, words = f"{name}-{words[0]}", words[1:]
            name, code = (tag, tagged) if (tagged := code_of_tag(tag)) else (name, code)
        mentions.append(_Mention(name, code))
    return mentions


def _may_be_name(words: str) -> bool:
    """Names are looked up without their spaces, so short words can spell one by chance."""
    return min(map(len, words.split())) > (2 if words.istitle() else 3)


def _pairs_in(part: str, options: ReadOptions) -> list[tuple[_Mention, _Mention]]:
    words = _WORDS.findall(part)
    words = [word for place, word in enumerate(words) if word.lower() != "to" or place in (0, len(words) - 1)]
    mentions = _mentions(words, options)
    return [pair for pair in pairwise(mentions) if _is_pair(pair, options, is_whole=len(mentions) == 2)]


def _is_pair(pair: tuple[_Mention, _Mention], options: ReadOptions, *, is_whole: bool) -> bool:
    first, second = pair
    if not (first.code and second.code) or same_language(first.code, second.code):
        return False
    codes = (first.code, second.code)
    words = [text for text, code in pair if is_short_word(text) and not options.names(str(code))]
    if words and (first.is_spelled_out or second.is_spelled_out):  # as in "pairs in English"
        return False
    if ENGLISH in codes:
        return True
    if all(is_likely(code, options) for code in codes):
        return is_whole or all(map(options.names, codes)) or (not words and _are_alike(first, second))
    is_plain = not words and not any(is_topic(text, options) for text, _ in pair)
    return is_plain and any(map(is_usual_pivot, codes)) and _are_alike(first, second, or_short=is_whole)


def _are_alike(first: _Mention, second: _Mention, *, or_short: bool = True) -> bool:
    """Whether both are spelled out, or both are codes."""
    return first.is_spelled_out == second.is_spelled_out and (first.is_spelled_out or or_short)


def _weight(pair: tuple[_Mention, _Mention], options: ReadOptions) -> tuple[int, bool, bool, bool]:
    codes = [str(mention.code) for mention in pair]
    is_spelled_out = all(mention.is_spelled_out for mention in pair)
    return sum(map(options.names, codes)), ENGLISH in codes, is_spelled_out, all(map(is_well_known, codes))


def _qualifies(before: str, word: str) -> bool:
    """Whether `word` is the script or region of the language before it."""
    is_region = len(word) == 2 and (
        (word.isupper() and not before.isupper() and before[0].islower() and word != "EN")
        or word.lower() == before.lower()
        or (before.lower(), word.lower()) in _LOCALES_THAT_LOOK_LIKE_PAIRS
        or not code_of_tag(word)
    )
    is_script = (word in ALL_SCRIPTS and word != "Thai") or word.lower() in ("hans", "hant", "latn", "cyrl")
    return is_region or is_script
