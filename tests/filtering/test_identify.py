import pytest

from isogloss.corpora.contents import CLD2_CODES
from isogloss.filtering.identify import DOUBTFUL, RIGHT, WRONG, Identifier, knows

ENGLISH = "The children are playing football in the field."
RUSSIAN = "Это очень интересная книга, которую я прочитал вчера."
OWN = {
    "kat": "ბავშვები მოედანზე ფეხბურთს თამაშობენ.",
    "swh": "Watoto wanacheza mpira wa miguu uwanjani.",
    "tgl": "Naglalaro ng putbol ang mga bata sa parang.",
    "tat": "Балалар мәктәп янындагы кырда футбол уйныйлар.",
    "cmn": "孩子們正在學校旁邊的操場上踢足球。",
}


@pytest.mark.parametrize("cautious", [True, False])
@pytest.mark.parametrize("language", OWN)
def test_tells_a_language_from_others(language, cautious):
    identifier = Identifier(language, cautious=cautious)
    assert [identifier.check(text) for text in (OWN[language], ENGLISH, RUSSIAN)] == [RIGHT, WRONG, WRONG]
    assert identifier.found_instead == {"ENGLISH": 1, "RUSSIAN": 1}


def test_tatar_in_latin_letters_is_tatar():
    assert Identifier("tat", cautious=True).check("Balalar mäktäp yanındağı qırda futbol uynıylar.") == RIGHT


def test_short_text_is_wrong_only_in_a_foreign_script():
    assert Identifier("swh", cautious=True).check("Where is the station?") == DOUBTFUL
    assert Identifier("kat", cautious=True).check("Where is the station?") == WRONG


def test_a_close_relative_is_only_doubted():
    bulgarian = "Децата играят футбол на игрището, което се намира близо до нашето училище."
    assert Identifier("mkd", cautious=True).check(bulgarian) == DOUBTFUL


@pytest.mark.parametrize("cautious", [True, False])
@pytest.mark.parametrize("character", ["\0", "\x0c", "\x1b", "\x7f", "\x85", "\ufdd0", "\uffff"])
def test_control_characters_change_nothing(character, cautious):
    check = Identifier("swh", cautious=cautious).check
    assert (check(OWN["swh"] + character), check(character + ENGLISH)) == (RIGHT, WRONG)


def test_every_known_language_can_be_checked():
    for code in filter(lambda code: not code.startswith(("xx", "zz")), CLD2_CODES):
        language = "kur_Arab" if code == "ku" else code
        assert knows(language)
        assert Identifier(language, cautious=True).check(OWN["kat"]) == (RIGHT if code == "ka" else WRONG)


def test_text_that_cld2_cannot_place_is_wrong_only_without_the_languages_one_script():
    unplaced = "Дети играют в футбол на поле возле нашей школы."
    assert [Identifier(language, cautious=True).check(unplaced) for language in ("kat", "tat")] == [WRONG, RIGHT]


TRADITIONAL = [
    "圖書館將在下個月開始整修，期間所有的書籍都會移往其他地方保管。",
    "委員會表示，今年的申請人數是過去二十年以來最多的一次，並要求增加預算。",
    "該市大部分的居民都反對交通制度的改革，並要求重新舉行投票。",
    "大會決定延期。",
]
SIMPLIFIED = [
    "图书馆将在下个月开始整修，期间所有的书籍都会移往其他地方保管。",
    "委员会表示，今年的申请人数是过去二十年以来最多的一次，并要求增加预算。",
    "大会决定延期。",
]


@pytest.mark.parametrize("language", ["zho", "cmn", "zho_Hant", "zho_Hans", "cmn_Hant"])
def test_chinese_in_either_script_is_chinese_whichever_is_named(language):
    check = Identifier(language, cautious=True).check
    assert {check(text) for text in (*TRADITIONAL, *SIMPLIFIED)} == {RIGHT}
    assert check("図書館は来月から改修工事のため、三か月のあいだ閉館することになりました。") == WRONG


def test_chinese_is_never_dropped_as_japanese_without_kana():
    address = "東京都新宿区西新宿二丁目八番一号東京都庁第一本庁舎南展望室"
    assert Identifier("zho", cautious=True).check(address) != WRONG
    assert Identifier("jpn", cautious=True).check(address) == RIGHT
    assert Identifier("jpn", cautious=True).check(SIMPLIFIED[0]) == WRONG


def test_a_language_is_known_only_in_the_scripts_that_cld2_learned():
    assert all(map(knows, ["srp_Latn", "srp_Cyrl", "uzb_Cyrl", "kur_Arab", "zho_Hant", "jpn", "kor"]))
    assert not any(map(knows, ["kmr", "kaz_Latn", "urd_Latn", "pan_Arab", "jav_Java", "hau_Arab"]))


def test_short_text_in_a_named_script_is_not_foreign():
    assert Identifier("srp_Latn", cautious=True).check("Where is the station?") == DOUBTFUL
