import gzip
from itertools import islice

import numpy as np
import pytest

from isogloss.errors import UserError
from isogloss.filtering.checking import check_batch
from isogloss.filtering.presets import preset_rules
from isogloss.filtering.rule import MAX_CHARACTERS, Rule, Verdicts

PRESETS = {name: preset_rules(name).rules for name in ("default", "paper", "none")}

ENGLISH = "The children are playing football in the field."
SWAHILI = "Watoto wanacheza mpira wa miguu uwanjani."


def rule(source, target, rules=PRESETS["default"], languages=("eng", "swh")):
    return ["", *rules][check_batch(rules, languages, [source], [target]).dropped_by[0]]


@pytest.mark.parametrize(
    ("source", "target", "default", "paper"),
    [
        (ENGLISH, SWAHILI, "", ""),
        ("water", "maji", "", "length"),
        ("water", "* * *", "length", "length"),
        (f"{ENGLISH} " * 11, f"{SWAHILI} " * 11, "", "length"),
        (f"{ENGLISH} " * 40, f"{SWAHILI} " * 40, "length", "length"),
        (ENGLISH, ENGLISH.upper().strip("."), "overlap", "overlap"),
        ("Barack Obama and Uhuru Kenyatta", "Barack Obama na Uhuru Kenyatta", "", "overlap"),
        ("I will not give it to him", "Mimi sitampa kabisa", "", "imbalance"),
        (ENGLISH, f"{SWAHILI} " * 4, "imbalance", "imbalance"),
        (ENGLISH, "Die Kinder spielen auf dem Feld Fußball.", "language", "language"),
        (SWAHILI, ENGLISH, "language", "language"),
    ],
)
def test_presets(source, target, default, paper):
    assert (rule(source, target), rule(source, target, PRESETS["paper"])) == (default, paper)
    assert rule(source, target, PRESETS["none"]) == ""


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("language", ["pam", "pcm", "hin_Latn", "kmr", None])
def test_an_unknown_language_is_never_dropped_for_that(language, preset):
    assert rule(ENGLISH, SWAHILI, PRESETS[preset], ("eng", language)) == ""


def test_the_papers_word_limits_hold_without_spaces():
    chinese = "孩子们正在操场上踢足球。"
    assert rule(ENGLISH, chinese, PRESETS["paper"], ("eng", "cmn")) == ""
    assert rule(f"{ENGLISH} " * 9, chinese * 15, PRESETS["paper"], ("eng", "cmn")) == "length"


def test_an_endless_line_is_too_long_under_any_rules():
    assert rule("a" * (MAX_CHARACTERS + 1), "b", PRESETS["none"]) == "length"


def test_other_numbers_cost_more_than_spelled_out_ones():
    targets = ["Nina vitabu 3.", "Nina vitabu vitatu.", "Nina vitabu 7."]
    found = check_batch(PRESETS["default"], ("eng", "swh"), ["I have 3 books."] * 3, targets)
    assert found.agreement.tolist() == [1, 0.75, 0.5]


@pytest.mark.parametrize(
    "change",
    [
        {"min_words": -1},
        {"max_words": 2.5},
        {"max_overlap": 50},
        {"check_language": "eng"},
        {"min_words": 300},
        {"max_words": 0},
        {"max_overlap": True},
    ],
)
def test_a_bad_setting_is_named(change):
    with pytest.raises(UserError, match=f"{next(iter(change))}="):
        preset_rules(**change)


@pytest.mark.parametrize(
    ("preset", "change", "expected"),
    [
        ("none", {"max_overlap": 1}, "overlap"),
        ("none", {"check_language": True}, "language"),
        ("none", {"min_words": 9}, "length"),
        ("default", {"max_overlap": None}, "overlap"),
        ("default", {"max_overlap": False}, "language"),
        ("paper", {"max_overlap": "off", "check_language": "false"}, ""),
    ],
)
def test_a_key_turns_a_presets_rule_on_or_off(preset, change, expected):
    assert rule(ENGLISH, ENGLISH, preset_rules(preset, **change).rules) == expected


class Gives(Rule):
    def __init__(self, verdicts):
        self.verdicts = verdicts

    def check(self, pairs):
        return self.verdicts


def test_a_rule_can_mark_down_the_pairs_that_it_keeps():
    rules = {"mine": Gives(Verdicts(np.array([True, False]), weights=np.array([1, 0.5])))}
    found = check_batch(rules, (None, None), [ENGLISH] * 2, [SWAHILI] * 2)
    assert (found.dropped_by.tolist(), found.agreement.tolist()) == ([1, 0], [1, 0.5])


@pytest.mark.parametrize(
    "verdicts", [None, np.ones(2, bool), Verdicts(True), Verdicts([0, 1]), Verdicts([True, False], weights=np.nan)]
)
def test_a_rule_that_gives_something_else_is_named(verdicts):
    with pytest.raises(UserError, match=r"rules\.mine gave"):
        check_batch({"mine": Gives(verdicts)}, (None, None), [ENGLISH] * 2, [SWAHILI] * 2)


def share_kept(sources, targets, language):
    return np.mean(check_batch(PRESETS["default"], ("eng", language), sources, targets).dropped_by == 0)


def test_default_rules_keep_real_training_pairs(data_dir):
    files = sorted(data_dir.glob("parallel/*/*.tsv.gz"))
    assert files
    for file in files:
        with gzip.open(file, "rt", encoding="utf-8", newline="\n") as lines:
            sources, targets = zip(*(line.rstrip("\n").split("\t") for line in islice(lines, 2000)), strict=True)
        assert share_kept(sources, targets, file.parent.name) >= 0.95, file


@pytest.mark.parametrize("language", ["kat", "swh", "tgl", "tat", "cmn", "tha", "jpn", "khm", "amh", "mkd"])
def test_default_rules_keep_tatoeba(data_dir, language):
    sources, targets = (
        (data_dir / f"tatoeba/tatoeba.{language}-eng.{side}").read_text("utf-8").split("\n")[:-1]
        for side in ("eng", language)
    )
    assert share_kept(sources, targets, language) >= 0.985
