"""Command-line arguments as people type them, put into Hydra's override grammar."""

import re
from collections.abc import Collection
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from isogloss.errors import UserError

_OVERRIDE = re.compile(r"(\+{0,2})([\w.@/]+)=(.*)", re.DOTALL)
_FLAGS_WITH_VALUES = ("--cfg", "-c", "--package", "-p", "--config-dir", "-cd", "--config-name", "-cn", "--info", "-i")


def _quoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text
    escaped = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)  # else OmegaConf would interpolate it
    return QuotedString(escaped, Quote.single).with_quotes()


def _items(text: str) -> list[str]:
    return [_quoted(item.strip()) for item in text.split(",") if item.strip()]


def _text(value: str, *, sweep: bool) -> str:
    if sweep and "," in value and not Path(value).exists() and value[0] not in "'\"":
        return ",".join(_items(value))
    return _quoted(value)


def _names(value: str, *, sweep: bool) -> str:
    """A list of strings, so that the codes `no`, `nan` and `inf` stay what they are."""
    lists = re.findall(r"\[(.*?)\]", value) or (value.split(",") if sweep else [value])
    return ",".join(f"[{','.join(_items(items))}]" for items in lists)


def _is_list(key: str, value: str) -> bool:
    if key in (
        "ckpt",
        "data.path",
        "monolingual",
        "data.dataset",
        "teacher.name",
        "vocabulary",
    ):  # one name, or several in brackets
        return value.startswith("[") and value.endswith("]") and not Path(value).exists()
    return key.endswith(("languages", "benchmarks", "corpora"))


def to_hydra(arguments: list[str], text_keys: Collection[str]) -> list[str]:
    """Quote the values of `text_keys` and of lists of names, and let nested keys be added without a +.

    >>> to_hydra(["out=a=b, c", "languages=[no,nan]", "trainer.devices=2"], ["out"])
    ["out='a=b, c'", "languages=['no','nan']", '++trainer.devices=2']
    """
    sweep = bool({"-m", "--multirun"} & set(arguments))
    flags, overrides = [], []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        match = _OVERRIDE.fullmatch(argument)
        if argument.startswith("-") or (before in _FLAGS_WITH_VALUES and not match):
            flags.append(argument)
        elif argument.startswith("~"):
            overrides.append(argument)
        elif not match:
            raise UserError(
                f"{argument!r} is not of the form key=value; quote a value that holds spaces, or see --help"
            )
        else:
            plus, key, value = match.groups()
            if not value:
                raise UserError(f"{key}= has no value; give one straight after the = sign")
            if value != "null" and _is_list(key, value):
                value = _names(value, sweep=sweep)
            elif value != "null" and key in text_keys:
                value = _text(value, sweep=sweep)
            if not key.startswith("hydra"):  # the settings refuse a key that nothing reads, so none needs a +
                plus = "++" if "." in key or value.startswith("{") else ""
            overrides.append(f"{plus}{key}={value}")
    return flags + overrides
