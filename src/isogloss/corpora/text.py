"""Lines of text."""

import codecs
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from isogloss.corpora.encodings import Encodings, check_encoding, encoding_of
from isogloss.corpora.streams import Stream, open_stream
from isogloss.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000


def read_lines(path: str | Path, *, encoding: Encodings = None) -> Iterator[str]:
    """The lines of a plain or compressed file, blank ones included, without their line ends or a byte-order mark."""
    check_encoding(encoding)
    return stream_lines(open_stream(path), encoding)


def stream_lines(stream: Stream, encoding: Encodings) -> Iterator[str]:
    return chain.from_iterable(line_batches(stream, encoding))


def decoded_lines(stream: Stream, encoding: str) -> Iterator[str]:
    """For a format that has found out its own encoding."""
    return chain.from_iterable(_batches_of_lines(stream, encoding, trim=True))


def line_batches(stream: Stream, encoding: Encodings, *, trim: bool = True) -> Iterator[list[str]]:
    """The lines, a block at a time. Without `trim`, they keep the CR of a CRLF."""
    return _batches_of_lines(stream, encoding_of(stream, encoding), trim=trim)


def stream_text(stream: Stream, encoding: str) -> Iterator[str]:
    """The text of a stream, a block at a time."""
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for number, block in enumerate(chain(stream.blocks(), [b""])):
        try:
            text = decoder.decode(block, final=not block)
            if number == 0 and "\0" in text[:8]:  # UTF-16 that happens to be valid UTF-8.
                raise UnicodeError
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line += before.decode(encoding, "replace").count("\n")
            raise UserError(
                f"{stream}, line {line}: not {encoding} text; save the file as UTF-8, "
                "or name its encoding, such as encoding=utf-16 or encoding=cp1252"
            ) from error
        line += text.count("\n")
        yield text if number else text.removeprefix("\ufeff")


def _batches_of_lines(stream: Stream, encoding: str, *, trim: bool) -> Iterator[list[str]]:
    done, rest, line_end = 0, "", ""
    for block in stream_text(stream, encoding):
        text = rest + block
        # A lone CR ends lines only in a file that starts without LF, as old Mac programs write. Elsewhere it is text.
        line_end = line_end or ("\n" if "\n" in text else "\r" if "\r" in text[:-1] else "")
        lines = text.split(line_end or "\n")
        if len(lines[0]) > MAX_LINE_CHARACTERS:  # The others are shorter than a block.
            raise UserError(
                f"{stream}, line {done + 1}: over the limit of {MAX_LINE_CHARACTERS:,} characters; "
                "put one sentence on each line"
            )
        rest = lines.pop()
        done += len(lines)
        yield list(map(_trimmed, lines)) if trim and ("\r" in text or "\ufeff" in text) else lines
    if rest:
        yield [_trimmed(rest)]
    elif not done:
        raise UserError(f"{stream} is empty; give a file with text in it")


def _trimmed(line: str) -> str:
    """Without the rest of a CRLF, or the byte-order mark that is left where files were joined end to end."""
    return line.rstrip("\r").lstrip("\ufeff")
