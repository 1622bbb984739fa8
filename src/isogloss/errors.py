"""Errors that a user can fix."""

from collections.abc import Collection
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message is one line that names the file or setting, the place and the fix."""


class UnreachableError(UserError):
    """A service did not answer, or a transfer broke. The same command may work later."""


def suggestion(value: str, choices: Collection[str]) -> str:
    """The fix for a name that is not among `choices`.

    >>> suggestion("ratoi", ["ratio", "distance"])
    'did you mean ratio?'
    >>> suggestion("x", ["ratio", "distance"])
    'choose from ratio, distance'
    """
    close = get_close_matches(value, list(choices), n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"


def check_choice(key: str, value: object, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise UserError(f"{key}={value} is unknown; choose from {', '.join(choices)}")


def as_switch(key: str, value: object, *others: str) -> bool | str:
    """True, false or one of `others`, however it is quoted or capitalised. Left as text, "false" would count as true.

    >>> as_switch("lexicon", "False", "auto"), as_switch("lexicon", "AUTO", "auto")
    (False, 'auto')
    """
    word = str(value).lower()
    check_choice(key, word, [*others, "true", "false"])
    return word if word in others else word == "true"


def check_number(key: str, value: object, *, low: float, high: float = float("inf"), whole: bool = False) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    is_number = isinstance(value, int if whole else (int, float)) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and abs(value) != float("inf")):  # type: ignore[operator, arg-type]
        span = f"of at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
        raise UserError(f"{key}={value} is not valid; give a {'whole ' * whole}number {span}")


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside one of ours."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
