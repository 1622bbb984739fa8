"""Which files are for training, for validation and for testing."""

import re
from collections.abc import Sequence
from typing import Literal

type Split = Literal["train", "dev", "test"]

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "devtest", "tst"], "test"),
}
_NUMBERING = re.compile(r"[-_]?\d+(?:-of-\d+)?(?:-[0-9a-f]{16})?$")
_WORD = re.compile(r"[^\W\d_]+")


def splits_of(names: Sequence[str]) -> list[Split]:
    """The split of each file, by its path. Something is always left to train on.

    A word inside a longer name counts only beside a file that is named for training.

    >>> splits_of(["train.tsv", "en-sw_dev.tsv", "test/a.tsv"]), splits_of(["dev.tsv", "test.tsv"])
    (['train', 'dev', 'test'], ['train', 'test'])
    >>> splits_of(["news.tsv", "driving-test.tsv"])
    ['train', 'train']
    """
    names = [name.lower() for name in names]
    named = [_last_split(_WORD.findall(name)) for name in names]
    if "train" not in named:
        named = [_last_split([_NUMBERING.sub("", part) for part in re.split(r"[/.]", name)]) for name in names]
    splits: list[Split] = [split or "train" for split in named]
    first = next((split for split in ("train", "dev") if split in splits), "test")
    return ["train" if split == first else split for split in splits]


def _last_split(words: list[str]) -> Split | None:
    return next((_SPLITS[word] for word in reversed(words) if word in _SPLITS), None)
