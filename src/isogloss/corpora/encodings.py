"""Which encoding a file is in: the one that it declares, else UTF-8 or the one that `encoding=` names."""

import codecs
from collections.abc import Mapping
from fnmatch import fnmatchcase
from itertools import dropwhile, islice

from isogloss.corpora.streams import Stream
from isogloss.errors import UserError

type Encodings = str | Mapping[str, str] | None
"""One for all the files that are not UTF-8, or one for each file name or pattern, as in {"old*.csv": "cp1252"}."""

# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def check_encoding(encoding: Encodings) -> None:
    for name in encoding.values() if isinstance(encoding, Mapping) else [encoding or "utf-8"]:
        if not is_encoding(name):
            raise UserError(f"encoding={name} is unknown; give a name such as utf-8, utf-16 or cp1251")


def is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, TypeError, UnicodeError):
        return False
    return True


def encoding_of(stream: Stream, encoding: Encodings, *, declared: str | None = None) -> str:
    """A byte-order mark comes first, then what the format has `declared`, unless the bytes rule that out."""
    start = stream.start()
    if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
        return marked
    named = named_encoding(stream, encoding)
    if declared and not is_encoding(declared):
        if not named:
            raise UserError(f"{stream} declares the unknown charset {declared}; name its own with encoding=")
        declared = None
    if not named or (declared and _is_written_in(stream, declared) is not False):
        return declared or "utf-8"
    # Text in another encoding is next to never valid UTF-8, whereas UTF-8 is valid, and garbled, in most others.
    is_utf8 = _is_written_in(stream, "utf-8")
    is_too_narrow = b"\0" in "\n".encode(named) and b"\0" not in start  # for UTF-16 or UTF-32
    return "utf-8" if is_utf8 or (is_utf8 is None and is_too_narrow) else named


def named_encoding(stream: Stream, encoding: Encodings) -> str | None:
    if not isinstance(encoding, Mapping):
        return encoding
    path = f"/{stream}".replace("\\", "/")
    # The longest pattern is the most particular.
    for pattern in sorted(encoding, key=len, reverse=True):
        if path.endswith(f"/{pattern}") or fnmatchcase(path, f"*/{pattern.removeprefix('./')}"):
            return encoding[pattern]
    return None


def _is_written_in(stream: Stream, encoding: str) -> bool | None:
    """Going by the text from the first block that is not ASCII, and None if there is none."""
    blocks = list(islice(dropwhile(bytes.isascii, stream.blocks()), 2))
    try:
        codecs.getincrementaldecoder(encoding)().decode(b"".join(blocks), final=len(blocks) < 2)
    except UnicodeError:
        return False
    return True if blocks else None
