"""TMX, XLIFF and PO."""

import gzip
import re
from xml.etree import ElementTree

import pytest

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.formats import markup, po
from isogloss.corpora.reading import open_pairs
from isogloss.errors import UserError
from tests.corpora.sentences import as_tmx

PO_HEADER = 'msgid ""\nmsgstr ""\n"Content-Type: text/plain; charset={}\\n"\n"Language: tt\\n"\n\n'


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
    assert read(write("a.tmx", as_tmx({"sw": "paka", "EN-us": segment}))) == [(text, "paka")]


def test_a_multilingual_memory_gives_a_corpus_for_each_language(write):
    units = [{"en-US": "color", "en-GB": "colour", "sw": "rangi"}] * 300 + [{"ka": "ჩაი", "en-GB": "tea"}]
    swahili, georgian = find_corpora(write("a.tmx.gz", gzip.compress(as_tmx(*units).encode()))).towards("eng")
    assert (swahili.language, list(swahili)) == ("swh", [("color", "rangi")] * 300)
    assert (georgian.language, list(georgian), georgian.skipped) == ("kat", [("tea", "ჩაი")], {"untranslated": 300})


@pytest.mark.parametrize("encoding", ["UTF-16", "windows-1251"])
def test_xml_declares_its_encoding(write, read, encoding):
    content = as_tmx({"en": "water", "tt": "су"}, prolog=f'<?xml version="1.0" encoding="{encoding}"?>')
    assert read(write("a.tmx", content.encode(encoding))) == [("water", "су")]


def test_the_encoding_key_mends_a_declaration_that_the_bytes_rule_out(write, read):
    content = as_tmx({"en": "water", "tt": "су"}, prolog='<?xml version="1.0" encoding="UTF-8"?>\n')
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
        path = write("a.tmx", as_tmx({"en": "&e;", "sw": "maji"}, prolog=f"<!DOCTYPE tmx [<!ENTITY e {entity}>]>"))
        with pytest.raises(UserError, match="declares XML entities"):
            read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", as_tmx({"en": "a", "sw": "b"})[:-9], "line 1: not valid XML"),
        ("a.tmx", as_tmx({"en": "a & b", "sw": "c"}), "line 1: not valid XML"),
        ("a.tmx", as_tmx({"en": "a&nbsp;b", "sw": "c"}), "line 1: not valid XML"),
        ("a.tmx", as_tmx({"en": "<hi>" * 300 + "</hi>" * 300, "sw": "b"}), "not valid XML .*depth"),
        ("a.tmx", "<html><body/></html>", "is not TMX"),
        ("a.tmx", as_tmx({"en": "a", "x-one": "b", "x-two": "c"}), "unknown language tags such as x-one"),
        ("a.tmx", as_tmx(), "has no translation units"),
        ("a.tmx", as_tmx({"en": "a"}), "has text in eng alone"),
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


def xliff(units, header=""):
    tools = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff" '
    tools += 'xmlns:m="http://www.memsource.com/mxlf/2.0"'
    return f"""<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" {tools}>
        <file source-language="en" target-language="sw"><header>{header}</header><body>{units}</body></file></xliff>"""


def trados(sources, targets, levels):
    """A paragraph. Each argument maps a segment's number to its text or status."""
    marked = [
        " ".join(f'<mrk mtype="seg" mid="{n}">{text}</mrk>' for n, text in side.items()) for side in (sources, targets)
    ]
    statuses = "".join(f'<sdl:seg id="{n}" conf="{level}"/>' for n, level in levels.items())
    return f"""<trans-unit><source>{" ".join(sources.values())}</source>
        <seg-source><g id="9">{marked[0]}</g></seg-source>
        <target><g id="9">{marked[1]}</g></target><sdl:seg-defs>{statuses}</sdl:seg-defs></trans-unit>"""


def outcome(path):
    file = open_pairs(path)
    return [pair[:2] for pair in file], file.skipped


def test_a_paragraph_gives_its_segments_by_their_numbers(write, both):
    unit = trados(
        {1: "Run.", 2: "Sit.", 3: "Eat."}, {3: "Kula.", 1: "Kimbia.", 2: ""}, dict.fromkeys([1, 3], "Translated")
    )
    path = write("a.sdlxliff", xliff(unit))
    assert outcome(path) == ([("Run.", "Kimbia."), ("Eat.", "Kula.")], {"untranslated": 1})
    assert both(path)[0] == "eng swh"


def test_a_target_without_segments_goes_with_the_whole_source(write):
    marked = '<seg-source><mrk mtype="seg" mid="1">Run.</mrk> <mrk mtype="seg" mid="2">Sit.</mrk></seg-source>'
    unit = f"<trans-unit><source>Run. Sit.</source>{marked}<target>Kimbia. Keti.</target></trans-unit>"
    assert outcome(write("a.xlf", xliff(unit))) == ([("Run. Sit.", "Kimbia. Keti.")], {})


@pytest.mark.parametrize(
    ("deleted", "added"),
    [
        ('mtype="x-sdl-deleted"', 'mtype="x-sdl-added"'),
        ('mtype="x-sdl-feedback-deleted"', 'mtype="x-sdl-feedback-added"'),
        ('mtype="x-mq-tc" mq:tctype="del"', 'mtype="x-mq-tc" mq:tctype="ins"'),
    ],
)
def test_tracked_changes_are_accepted(write, both, deleted, added):
    target = f'Lete <mrk {deleted}>chai <g id="1">moto</g></mrk><mrk {added}>maji</mrk>.'
    unit = trados({1: "Bring water."}, {1: target}, {1: "ApprovedSignOff"})
    assert both(write("a.xlf", xliff(unit)))[1] == [("Bring water.", "Lete maji.")]


def one_unit(on_unit="", on_target=""):
    return f"<trans-unit {on_unit}><source>Run</source><target {on_target}>Kimbia</target></trans-unit>"


STATUSES = {
    **{
        trados({1: "Run"}, {1: "Kimbia"}, {1: level}): reason
        for level, reason in [
            ("ApprovedTranslation", None),
            ("Draft", "fuzzy"),
            ("Unspecified", "fuzzy"),
            ("RejectedTranslation", "rejected"),
            ("RejectedSignOff", "rejected"),
        ]
    },
    one_unit('mq:status="ManuallyConfirmed"'): None,
    one_unit('mq:status="Proofread"'): None,
    one_unit('mq:status="PreTranslated"'): "fuzzy",
    one_unit('mq:status="PartiallyEdited"'): "fuzzy",
    one_unit('mq:status="MachineTranslated"'): "fuzzy",
    one_unit('mq:status="Rejected"'): "rejected",
    one_unit('mq:status="NotStarted"'): "untranslated",
    one_unit('m:confirmed="2"'): None,
    one_unit('m:confirmed="0"'): "fuzzy",
    one_unit(on_target='state="translated" state-qualifier="rejected-inaccurate"'): "rejected",
    one_unit(on_target='state-qualifier="mt-suggestion"'): "fuzzy",
    one_unit('approved="yes"', 'state-qualifier="fuzzy-match"'): None,
}


@pytest.mark.parametrize("unit", STATUSES, ids=range(len(STATUSES)))
def test_statuses(write, unit):
    reason = STATUSES[unit]
    expected = ([("Run", "Kimbia")], {reason: 1}) if reason else ([("Run", "Kimbia")] * 2, {})
    assert outcome(write("a.xlf", xliff(one_unit() + unit))) == expected


@pytest.mark.parametrize(
    "code",
    [
        '<cp hex="000B"/>',
        '<ph id="1" dataRef="d1"/>',
        '<ph id="1" equiv="&#10;"/>',
        '<ph type="fmt" subType="xlf:lb"/>',
    ],
)
def test_a_break_in_xliff_2_is_a_space(write, both, code):
    data = '<originalData><data id="d1">&lt;br/></data><data id="d2">&lt;b></data></originalData>'
    segment = f'<segment><source>Sit{code}down</source><target>Ke<ph dataRef="d2"/>ti{code}chini</target></segment>'
    content = f'<xliff srcLang="en" trgLang="sw"><file><unit>{data}{segment * 2}</unit></file></xliff>'
    assert both(write("a.xlf", content))[1] == [("Sit down", "Keti chini")] * 2


@pytest.mark.parametrize("code", ['<x id="4"/>', '<ph>&lt;mq:ch val="&#10;" /></ph>', '<x id="7" ctype="lb"/>'])
def test_a_break_in_xliff_1_is_a_space(write, read, code):
    tags = '<tag id="4"><ph name="br">&lt;w:br/></ph></tag><tag id="5"><ph name="field">&lt;f/></ph></tag>'
    header = f'<tag-defs xmlns="http://sdl.com/FileTypes/SdlXliff/1.0">{tags}</tag-defs>'
    unit = f'<trans-unit><source>Sit{code}down</source><target>Ke<x id="5"/>ti</target></trans-unit>'
    assert read(write("a.xlf", xliff(unit, header))) == [("Sit down", "Keti")]


@pytest.mark.parametrize("rule", ["", "nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 5;"])
def test_po_gives_the_plural_form_for_one_and_no_credits(write, both, rule):
    forms = "".join(f'msgstr[{n}] "{text}"\n' for n, text in enumerate(["لا كتب", "كتاب واحد", "كتابان", *["كتب"] * 3]))
    content = (
        f'msgid ""\nmsgstr "Language: ar\\nPlural-Forms: {rule}\\n"\n\n'
        f'msgid "One book"\nmsgid_plural "%d books"\n{forms}\n'
        'msgid "translator-credits"\nmsgstr "Amina"\n\n'
        'msgctxt "NAME OF TRANSLATORS"\nmsgid "Your names"\nmsgstr "Amina"\n'
    )
    path = write("a.po", content)
    assert outcome(path) == ([("One book", "كتاب واحد")], {"translators' credits": 2})
    assert both(path)[0] == "eng ara"


def test_po_is_parsed_a_few_entries_at_a_time(write, monkeypatch):
    entry = '#: a.c:1\n{}msgctxt "menu"\nmsgid "water {n}"\nmsgstr ""\n"су "\n"{n}"\n#~ msgid "a"\n#~ msgstr "b"\n'
    content = PO_HEADER.format("UTF-8") + "".join(entry.format("#, fuzzy\n" * (n % 2), n=n) for n in range(60))
    sizes, parse = [], po._parse
    monkeypatch.setattr(po, "PART_CHARACTERS", 100)
    monkeypatch.setattr(
        po, "_parse", lambda stream, lines, first: sizes.append(len(lines)) or parse(stream, lines, first)
    )
    assert outcome(write("a.po", content)) == ([(f"water {n}", f"су {n}") for n in range(0, 60, 2)], {"fuzzy": 30})
    assert max(sizes) < 30
    with pytest.raises(UserError, match=f"on line {content.count('\n') + 1}:"):
        outcome(write("a.po", content + "stray text\n"))
