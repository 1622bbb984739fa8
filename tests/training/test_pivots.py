"""Pairs without English, and the choice of a teacher that reads their pivot."""

import re

import pytest

import isogloss
from isogloss.training.data.dataset import find_data
from isogloss.training.settings import TrainSettings
from isogloss.training.teachers import published
from isogloss.training.teachers.choice import choose_pivot_and_teacher
from isogloss.training.teachers.published import LABSE, MULTILINGUAL_MINILM
from isogloss.training.teachers.reading import check_columns
from tests import runs, tiny

ENGLISH_MINILM = "sentence-transformers/paraphrase-MiniLM-L12-v2"
# Model-written.
TEXTS = {
    "fra": """Le marché ouvre très tôt le matin|Ma grand-mère prépare du poisson avec du riz|Les enfants jouent
        derrière l'école|Nous partirons demain après la pluie|Le médecin est arrivé au village hier soir|Cette route
        mène jusqu'au fleuve|Il faut boire beaucoup d'eau quand il fait chaud|Mon frère cherche du travail en
        ville|Les pêcheurs réparent leurs filets|Elle a vendu trois moutons|Personne ne connaît la réponse|La récolte
        sera bonne cette année""",
    "wol": """Marse bi dafay ubbi suba teel|Sama maam mungi togg ceeb ak jën|Xale yi ñungi fo ci ginnaaw lekool
        bi|Dinañu dem ëllëg bu taw bi wéyee|Fajkat bi agsi na ci dëkk bi biig|Yoon wii mooy jëm ca dex ga|Dangay naan
        ndox mu bari bu tàngee|Sama mag mungi wut liggéey ca dëkk ba|Nappkat yi ñungi defar seeni mbaal|Jaay na ñetti
        xar|Kenn xamul tontu li|Ngóob mi dina baax ren""",
}
TEXTS = {code: [" ".join(text.split()) for text in texts.split("|")] for code, texts in TEXTS.items()}


CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгһиҗклмнопкрстувөхыз")


def write(path, first, second):
    path.write_text("".join(f"{a}\t{b}\n" for a, b in zip(TEXTS[first], TEXTS[second], strict=True)), encoding="utf-8")
    return path


def chosen(path, **keys):
    settings = TrainSettings.from_keys(data=path, **keys)
    settings = choose_pivot_and_teacher(settings, find_data(settings))
    return settings.pivot, settings.teacher.name


@pytest.mark.parametrize(
    ("languages", "keys", "expected"),
    [
        ("swh-eng", {}, ("eng", ENGLISH_MINILM)),
        ("wol-fra", {}, ("fra", MULTILINGUAL_MINILM)),
        ("rus-chv", {}, ("rus", MULTILINGUAL_MINILM)),
        ("lug-swh", {}, ("swh", LABSE)),
        ("fra-wol", {"pivot": "Wolof"}, ("wol", LABSE)),
        ("eng-fra", {"pivot": "fr"}, ("fra", MULTILINGUAL_MINILM)),
        ("fra-wol", {"student": "labse"}, ("fra", [LABSE, MULTILINGUAL_MINILM])),
        ("wol-fra", {"experiment": "artetxe2019-small"}, ("fra", None)),
    ],
)
def test_the_published_lists_choose(tmp_path, languages, keys, expected):
    path = tiny.write_pairs_without_english(tmp_path / f"a.{languages}.tsv", tiny.sentences(3))
    assert chosen(path, **{"student": "minilm"} | keys) == expected


@pytest.mark.parametrize(
    ("languages", "keys", "message"),
    [
        ("fra-wol", {"teacher": ENGLISH_MINILM}, "can't read French or Wolof; give teacher.name=auto"),
        ("fra-wol", {"teacher": [LABSE, "all-MiniLM-L6-v2"], "pivot": "fra"}, "can't read French; give"),
        ("ewe-bam", {}, "none of the usual teachers reads Ewe or Bambara; give teacher.name="),
    ],
)
def test_a_teacher_that_cannot_read_the_pivot_is_refused(tmp_path, languages, keys, message):
    with pytest.raises(isogloss.UserError, match=message):
        chosen(tiny.write_pairs_without_english(tmp_path / f"a.{languages}.tsv", tiny.sentences(3)), **keys)


@pytest.mark.slow
def test_a_teacher_without_a_list_is_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "_LANGUAGES", {})
    path = write(tmp_path / "a.wol-fra.tsv", "wol", "fra")
    assert chosen(path, teacher=MULTILINGUAL_MINILM)[0] == "fra"
    with pytest.raises(isogloss.UserError, match="can't read Wolof or French"):
        chosen(path, teacher=ENGLISH_MINILM)


@pytest.mark.slow
def test_swapped_columns_are_noticed_for_any_pivot(caplog):
    teacher, pairs = isogloss.load(MULTILINGUAL_MINILM, precision="float"), list(zip(*TEXTS.values(), strict=True))
    check_columns(runs.store_as_labelled(pairs, "fra", "wol"), teacher)
    assert not caplog.text
    check_columns(runs.store_as_labelled([pair[::-1] for pair in pairs], "fra", "wol"), teacher)
    assert "if French is second, give languages=[wol,fra]" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe", [["lexicon=auto"], ["experiment=artetxe2019-small", "student.name=null", "teacher.name=null"]]
)
def test_nothing_calls_a_side_english(train, tmp_path, recipe):
    path = tiny.write_pairs_without_english(tmp_path / "pairs.fra-wol.tsv", tiny.sentences(300))
    result, run = train(f"data.path={path}", *recipe, "trainer.max_steps=20"), tmp_path / "run"
    assert result.code == 0 and "French to Wolof / Wolof to French" in result.out
    said = [result.out, result.err, *((run / name).read_text() for name in ("report.html", "model/README.md"))]
    assert not re.findall(r"English|\beng\b|\ben to|to en\b", "".join(said).replace(str(tmp_path), ""))
    assert isogloss.train(resume=run).provenance.pivot == "fra"
    assert runs.summary(run)["best"]["held_out/mean"] > runs.summary(run)["before"]["held_out/mean"]


@pytest.mark.slow
def test_languages_name_the_columns_of_a_file_without_a_header(train, tmp_path):
    path = tiny.write_pairs_without_english(tmp_path / "pairs.tsv", tiny.sentences(30), lambda t: t.translate(CYRILLIC))
    assert train(f"data.path={path}", "languages=[rus,tat]", "trainer.max_steps=1").code == 0
    provenance = isogloss.train(resume=tmp_path / "run").provenance
    assert (provenance.pivot, provenance.languages) == ("rus", ["tat"])
