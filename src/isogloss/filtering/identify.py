"""Whether a sentence is in the language that it should be in, by CLD2."""

from collections import Counter
from functools import cache

import pycld2
import regex

from isogloss.corpora.contents import UNREADABLE, cld2_code, script_class
from isogloss.corpora.languages import script_of

RIGHT, DOUBTFUL, WRONG = range(3)
SHORT = 25
"""Under this many characters, CLD2 often mistakes one language for another of the same script."""
OPENING = 48
"""A sentence whose first characters are plainly in the right language has a part that is: the rest goes unread."""

# CLD2 knows a language in its usual script alone, except for these. In any other, every sentence would look foreign.
_SCRIPTS = {
    "kk": {"Cyrl", "Arab"},
    "ks": {"Arab", "Deva"},
    "ku": {"Arab"},
    "ky": {"Cyrl", "Arab"},
    "mn": {"Cyrl", "Mong"},
    "ro": {"Latn", "Cyrl"},
    "sr": {"Cyrl", "Latn"},
    "tk": {"Latn", "Cyrl"},
    "tt": {"Cyrl", "Latn"},
    "ug": {"Arab", "Cyrl"},
    "uz": {"Latn", "Cyrl", "Arab"},
    "zh": {"Hans", "Hant", "Hani"},
}
# CLD2 counts Traditional Chinese as another language, and a hint of either kind makes it take the other for Japanese.
_VARIANTS = {"zh": ("zh", "zh-Hant")}
# Close relatives, which CLD2 confuses at any length.
_RELATIVES = [
    {"af", "nl", "fy"},
    {"bg", "mk", "sr", "hr", "bs", "sl"},
    {"ca", "oc"},
    {"cs", "sk"},
    {"en", "sco"},
    {"gl", "pt"},
    {"hi", "bh"},
    {"ia", "ie"},
    {"id", "ms", "jw", "su"},
    {"no", "nn", "da", "sv", "fo"},
    {"rw", "rn"},
    {"st", "tn", "nso"},
    {"tl", "ceb", "war"},
    {"tt", "ba"},
    {"zu", "xh", "ss", "nr"},
]
_NAME = regex.compile(r"\b\p{Lu}\w+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")


def knows(language: str) -> bool:
    """
    >>> knows("swh"), knows("pam")
    (True, False)
    >>> knows("tat_Latn"), knows("hin_Latn")
    (True, False)
    """
    return _cld2_code(language) is not None


@cache
def _cld2_code(language: str) -> str | None:
    code = cld2_code(language)
    return code if code and script_of(language) in _SCRIPTS.get(code, {script_of(code)}) else None


class Identifier:
    """Checks sentences against one language, which it `knows`.

    A cautious one tells CLD2 what to expect, and finds a sentence wrong only if no part of it is in that language;
    where CLD2 is known to err, it only doubts, and names that the sentence shares with its partner are no evidence.
    Any other takes CLD2's first guess, however unsure.

    >>> check = Identifier("swh", cautious=True).check
    >>> check("Watoto wanacheza mpira uwanjani.") == RIGHT, check("The children are playing in the field.") == WRONG
    (True, True)
    """

    def __init__(self, language: str, *, cautious: bool) -> None:
        self.code = _cld2_code(language) or language
        self.check = self._check_cautiously if cautious else self._check_first_guess
        self.found_instead: Counter[str] = Counter()
        script = script_of(language)
        self._accepted = sorted(_VARIANTS.get(self.code, [self.code]), key=lambda code: not code.endswith(script))
        self._relatives = {code for group in _RELATIVES if self.code in group for code in group}
        usual = script_class(script)
        self._foreign_letter = regex.compile(rf"[^\P{{L}}{usual}]")
        # A language in one of these scripts is often written in another too: Tatar, Serbian, Kurdish, Sanskrit.
        self._own_letter = (
            None if script in ("Latn", "Cyrl", "Arab", "Deva") else regex.compile(rf"(?=\p{{L}})[{usual}]")
        )

    def _opens_rightly(self, sentence: str) -> bool:
        return pycld2.detect(sentence[:OPENING], True)[2][0][1] in self._accepted

    def _lacks_its_script(self, sentence: str) -> bool:
        return self._own_letter is not None and len(sentence) >= SHORT and not self._own_letter.search(sentence)

    def _check_cautiously(self, sentence: str, partner: str = "") -> int:
        try:
            if len(sentence) > OPENING and self._opens_rightly(sentence):
                return RIGHT
            for hint in self._accepted:
                is_sure, _, guesses = pycld2.detect(sentence, isPlainText=True, hintLanguage=hint)
                if guesses[0][1] in self._accepted or any(guess[1] in self._accepted for guess in guesses):
                    return RIGHT
        except pycld2.error:
            return self._check_readable(sentence, partner)
        if not is_sure and not self._lacks_its_script(sentence):
            return RIGHT
        name, code = guesses[0][:2]
        if code in self._relatives or (len(sentence) < SHORT and not self._foreign_letter.search(sentence)):
            return DOUBTFUL
        if (self.code, code) == ("zh", "ja") and not _KANA.search(sentence):
            return DOUBTFUL  # a Japanese sentence would have some
        if partner:
            names = set(_NAME.findall(partner))
            rest = _NAME.sub(lambda name: "" if name[0] in names else name[0], sentence)
            if rest != sentence:
                return max(self._check_cautiously(rest.strip()), DOUBTFUL)
        self.found_instead[name] += 1
        return WRONG

    def _check_first_guess(self, sentence: str, partner: str = "") -> int:
        try:
            name, code = pycld2.detect(sentence, isPlainText=True, bestEffort=True)[2][0][:2]
        except pycld2.error:
            return self._check_readable(sentence, partner)
        if code in self._accepted or code == "un":
            return RIGHT
        self.found_instead[name] += 1
        return WRONG

    def _check_readable(self, sentence: str, partner: str) -> int:
        readable, changes = UNREADABLE.subn(" ", sentence)
        return self.check(readable, partner) if changes else RIGHT
