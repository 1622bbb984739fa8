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


def first_line(error: BaseException) -> str:
    """A library's error, cut to fit inside one of ours."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
