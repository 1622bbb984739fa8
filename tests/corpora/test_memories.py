"""TMX, XLIFF and PO."""

import gzip
import re
from xml.etree import ElementTree

import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.formats import markup
from isogloss.corpora.reading import open_pairs
from isogloss.errors import UserError

PO_HEADER = 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset={}\\n"\n"Language: tt\\n"\n\n'


def tmx(*units, prolog=""):
    variants = ("".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in u.items()) for u in units)
    return f'{prolog}<tmx version="1.4"><header/><body>{"".join(f"<tu>{v}</tu>" for v in variants)}</body></tmx>'


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('A <bpt i="1">&lt;b></bpt>black<ept i="1">&lt;/b></ept> cat', "A black cat"),
        ("A <hi>very <hi>black</hi></hi> cat<ph>{1}</ph>", "A very black cat"),
        ("A<!-- aside --> cat &amp; <![CDATA[<dog>]]>", "A cat & <dog>"),
        ("one<ph>&lt;br/></ph>two", "one two"),
        ("\n    laid\n    out\n  ", "laid out"),
    ],
)
def test_inline_markup_is_dropped_and_its_text_kept(write, read, segment, text):
    assert read(write("a.tmx", tmx({"sw": "paka", "EN-us": segment}))) == [(text, "paka")]


def test_a_multilingual_memory_gives_a_corpus_for_each_language(write):
    units = [{"en-US": "color", "en-GB": "colour", "sw": "rangi"}] * 300 + [{"ka": "ჩაი", "en-GB": "tea"}]
    swahili, georgian = find_corpora(write("a.tmx.gz", gzip.compress(tmx(*units).encode()))).towards("eng")
    assert (swahili.language, list(swahili)) == ("swh", [("color", "rangi")] * 300)
    assert (georgian.language, list(georgian), georgian.skipped) == ("kat", [("tea", "ჩაი")], {"untranslated": 300})


@pytest.mark.parametrize("encoding", ["UTF-16", "windows-1251"])
def test_xml_declares_its_encoding(write, read, encoding):
    content = tmx({"en": "water", "tt": "су"}, prolog=f'<?xml version="1.0" encoding="{encoding}"?>')
    assert read(write("a.tmx", content.encode(encoding))) == [("water", "су")]


def test_the_encoding_key_overrules_xml(write, read):
    content = tmx({"en": "water", "tt": "су"}, prolog='<?xml version="1.0" encoding="UTF-8"?>\n')
    path = write("a.tmx", content.encode("cp1251"))
    with pytest.raises(UserError, match=r"a\.tmx, line 2: .*encoding="):
        read(path)
    assert read(path, encoding="cp1251") == [("water", "су")]


def test_xliff_1(write):
    units = """
        <group><trans-unit><source>Open <g id="1">it</g><x id="2"/></source><target>Fungua</target>
          <alt-trans><source>Shut</source><target>Funga</target></alt-trans></trans-unit></group>
        <trans-unit><source>No target</source></trans-unit>
        <trans-unit><source>Copy</source><target state="needs-translation">Copy</target></trans-unit>
        <trans-unit><source>Guess</source><target state="needs-review-translation">Kisia</target></trans-unit>
        <group translate="no"><trans-unit><source>Brand</source><target>Brand</target></trans-unit></group>
    """
    content = f"""<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
        <file source-language="en-US" target-language="sw"><body>{units}</body></file></xliff>"""
    pairs = open_pairs(write("a.xlf", content))
    assert [pair[:2] for pair in pairs] == [("Open it", "Fungua")]
    assert (pairs.languages, pairs.skipped) == (("eng", "swa"), {"untranslated": 3, "fuzzy": 1})


def test_xliff_2(write):
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="sw">
        <file><unit><segment><source><pc id="1">One</pc><ph id="2"/>.</source><target>Moja.</target></segment>
        <ignorable><source> </source></ignorable>
        <segment state="final"><source>Two.</source><target>Mbili.</target></segment>
        <segment state="initial"><source>Three.</source><target>Nne.</target></segment></unit></file></xliff>"""
    pairs = open_pairs(write("a.xliff", content))
    assert ([pair[:2] for pair in pairs], pairs.skipped) == ([("One.", "Moja."), ("Two.", "Mbili.")], {"fuzzy": 1})


@pytest.mark.parametrize("charset", ["UTF-8", "CP1251"])
def test_po(write, charset):
    entries = (
        'msgctxt "drink"\nmsgid ""\n"cold "\n"\\"water\\""\nmsgstr "салкын су"\n\n'
        'msgid "a book"\nmsgid_plural "books"\nmsgstr[0] "китап"\nmsgstr[1] "китаплар"\n\n'
        '#, fuzzy, c-format\nmsgid "fire"\nmsgstr "ут"\n\n'
        'msgid "air"\nmsgstr ""\n\n'
        '#~ msgid "gone"\n#~ msgstr "юк"\n'
    )
    pairs = open_pairs(write("a.po", (PO_HEADER.format(charset) + entries).encode(charset)))
    assert [pair[:2] for pair in pairs] == [('cold "water"', "салкын су"), ("a book", "китап")]
    assert (pairs.languages, pairs.skipped) == (("eng", "tat"), {"fuzzy": 1, "untranslated": 1})


def test_entities_are_not_resolved(write, read):
    other = write("other.txt", "text of another file")
    for entity in (f'SYSTEM "{other.as_uri()}"', '"some text"'):
        path = write("a.tmx", tmx({"en": "&e;", "sw": "maji"}, prolog=f"<!DOCTYPE tmx [<!ENTITY e {entity}>]>"))
        with pytest.raises(UserError, match="declares XML entities"):
            read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", tmx({"en": "a", "sw": "b"})[:-9], "line 1: not valid XML"),
        ("a.tmx", tmx({"en": "a & b", "sw": "c"}), "line 1: not valid XML"),
        ("a.tmx", tmx({"en": "a&nbsp;b", "sw": "c"}), "line 1: not valid XML"),
        ("a.tmx", tmx({"en": "<hi>" * 300 + "</hi>" * 300, "sw": "b"}), "not valid XML .*depth"),
        ("a.tmx", "<html><body/></html>", "is not TMX"),
        ("a.tmx", tmx({"en": "a", "x-one": "b", "x-two": "c"}), "unknown language tags such as x-one"),
        ("a.tmx", tmx(), "has no translation units"),
        ("a.tmx", tmx({"en": "a"}), "has text in eng alone"),
        ("a.tmx", "<tmx>" + "<note/>" * 100_000 + "</tmx>", "without completing a translation unit"),
        ("a.po", PO_HEADER.format("CHARSET") + 'msgid "a"\nmsgstr ""\n', r"no pairs \(1 untranslated\)"),
        ("a.po", PO_HEADER.format("klingon"), "unknown charset klingon"),
        ("a.po", PO_HEADER.format("UTF-8").encode() + b'msgid "a"\nmsgstr "\xe9"\n', "line 7: .*encoding="),
        ("a.po", PO_HEADER.format("UTF-8") + 'msgid "a"\nmsgstr "b"\n\nstray text\n', "not a valid PO file .*line"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_gets_one_line_that_names_the_file(write, read, monkeypatch, name, content, message):
    monkeypatch.setattr(markup, "MAX_UNIT_BYTES", 1 << 19)
    with pytest.raises(UserError, match=message) as caught:
        read(write(name, content))
    assert name in str(caught.value) and "\n" not in str(caught.value)


def count_in_xml(path):
    """Units in which every side has text, by the standard library's parser."""
    root = ElementTree.parse(path).getroot()
    units = [unit.findall(".//seg") for unit in root.iter("tu")]
    units += [[unit.find("{*}source"), unit.find("{*}target")] for unit in root.findall(".//{*}trans-unit")]
    return sum(all(side is not None and "".join(side.itertext()).strip() for side in unit) for unit in units)


def count_in_po(path):
    """Entries, by their blank lines, that are translated and neither fuzzy nor obsolete. The first is the header."""
    entries = path.read_bytes().replace(b"\r\n", b"\n").split(b"\n\n")[1:]
    translated = re.compile(rb'^msgstr(\[0\])? (""\n)?" *[^" ]', re.MULTILINE)
    return sum(bool(translated.search(entry)) and not re.search(rb"(?m)^#,.*fuzzy", entry) for entry in entries)


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        ("focus-ios.en-ka.xliff", "kat"),
        ("omegat-project_save.en-fr.tmx", "fra"),
        ("omegat-sample.en-be.po", "bel"),
        ("pontoon.en-tt.tmx", "tat"),
        ("tatoeba-site.en-tt.po", "tat"),
        ("tico19.en-sw.tmx", "swh"),
        ("tmx-kit-inline-utf16.tmx", "fra"),
        ("tmx-kit-multilingual.tmx", "jpn fra spa"),
    ],
)
def test_real_exports_match_an_independent_count(data_dir, name, languages):
    path = data_dir / "formats" / name
    expected = (count_in_po if path.suffix == ".po" else count_in_xml)(path)
    counts = {corpus.language: len(list(corpus)) for corpus in find_corpora(path).towards("eng")}
    assert counts == dict.fromkeys(languages.split(), expected)
