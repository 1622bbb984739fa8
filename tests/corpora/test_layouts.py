"""Known pairs, laid out at random, come back as they are or are refused. They never come back as other pairs."""

import csv
import random

import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.languages import same_language
from isogloss.corpora.reading import ReadOptions, open_pairs
from isogloss.errors import UserError
from tests.corpora.sentences import NOTES, TEXT, as_csv, as_jsonl, as_tsv, as_xlsx

LAYOUTS = 120
SPELLINGS = {
    "eng": ["en", "eng", "English", "eng_Latn"],
    "swh": ["sw", "swh", "Swahili", "swh_Latn"],
    "fra": ["fr", "fra", "French", "fra_Latn"],
    "rus": ["ru", "rus", "Russian", "rus_Cyrl"],
    "tat": ["tt", "tat", "Tatar", "tat_Cyrl"],
}
EXTRAS = {
    "id": [f"s{n:03}" for n in range(6)],
    "no": [str(n) for n in range(6)],
    "ter": [f"0.{n}5" for n in range(6)],
    "url": [f"https://a.example/{n}" for n in range(6)],
    "topic": ["law", "art", "law", "it", "law", "art"],
    "key": ["fishing", "garden", "kitchen", "journey", "plans", "sleep"],
    "publisher": ["The Daily Nation"] * 4 + ["Radio One"] * 2,
    "Remarks": NOTES,
    "Query": ["", "", "Is this the right word?", "", "", ""],
}
SAVERS = {
    ".tsv": as_tsv,
    ".txt": lambda rows: "\ufeff" + as_csv(rows, delimiter="\t"),
    ".tab": lambda rows: as_csv(rows, delimiter="\t", quoting=csv.QUOTE_ALL),
    ".csv": as_csv,
    ".CSV": lambda rows: as_csv(rows, delimiter=";"),
    ".xlsx": lambda rows: as_xlsx(Sheet=rows),
}


def lay_out(rng, text=TEXT):
    """A file's name and content, the options to read it with, and its two languages."""
    languages = rng.choice([("eng", "swh"), ("eng", "tat"), ("fra", "swh"), ("rus", "tat")])
    style = rng.randrange(4)
    a, b = (SPELLINGS[code][style] for code in languages)
    names = rng.choice([(a, b), (f"text_{a}", f"text_{b}"), ("source", "target"), ("text", "translation"), None, None])
    columns = [(name, text[code]) for name, code in zip(names or "  ", languages, strict=True)]
    columns += [(name, EXTRAS[name]) for name in rng.sample(list(EXTRAS), rng.randrange(4))]
    rng.shuffle(columns)
    rows = list(zip(*(cells for _, cells in columns), strict=True))
    rng.shuffle(rows)
    suffix = rng.choice([*SAVERS, *([".jsonl"] if names else [])])
    if names:
        titles = [("Our sentences",)] * (suffix != ".jsonl" and rng.random() < 0.2)
        rows = [*titles, [name for name, _ in columns], *rows]
    folder = rng.choice(["", "law/", "it/", f"{b}/", f"{a}-{b}/", "new data/"])
    stem = rng.choice(["pairs", f"news.{a}-{b}", f"news_{b}_{a}", b, "notice", f"Texts in {a}-{b}", "hr", "test"])
    key = rng.choice([None, languages, languages[::-1], languages[1:]])
    return f"data/{folder}{stem}{suffix}", SAVERS.get(suffix, as_jsonl)(rows), ReadOptions(key), languages


def for_the_filter(path, options, languages):
    file = open_pairs(path, options)
    step = 1 if same_language(file.languages[0], languages[0]) else -1
    return file.languages[::step], [pair[:2][::step] for pair in file]


def for_training(path, options, languages):
    [corpus] = find_corpora(path, options).towards(languages[0])
    return (corpus.pivot, corpus.language), list(corpus)


@pytest.mark.parametrize("read", [for_the_filter, for_training])
def test_exactly_those_pairs_or_a_refusal(write, tmp_path, read):
    refusals = []
    for seed in range(LAYOUTS):
        name, content, options, languages = lay_out(random.Random(seed))
        write(f"{seed}/{name}", content)
        try:
            labels, found = read(tmp_path / str(seed) / "data", options, languages)
        except UserError as error:
            refusals.append(str(error))
        else:
            assert sorted(found) == sorted(zip(*(TEXT[code] for code in languages), strict=True)), (seed, name)
            assert all(map(same_language, labels, languages)), (seed, name)
    assert len(refusals) <= LAYOUTS // 20, refusals
