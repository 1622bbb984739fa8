"""XLIFF 1.2 and 2, with the segments and statuses of Trados, memoQ and Phrase."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from isogloss.corpora.formats.inline import is_break, segment_text
from isogloss.corpora.formats.markup import XML_LANG, Element, elements, local_name, root_name
from isogloss.corpora.formats.memory import Memory, Unit
from isogloss.corpora.formats.table import FUZZY, REJECTED, UNTRANSLATED, Format, Table
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream

_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_MEMOQ_STATUS = "{MQXliff}status"
_PHRASE_CONFIRMED = "{http://www.memsource.com/mxlf/2.0}confirmed"
# Any other status of Trados or memoQ is a draft, or a match that nobody has confirmed.
_TOOL_STATUSES: dict[str | None, str | None] = {
    **dict.fromkeys(["Translated", "ApprovedTranslation", "ApprovedSignOff"]),
    **dict.fromkeys(["ManuallyConfirmed", "Reviewer1Confirmed", "Reviewer2Confirmed", "Proofread"]),
    **dict.fromkeys(["RejectedTranslation", "RejectedSignOff", "Rejected"], REJECTED),
    "NotStarted": UNTRANSLATED,
}
_UNREVIEWED = re.compile(r"needs-(?:review|adaptation|l10n).*|initial")
_SUGGESTIONS = ("fuzzy-match", "mt-suggestion", "tm-suggestion")

type Attributes = Mapping[str, str]
type Segment = tuple[Element | None, Element | None, str | None]
"""The source, the target, and why they are no pair."""


class Xliff(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        return [Memory(stream, partial(_units, stream, options))]

    def recognises(self, start: bytes) -> bool:
        return root_name(start) == "xliff"


def _units(stream: Stream, options: ReadOptions) -> Iterator[Unit]:
    trados_breaks: set[str | None] = set()
    parent, inherited = None, {}
    for unit in elements(stream, options.encoding, root="xliff", names=["trans-unit", "unit", "tag"]):
        if unit.tag == f"{_TRADOS}tag":  # The header defines the codes that <x id="..."/> refers to.
            is_a_break = any(is_break(code.text) or code.get("name") in ("br", "tab") for code in unit)
            (trados_breaks.add if is_a_break else trados_breaks.discard)(unit.get("id", ""))
            continue
        # Languages and `translate` are inherited, and the nearest element that sets one wins.
        if unit.getparent() is not parent:
            parent = unit.getparent()
            inherited = {key: value for node in reversed([*unit.iterancestors()]) for key, value in node.items()}
        settings = inherited | dict(unit.items())
        if local_name(unit) == "unit":
            codes = unit.iterfind("{*}originalData/{*}data")
            breaks: set[str | None] = {code.get("id", "") for code in codes if is_break(segment_text(code))}
            segments = _version_2_segments(unit, settings)
        else:
            breaks, segments = trados_breaks, _version_1_segments(unit, settings)
        source_tag = settings.get("source-language") or settings.get("srcLang") or "source"
        target_tag = settings.get("target-language") or settings.get("trgLang")
        for source, target, fault in segments:
            texts = {source_tag.lower(): segment_text(source, breaks)}
            if target is not None:
                tag = target_tag or next(target.iterancestors("{*}target"), target).get(XML_LANG) or "target"
                texts.setdefault(tag.lower(), segment_text(target, breaks))
            yield Unit(texts, fault)


def _child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def _version_2_segments(unit: Element, settings: Attributes) -> Iterator[Segment]:
    for segment in unit.iterchildren("{*}segment"):
        fault = _fault({**settings, **dict(segment.items())}, dict(segment.items()))
        yield _child(segment, "source"), _child(segment, "target"), fault


def _version_1_segments(unit: Element, settings: Attributes) -> Iterator[Segment]:
    """A unit is often a paragraph, whose sentences are marked on both sides."""
    children = {local_name(child): child for child in unit}
    source, target = children.get("source"), children.get("target")
    fault = _fault(settings, {} if target is None else dict(target.items()))
    if "seg-source" not in children and "seg-defs" not in children:
        yield source, target, fault
        return
    levels = {seg.get("id"): seg.get("conf") for seg in children.get("seg-defs", ())}
    faults = {mid: fault or _TOOL_STATUSES.get(level, FUZZY) for mid, level in levels.items()}
    sources, targets = _marked_segments(children.get("seg-source")), _marked_segments(target)
    if not sources or (not targets and segment_text(target).strip()):
        yield source, target, fault or next(filter(None, faults.values()), None)
        return
    for mid, marked in sources.items():
        # Trados names the halves of a split segment "2 a" and "2 b", and escapes the space in the mark alone.
        yield marked, targets.get(mid), faults.get(mid.replace("_x0020_", " "), faults.get(mid, fault))


def _marked_segments(element: Element | None) -> dict[str, Element]:
    marks = [] if element is None else [mark for mark in element.iter("{*}mrk") if mark.get("mtype") == "seg"]
    return {mark.get("mid") or f"#{place}": mark for place, mark in enumerate(marks)}


def _fault(settings: Attributes, own: Attributes) -> str | None:
    """`own` are the attributes of XLIFF 1.2's target, or of XLIFF 2's segment."""
    state, qualifier = own.get("state", ""), own.get("state-qualifier", "")
    if state in ("new", "needs-translation") or settings.get("translate") == "no":
        return UNTRANSLATED
    if _MEMOQ_STATUS in settings:
        return _TOOL_STATUSES.get(settings[_MEMOQ_STATUS], FUZZY)
    if qualifier.startswith("rejected-"):
        return REJECTED
    if settings.get("approved") == "yes" or state in ("translated", "final", "signed-off"):
        return None
    is_unconfirmed = _UNREVIEWED.fullmatch(state) or qualifier in _SUGGESTIONS or settings.get(_PHRASE_CONFIRMED) == "0"
    return FUZZY if is_unconfirmed else None
