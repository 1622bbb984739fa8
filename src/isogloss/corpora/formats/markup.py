"""XML, read one unit at a time and without entities."""

import codecs
import re
from collections.abc import Collection, Iterator
from typing import Any

from isogloss.corpora.encodings import Encodings, encoding_of
from isogloss.corpora.streams import Stream
from isogloss.corpora.text import stream_text
from isogloss.errors import UserError

MAX_UNIT_BYTES = 8 << 20

# These hold the codes of the original document, such as <b>. Other inline elements wrap text.
_CODES = frozenset({"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"})
_BREAK_TYPES = frozenset({"lb", "pb", "x-br", "x-tab", "xlf:lb", "xlf:pb"})
_BREAK_CODE = re.compile(r"<(?:\w+:)?(?:br|tab)\b|\\n|\\t|\s+$", re.IGNORECASE)
_LAYOUT = re.compile(r"(?<![ \t\r\n]) *[\t\r\n][ \t\r\n]*")


def local_name(element: Any) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def elements(stream: Stream, encoding: Encodings, *, root: str, names: Collection[str]) -> Iterator[Any]:
    """Each element with one of `names`, complete and still under its ancestors. It is emptied when the next is due."""
    from lxml import etree

    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8" if encoding else None,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    blocks = (
        (text.encode() for text in stream_text(stream, encoding_of(stream, encoding))) if encoding else stream.blocks()
    )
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


def segment_text(element: Any) -> str:
    """The text of a segment without its inline markup, and without the line breaks that lay out the XML."""
    if element is None:
        return ""
    return _LAYOUT.sub(" ", _inner_text(element))


def _inner_text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        name = local_name(child)
        if not name:  # An entity that only the unread DTD defines.
            parts.append(child.text)
        elif name not in _CODES:
            parts.append(_inner_text(child))
        elif _BREAK_TYPES.intersection(child.values()) or _BREAK_CODE.match(child.text or ""):
            parts.append("\n")
        parts.append(child.tail or "")
    return "".join(parts)


def _check_document(stream: Stream, tree: Any, root: str) -> None:
    if (found := local_name(tree.getroot())) != root:
        raise UserError(f"{stream} is not {root.upper()}, as it opens with <{found}>; give it its format's suffix")
    if tree.docinfo.internalDTD is not None and tree.docinfo.internalDTD.entities():
        raise UserError(f"{stream} declares XML entities, which are never resolved; write their text in their place")


def _forget(element: Any) -> None:
    element.clear()
    for node in (element, *element.iterancestors()):
        while node.getprevious() is not None:
            del node.getparent()[0]
