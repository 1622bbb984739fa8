"""Which of a service's codes stand for a language, and whether the text filed under them is in its script."""

from functools import cache

from isogloss.corpora.contents import chinese_script, fits_script
from isogloss.corpora.languages import base_language, code_of_tag, named_script, same_language, usual_script

# OPUS files Sorani and South Azerbaijani under a relative's code, from which only the script tells them apart.
_FILED_UNDER = {"ckb": "kur", "azb": "aze"}
_CHINESE = ("Hans", "Hant")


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


@cache
def expected_script(language: str) -> str | None:
    """The script that `language` names, else its usual one. None if that is unknown, or if two are usual.

    >>> [expected_script(language) for language in ("kmr", "tat_Latn", "cmn", "srp")]
    ['Latn', 'Latn', 'Hani', None]
    """
    script = named_script(language) or usual_script(language)
    if named_script(language) or code_of_tag(f"{language}_{script}") == language:  # the usual one goes without saying
        return script
    return "Hani" if script in _CHINESE else None


def is_in_script(text: str, language: str) -> bool:
    """
    >>> [is_in_script(text, "kmr") for text in ("Ez baş im.", "من باشم، سوپاس بۆ TED", "2027")]
    [True, False, True]
    >>> [is_in_script(text, "zho_Hant") for text in ("我們用 Linux。", "我们用 Linux。")]
    [True, False]
    """
    script = expected_script(language)
    if script is None or (script == "Latn" and text.isascii()):
        return True
    return fits_script([text], language) and (script not in _CHINESE or chinese_script([text]) in (script, None))
