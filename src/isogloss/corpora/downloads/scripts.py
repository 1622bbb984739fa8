"""Which of a service's codes stand for a language, and whether the text filed under them is in its script."""

from collections.abc import Callable
from functools import cache

import regex

from isogloss.corpora.languages import base_language, code_of_tag, named_script, same_language, usual_script

# OPUS files Sorani and South Azerbaijani under a relative's code, from which only the script tells them apart.
_FILED_UNDER = {"ckb": "kur", "azb": "aze"}
_HAN = {"Hans": ["Han"], "Hant": ["Han"], "Hani": ["Han"]}
_MIXTURES = _HAN | {"Jpan": ["Han", "Hiragana", "Katakana"], "Kore": ["Hangul", "Han"]}
_LETTER = regex.compile(r"\p{L}")


def stands_for(code: str, language: str) -> bool:
    """
    >>> [code for code in ("zh", "zh_cn", "zh_TW", "cmn_Hans", "yue") if stands_for(code, "cmn_Hans")]
    ['zh', 'zh_cn', 'cmn_Hans']
    >>> [[stands_for(code, language) for code in ("ku", "ku_Latn", "ku_Arab")] for language in ("kmr", "ckb")]
    [[True, True, False], [True, False, True]]
    """
    base, script = base_language(language), expected_script(language)
    is_language = any(same_language(base_language(code), each) for each in (base, _FILED_UNDER.get(base, base)))
    return (
        bool(code_of_tag(code)) and is_language and (script in (None, "Hani") or named_script(code) in (None, script))
    )


def expected_script(language: str) -> str | None:
    """The script that `language` names, else its usual one. None if that is unknown, or if two are usual.

    >>> [expected_script(language) for language in ("kmr", "tat_Latn", "cmn", "srp")]
    ['Latn', 'Latn', 'Hani', None]
    """
    script = named_script(language) or usual_script(language)
    if named_script(language) or code_of_tag(f"{language}_{script}") == language:  # the usual one goes without saying
        return script
    return "Hani" if script in _HAN else None


@cache
def script_check(language: str) -> Callable[[str], bool]:
    """Whether a sentence is in the language's script. Names and terms in another may make up most of its letters.

    >>> [script_check("kmr")(text) for text in ("Ez baş im.", "من باشم، سوپاس بۆ TED", "2027")]
    [True, False, True]
    >>> [script_check("zho_Hant")(text) for text in ("我們用 Linux。", "我们用 Linux。")]
    [True, False]
    """
    if (script := expected_script(language)) is None:
        return lambda text: True
    names = "".join(rf"\p{{Script_Extensions={name}}}" for name in _MIXTURES.get(script, [script]))
    foreign_letter = regex.compile(rf"[^\P{{L}}\p{{Common}}{names}]")
    own_weight = 12 if script in _MIXTURES else 2  # a character there stands for several letters

    def is_in_script(text: str) -> bool:
        foreign = len(foreign_letter.findall(text))
        if foreign and own_weight * (len(_LETTER.findall(text)) - foreign) < foreign:
            return False
        return script not in ("Hans", "Hant") or _is_variant(text, script)

    return is_in_script


def _is_variant(text: str, script: str) -> bool:
    """GB 2312 holds only Simplified Chinese, and Big5 only Traditional."""
    simplified, traditional = (len(text.encode(codec, "ignore")) for codec in ("gb2312", "big5"))
    return simplified >= traditional if script == "Hans" else traditional >= simplified
