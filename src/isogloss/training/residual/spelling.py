"""How a language is spelled, learned from its text and Unicode's table of confusable characters (UTS 39)."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from confusable_homoglyphs import categories, confusables

from isogloss.encoders.ngram_residual import Spelling, without_accents

_RARE = 2e-5  # of a text's letters. Rarer ones are slips, or belong to foreign names.
_SLIP = 0.1  # of a letter's uses. A look-alike in the same script that is more common is a letter of its own.
# Latin, phonetic, Greek and Cyrillic letters: those that keyboards offer in place of one another.
_CANDIDATES = [*range(0x41, 0x530), *range(0x1D00, 0x1D80), *range(0x1E00, 0x1F00)]


@cache
def _lookalike_groups() -> list[list[str]]:
    """Letters of one case that look the same."""
    groups = defaultdict(list)
    for letter in map(chr, _CANDIDATES):
        if letter.isalpha() and unicodedata.is_normalized("NFC", letter):
            groups[_skeleton(letter), letter.isupper()].append(letter)
    return [group for group in groups.values() if len(group) > 1]


def _skeleton(letter: str) -> str:
    """
    >>> _skeleton("ă") == _skeleton("ӑ"), _skeleton("ç") == _skeleton("ҫ"), _skeleton("a") == _skeleton("ă")
    (True, True, False)
    """
    return unicodedata.normalize("NFD", "".join(map(_prototype, unicodedata.normalize("NFD", letter))))


def _prototype(character: str) -> str:
    """The table lists a prototype under each look-alike, and every look-alike under its prototype."""
    listed = [entry["c"] for entry in confusables.confusables_data.get(character, [])]
    is_lookalike = len(listed) == 1 and (
        len(confusables.confusables_data.get(listed[0], ())) > 1 or listed[0] < character
    )
    return listed[0] if is_lookalike else character


def main_script(counts: Counter[str]) -> str:
    """The script of most of the letters counted."""
    scripts: Counter[str] = Counter()
    for letter, count in counts.items():
        scripts[categories.alias(letter)] += count * letter.isalpha()
    return max(scripts, key=scripts.__getitem__, default="COMMON")


def learn_spelling(sentences: Iterable[str], *, keeps_accents: bool) -> Spelling:
    """
    >>> learn_spelling(["Вӑл ӑҫта ӗҫлет?"], keeps_accents=True)("Băл ĕçлeт Google")
    'Вӑл ӗҫлет Google'
    """
    counts = Counter(unicodedata.normalize("NFC", "".join(sentences)).lower())
    script, least = main_script(counts), _RARE * counts.total()
    own = {letter for letter, count in counts.items() if count >= least and categories.alias(letter) == script}
    own |= {letter.upper() for letter in own if len(letter.upper()) == 1}
    lookalikes = {}
    for group in _lookalike_groups():
        ours = [letter for letter in group if categories.alias(letter) == script]
        # The text itself may use the look-alike throughout, as much Chuvash does.
        is_used = any(
            counts[letter.lower()] >= max(1, least) and (letter in own or not letter.isascii()) for letter in group
        )
        if not (ours and is_used):
            continue
        usual = max(ours, key=lambda letter: counts[letter.lower()])
        for letter in group:
            is_slip = not letter.isascii() and counts[letter.lower()] < _SLIP * counts[usual.lower()]
            if letter != usual and (letter not in ours or is_slip):
                lookalikes[letter] = usual
    # A keyboard's nearest accent stands in for one that it lacks, as ÿ does for ӳ.
    accented = {
        without_accents(letter): letter
        for letter in sorted(own, key=lambda letter: (counts[letter.lower()], letter))
        if letter != without_accents(letter)
    }
    for letter in map(chr, _CANDIDATES):
        base = lookalikes.get(without_accents(letter), "")
        if letter not in lookalikes and categories.alias(letter) != script and base in accented:
            lookalikes[letter] = accented[base]
    alphabet = set(without_accents("".join([*own, *lookalikes.values()])))
    return Spelling(lookalikes, "".join(sorted(alphabet)), keeps_accents)
