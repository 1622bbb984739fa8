"""TMX 1.4b, level 1: plain text, with the other fields as properties of each unit."""

import logging
import re
from importlib.metadata import version
from pathlib import Path

from isogloss.corpora.languages import base_language, named_script, spellings
from isogloss.corpora.streams import COMPRESSIONS
from isogloss.corpora.writers.records import LANGUAGE_FIELDS, Records

logger = logging.getLogger(__name__)

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_tmx(path: Path, records: Records) -> int:
    from lxml import etree

    tags = dict(zip(("source", "target"), (bcp47_tag(code or "und") for code in records.languages), strict=True))
    tool = {"creationtool": "isogloss", "creationtoolversion": version("isogloss"), "o-tmf": "isogloss"}
    header = etree.Element(
        "header", tool, segtype="sentence", adminlang="en", srclang=tags["source"], datatype="plaintext"
    )
    others = [name for name in records.fields if name not in (*tags, *LANGUAGE_FIELDS)]
    types = {name: f"x-{_NOT_XML.sub(' ', name)}" for name in others}
    count = changed = 0
    with COMPRESSIONS.get(path.suffix.lower(), open)(path, "wb") as file, etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write("\n", header, "\n")
            with xml.element("body"):
                xml.write("\n")
                for row in records.rows:
                    texts = ["" if cell is None else str(cell) for cell in row]
                    if any(map(_NOT_XML.search, texts)):
                        texts, changed = [_NOT_XML.sub(" ", text) for text in texts], changed + 1
                    cells, unit = dict(zip(records.fields, texts, strict=True)), etree.Element("tu")
                    for name in filter(cells.get, types):
                        etree.SubElement(unit, "prop", type=types[name]).text = cells[name]
                    for side, tag in tags.items():
                        variant = etree.SubElement(unit, "tuv", {"{http://www.w3.org/XML/1998/namespace}lang": tag})
                        etree.SubElement(variant, "seg").text = cells[side]
                    xml.write(unit, "\n")
                    count += 1
    if changed:
        logger.warning(
            f"{records.path} has spaces for the control characters in {changed:,} pairs, as XML forbids them"
        )
    return count


def bcp47_tag(language: str) -> str:
    """
    >>> [bcp47_tag(code) for code in ("fra", "chv", "kmr", "zho_Hant")]
    ['fr', 'cv', 'kmr', 'zh-Hant']
    """
    shortest = next((code for code in spellings(language) if base_language(code) == base_language(language)), language)
    return "-".join(filter(None, [shortest, named_script(language)]))
