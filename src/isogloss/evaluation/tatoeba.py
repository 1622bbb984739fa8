"""The Tatoeba test sets of LASER (Artetxe and Schwenk 2019): up to 1,000 pairs with English in 112 languages."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH, find_language
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.text import read_lines
from isogloss.errors import UserError
from isogloss.evaluation.benchmark import Request, Unavailable
from isogloss.evaluation.data import aligned, hub_rows
from isogloss.evaluation.retrieval import PairSets, RetrievalBenchmark
from isogloss.files import data_dir

DATASET = "mteb/tatoeba-bitext-mining"
_CODES = """
afr amh ang ara arq arz ast awa aze bel ben ber bos bre bul cat cbk ceb ces cha cmn cor csb cym dan deu dsb dtp
ell epo est eus fao fin fra fry gla gle glg gsw heb hin hrv hsb hun hye ido ile ina ind isl ita jav jpn kab kat
kaz khm kor kur kzj lat lfn lit lvs mal mar max mhr mkd mon nds nld nno nob nov oci orv pam pes pms pol por ron
rus slk slv spa sqi srp swe swg swh tam tat tel tgl tha tuk tur tzl uig ukr urd uzb vie war wuu xho yid yue zsm
"""
LANGUAGES = _CODES.split()


def available_languages() -> list[str]:
    folder = data_dir()
    if folder is None:
        return LANGUAGES
    files = (folder / "tatoeba").glob("tatoeba.*-eng.eng")
    return sorted(path.stem.removeprefix("tatoeba.").removesuffix("-eng") for path in files)


def find(languages: Sequence[str]) -> tuple[dict[str, PairSet], list[str]]:
    """The sets for `languages` (or ["all"]) by Tatoeba's own code, and the languages that have none."""
    available, folder = available_languages(), data_dir()
    if folder and not available:
        raise Unavailable(f"{folder / 'tatoeba'} holds no test sets; add them, or unset ISOGLOSS_DATA to download them")
    wanted = available if list(languages) == ["all"] else languages
    codes = {language: language if language in available else find_language(language, available) for language in wanted}
    sets = {code: _read(folder / "tatoeba", code) if folder else _download(code) for code in codes.values() if code}
    return sets, [language for language, code in codes.items() if not code]


def _read(folder: Path, code: str) -> PairSet:
    english, other = (folder / f"tatoeba.{code}-eng.{side}" for side in (ENGLISH, code))
    return PairSet(*aligned((english, other), list(read_lines(english)), list(read_lines(other))), (ENGLISH, code))


def _download(code: str) -> PairSet:
    rows = hub_rows(DATASET, f"{code}-eng")
    english, other = ([row[field].strip() for row in rows] for field in ("sentence2", "sentence1"))
    return PairSet(english, other, (ENGLISH, code))


class Tatoeba(RetrievalBenchmark):
    title: ClassVar[str] = "Tatoeba"

    def load(self, request: Request) -> PairSets:
        named = [code for code in request.named if code != ENGLISH]
        sets, lacking = find(["all"] if request.every else named or request.trained or DEFAULT_LANGUAGES)
        reason = f"Tatoeba has no test set for {', '.join(lacking)}; give pairs= of your own, or try FLORES"
        if lacking and named and request.strict:
            raise UserError(reason)
        if not sets:
            raise Unavailable(reason)
        if lacking:
            request.not_run[f"tatoeba/{','.join(lacking)}"] = reason
        return sets
