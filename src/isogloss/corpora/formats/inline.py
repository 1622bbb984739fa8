"""The text of a TMX or XLIFF segment, with its tracked changes accepted and without its inline markup."""

import re
from collections.abc import Container

from isogloss.corpora.formats.markup import Element, local_name

# These hold the codes of the original document, such as <b>. Other inline elements wrap text.
_CODES = frozenset({"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"})
_BREAK_TYPES = frozenset({"lb", "pb", "cb", "x-br", "x-tab", "x-lb", "xlf:lb", "xlf:pb"})
_BREAK_CODE = re.compile(
    r"""<(?:\w+:)?(?:br|tab|cr)\b|\\[nrt]|\\(?:line|par)\b|\s+$"""
    r"""|<mq:\w+ [^>]*?(?:val|displaytext)="(?:\s+"|\\[nrt]|&(?:amp;)?lt;br\b|&#(?:9|10|13|x[9ad]);)""",
    re.IGNORECASE,
)
_TRADOS_DELETIONS = frozenset({"x-sdl-deleted", "x-sdl-feedback-deleted"})
_MEMOQ_CHANGE = "{MQXliff}tctype"
_LAYOUT = re.compile(r"(?<![ \t\r\n]) *[\t\r\n][ \t\r\n]*")


def segment_text(element: Element | None, breaks: Container[str | None] = ()) -> str:
    """The line breaks that lay out the XML become a space, and so do the codes that stand for one.

    `breaks` are the ids of such codes, where the file defines them outside the segment.
    """
    if element is None:
        return ""
    return _LAYOUT.sub(" ", _inner_text(element, breaks) if len(element) else element.text or "")


def is_break(code: str | None) -> bool:
    r"""
    >>> [is_break(code) for code in ("<br/>", '<mq:ch val="\n" />', "<b>")]
    [True, True, False]
    """
    return bool(_BREAK_CODE.match(code or ""))


def _inner_text(element: Element, breaks: Container[str | None]) -> str:
    parts = [element.text or ""]
    for child in element:
        name = local_name(child)
        if not name:  # An entity that only the unread DTD defines.
            parts.append(child.text or "")
        elif name == "cp":  # XLIFF 2's stand-in for a control character, which XML can't hold.
            parts.append("\n")
        elif name in _CODES:
            parts.append("\n" if _stands_for_break(child, breaks) else "")
        elif child.get("mtype") not in _TRADOS_DELETIONS and child.get(_MEMOQ_CHANGE) != "del":
            parts.append(_inner_text(child, breaks))
        parts.append(child.tail or "")
    return "".join(parts)


def _stands_for_break(code: Element, breaks: Container[str | None]) -> bool:
    shown = [code.text, code.get("equiv"), code.get("equiv-text"), code.get("disp")]
    reference = code.get("id") if local_name(code) == "x" else code.get("dataRef")
    return bool(_BREAK_TYPES.intersection(code.values())) or reference in breaks or any(map(is_break, shown))
