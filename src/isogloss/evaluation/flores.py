"""FLORES (NLLB Team 2022): the same sentences in every language, so that any two make a test set."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from isogloss.corpora.languages import DEFAULT_LANGUAGES, base_language, same_language, script_of
from isogloss.corpora.pairs import PairSet
from isogloss.corpora.text import read_lines
from isogloss.errors import UserError, first_line
from isogloss.evaluation.benchmark import Model, Request, Scores, Unavailable
from isogloss.evaluation.data import aligned, local_files
from isogloss.evaluation.nearest import Embedded, accuracy
from isogloss.evaluation.retrieval import PairSets, RetrievalBenchmark, score_sets
from isogloss.mining.margins import margin_scores, neighbourhood_means
from isogloss.settings import UserPath

type Split = Literal["devtest", "dev"]

_K = 4  # as in LASER's xsim
_TAG = r"([a-z]{3}_[A-Z][a-z]{3}(?:_\w+)?)"


class Flores(RetrievalBenchmark):
    title: ClassVar[str] = "FLORES"
    optional: ClassVar[bool] = True
    uses_teacher: ClassVar[bool] = False

    path: UserPath | None
    split: Split

    def load(self, request: Request) -> PairSets:
        files, sets = _files(self.path, self.split), {}
        pairs = _language_pairs(request, files)
        found = {code: _file_of(code, files) for pair in pairs for code in pair}
        for first, second in pairs:
            if (source := found[first]) and (target := found[second]):
                lines = aligned((source, target), _read(source), _read(target))
                sets[f"{first}-{second}"] = PairSet(*lines, (first, second))
        lacking = ",".join(code for code, file in found.items() if not file)
        reason = f"this copy of FLORES has no {lacking or 'such pair'}; give languages= two that it has"
        if not sets:
            raise Unavailable(reason)
        if lacking:
            request.not_run[f"flores/{lacking}"] = reason
        return sets

    def score(self, sets: PairSets, model: Model) -> Scores:
        scores = score_sets(model.encoder, sets, exact=model.exact, analysis=model.analysis, metric=xsim)
        return {name: scores[name] | {"split": self.split} for name in sets}

    def headline(self, scores: Scores) -> dict[str, float]:
        return {f"{name}/xsim (an error, so lower is better)": found["xsim"] for name, found in scores.items()}


def xsim(source: Embedded, target: Embedded) -> dict[str, float]:
    """LASER's xsim, as the mean of both directions.

    It is the percentage of sentences whose best ratio margin, among their 4 nearest neighbours, is not a translation.
    """
    from isogloss.search.exact import neighbours_both_ways

    found = neighbours_both_ways(source.vectors, target.vectors, _K, device=source.cache.encoder.device)
    sides, means, errors = (source, target), [neighbourhood_means(each) for each in found], []
    for query, key in ((0, 1), (1, 0)):
        cosines, rows = found[query]
        margins = margin_scores(cosines, means[query][:, None], means[key][rows])
        best = rows[np.arange(len(rows)), margins.argmax(axis=1)]
        errors.append(100 - accuracy(sides[query], sides[key], best[sides[query].rows]))
    return {"xsim": sum(errors) / 2}


def sentences(languages: Iterable[str], path: Path | None = None) -> list[str]:
    """Those of both splits in `languages`, as far as they can be had, for training to keep out."""
    found, languages = [], list(languages)
    for split in ("devtest", "dev"):
        try:
            files = _files(path, split)
        except Unavailable:
            continue
        found += [text for code in languages if (file := _file_of(code, files)) for text in _read(file)]
    return found


def _language_pairs(request: Request, tags: Iterable[str]) -> list[tuple[str, str]]:
    """Each language with the pivot. But two named ones that are not the model's own are themselves the pair.

    >>> _language_pairs(Request("fra", ("wol", "ewe"), named=("wol", "ewe")), [])
    [('fra', 'wol'), ('fra', 'ewe')]
    >>> _language_pairs(Request(named=("fra", "wol")), [])
    [('fra', 'wol')]
    """
    wanted = request.named or request.trained or DEFAULT_LANGUAGES
    if request.every:
        versions = Counter(tag[:3] for tag in tags)
        wanted = tuple(tag if versions[tag[:3]] > 1 else tag[:3] for tag in tags)
    others = [code for code in dict.fromkeys(wanted) if not same_language(code, request.pivot)]
    are_its_own = all(any(same_language(code, own) for own in request.trained) for code in others)
    if len(request.named) == len(others) == 2 and not are_its_own:
        return [(others[0], others[1])]
    return [(request.pivot, code) for code in others or request.trained]


def _files(path: Path | None, split: str) -> dict[str, Path]:
    """By tag. FLORES-200 has eng_Latn.dev, and FLORES+ has dev.eng_Latn, dev/eng_Latn.jsonl or .parquet."""
    folder, paths = local_files("flores", path)
    layouts = re.compile(rf".*/{_TAG}\.{split}|.*/{split}\.{_TAG}|{split}/{_TAG}\.(?:jsonl|parquet)")
    matches = {path: layouts.fullmatch(f"{path.parent.name}/{path.name}") for path in paths}
    files = {match[match.lastindex or 0]: path for path, match in matches.items() if match}
    if not files:
        raise Unavailable(f"{folder} has no files named like {split}/eng_Latn.{split}; give flores.path= their folder")
    return dict(sorted(files.items()))


def _file_of(language: str, files: dict[str, Path]) -> Path | None:
    """In the script that `language` names, or failing a name in its usual one, or failing that in any."""
    if language in files:
        return files[language]
    base, script = base_language(language), script_of(language)
    tags = [tag for tag in files if same_language(base, tag[:3]) and (language == base or tag[4:8] == script)]
    best = min(tags, key=lambda tag: (tag[4:8] != script, tag[:3] != base, len(tag)), default=None)
    return files[best] if best else None


def _read(path: Path) -> list[str]:
    if path.suffix not in (".jsonl", ".parquet"):
        return list(read_lines(path))
    from pyarrow import parquet

    try:
        if path.suffix == ".parquet":
            rows = parquet.read_table(path).to_pylist()
        else:
            rows = [json.loads(line) for line in read_lines(path) if line.strip()]
        return [row["text"] for row in sorted(rows, key=lambda row: int(row["id"]))]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is not FLORES+ rows of id and text ({first_line(error)}); restore it") from error
