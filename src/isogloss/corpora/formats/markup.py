"""XML, read one unit at a time and without entities."""

import codecs
import re
from collections.abc import Collection, Iterator
from typing import Any

from isogloss.corpora.encodings import Encodings, encoding_of, named_encoding
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import stream_text
from isogloss.errors import UserError

MAX_UNIT_BYTES = 8 << 20
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:\w+:)?([\w.-]+)[ >\r\n]", re.DOTALL)

type Element = Any
"""One of lxml's, which has no types."""


def root_name(start: bytes) -> str | None:
    """
    >>> root_name(b'<?xml version="1.0"?><!-- ours --><tmx version="1.4">'), root_name(b"tmx")
    ('tmx', None)
    """
    found = _ROOT.match(start.replace(b"\0", b"").decode("ascii", "ignore"))  # whatever the encoding
    return found[1] if found else None


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def elements(stream: Stream, encoding: Encodings, *, root: str, names: Collection[str]) -> Iterator[Element]:
    """Each element with one of `names`, complete and still under its ancestors. It is emptied when the next is due."""
    from lxml import etree

    named = None
    if named_encoding(stream, encoding):
        declared = _DECLARED.match(stream.start())
        named = encoding_of(stream, encoding, declared=declared[1].decode() if declared else None)
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8" if named else None,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    blocks = (text.encode() for text in stream_text(stream, named)) if named else stream.blocks()
    pending, is_checked = 0, False
    try:
        for number, block in enumerate(blocks):
            parser.feed(block if number else block.removeprefix(codecs.BOM_UTF8).lstrip())
            pending += len(block)
            for _, element in parser.read_events():
                if not is_checked:
                    _check_document(stream, element.getroottree(), root)
                pending, is_checked = 0, True
                yield element
                _forget(element)
            if pending > MAX_UNIT_BYTES:
                raise UserError(
                    f"{stream} runs for over {MAX_UNIT_BYTES >> 20} MB without completing a translation unit; "
                    f"check that it is {root.upper()}, and export it without embedded files"
                )
        _check_document(stream, parser.close().getroottree(), root)
    except etree.XMLSyntaxError as error:
        is_encoding = re.search("encoding|utf-?8", error.msg, re.IGNORECASE)
        fix = "name its encoding, such as encoding=cp1252" if is_encoding else "repair it there or export it again"
        reason = re.sub(r",? (?:use |try |see |line \d).*", "", " ".join(error.msg.split()))
        raise UserError(f"{stream}, line {error.lineno or 1}: not valid XML ({reason}); {fix}") from error


def _check_document(stream: Stream, tree: Any, root: str) -> None:
    if (found := local_name(tree.getroot())) != root:
        raise UserError(f"{stream} is not {root.upper()}, as it opens with <{found}>; give it its format's suffix")
    if tree.docinfo.internalDTD is not None and tree.docinfo.internalDTD.entities():
        raise UserError(f"{stream} declares XML entities, which are never resolved; write their text in their place")


def _forget(element: Element) -> None:
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None:
            del node.getparent()[0]
