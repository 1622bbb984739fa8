"""The languages that our presets' teachers read, as their model cards list them."""

from isogloss.corpora.languages import ENGLISH, find_language

MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LABSE = "sentence-transformers/LaBSE"

_LANGUAGES = {
    "sentence-transformers/all-MiniLM-L6-v2": "en",
    "sentence-transformers/paraphrase-MiniLM-L12-v2": "en",
    MULTILINGUAL_MINILM: """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr
        ms my nb nl pl pt ro ru sk sl sq sr sv th tr uk ur vi zh""",
    LABSE: """af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha haw he hi
        hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn mr ms mt my ne nl no ny or
        pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv sw ta te tg th tk tl tr tt ug uk ur uz vi wo xh yi yo zh
        zu""",
}


def is_listed(model: str, language: str) -> bool | None:
    """Whether `model` reads `language`, or None if we have no list for it. Every teacher is taken to read English.

    >>> is_listed("LaBSE", "swh"), is_listed(MULTILINGUAL_MINILM, "swh"), is_listed("a/b", "swh")
    (True, False, None)
    """
    codes = _LANGUAGES.get(model) or _LANGUAGES.get(f"sentence-transformers/{model}")
    return language == ENGLISH or (None if codes is None else find_language(language, codes.split()) is not None)
