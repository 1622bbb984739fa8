"""TMX translation memories."""

from collections.abc import Iterator
from functools import partial

from isogloss.corpora.formats.inline import segment_text
from isogloss.corpora.formats.markup import XML_LANG, elements, root_name
from isogloss.corpora.formats.memory import Memory, Unit
from isogloss.corpora.formats.table import Format, Table
from isogloss.corpora.options import ReadOptions
from isogloss.corpora.streams import Stream


class Tmx(Format):
    def open(self, stream: Stream, options: ReadOptions) -> list[Table]:
        return [Memory(stream, partial(_units, stream, options))]

    def recognises(self, start: bytes) -> bool:
        return root_name(start) == "tmx"


def _units(stream: Stream, options: ReadOptions) -> Iterator[Unit]:
    for unit in elements(stream, options.encoding, root="tmx", names=["tu"]):
        texts: dict[str, str] = {}
        for place, variant in enumerate(unit.iterchildren("{*}tuv")):
            tag = variant.get(XML_LANG) or variant.get("lang") or ("target" if place else "source")
            texts.setdefault(tag.strip().lower(), segment_text(next(variant.iterchildren("{*}seg"), None)))
        yield Unit(texts)
