"""Scoring models on benchmarks and on the user's own pairs."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, InstanceOf, model_validator

from isogloss.config import instantiate, targets_in
from isogloss.corpora.languages import ENGLISH
from isogloss.corpora.options import ReadKeys, as_list
from isogloss.encoders.locate import check_model
from isogloss.encoders.provenance import Provenance, public_name, read_provenance
from isogloss.encoders.settings import EncoderSettings
from isogloss.errors import UserError, suggestion
from isogloss.evaluation.benchmark import Benchmark, Model, Request, Scores, Unavailable
from isogloss.evaluation.own_pairs import OwnPairs
from isogloss.evaluation.report import Entry, read_history, write_report
from isogloss.evaluation.retrieval import RetrievalBenchmark
from isogloss.evaluation.suite import log_not_run
from isogloss.files import claim_outputs, write_json
from isogloss.nested import flatten
from isogloss.settings import JobSettings, Settings, Several, Switch, Text, UserPath

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder

logger = logging.getLogger(__name__)

_SHIPPED = ("tatoeba", "sts17", "flores", "bucc", "un")
_IN_RESULTS = ("format", "model", "models", "not_run")

type Loaded = dict[str, tuple[Benchmark, Any]]
"""Each benchmark with its test sets."""


class TeacherSettings(Settings):
    name: Text | None
    prompt: Text | None


class EvaluateSettings(JobSettings, EncoderSettings, ReadKeys):
    config_name: ClassVar[str] = "evaluate"

    ckpt: Several[Text]
    benchmarks: Annotated[list[Text] | None, BeforeValidator(lambda names: names if names is None else as_list(names))]
    pairs: UserPath | None
    teacher: TeacherSettings
    out: UserPath
    overwrite: Switch
    all_languages: bool = Field(False, exclude=True)
    """Set by languages=all."""
    available: dict[str, dict[str, Any] | InstanceOf[Benchmark]] = Field(exclude=True)
    """Every other key that has a `_target_` names a benchmark."""

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, keys: dict[str, Any]) -> dict[str, Any]:
        available = {
            key: value
            for key, value in keys.items()
            if key not in (*cls.model_fields, *_IN_RESULTS)
            and (isinstance(value, Benchmark) or (isinstance(value, Mapping) and "_target_" in value))
        }
        keys = {key: value for key, value in keys.items() if key not in available} | {"available": available}
        is_all = [str(name).lower() for name in as_list(keys.get("languages"))] == ["all"]
        return keys | {"languages": None, "all_languages": True} if is_all else keys


@dataclass(frozen=True)
class ModelScores:
    model: str
    teacher: str | None
    scores: dict[str, Scores]  # by benchmark, as in results.json
    not_run: dict[str, str]  # the reason for each
    tables: list[str]  # the scores as text

    def as_json(self) -> dict[str, Any]:
        notes = {"model": self.model, "teacher": self.teacher, "not_run": self.not_run}
        return {key: value for key, value in notes.items() if value} | self.scores


@dataclass(frozen=True)
class EvaluateResult:
    models: list[ModelScores]
    results: Path
    report: Path

    @property
    def scores(self) -> dict[str, Scores]:
        """Those of the first model."""
        return self.models[0].scores


def evaluate(settings: EvaluateSettings | None = None, /, **keys: Any) -> EvaluateResult:
    """Score one model or several, and write results.json and report.html. The keys are in docs/evaluation.md."""
    settings = EvaluateSettings.of(settings, keys)
    results, report = settings.out / "results.json", settings.out / "report.html"
    with claim_outputs({"out": [results, report]}, inputs=[settings.pairs], overwrite=settings.overwrite):
        origins = {ckpt: read_provenance(ckpt) for ckpt in settings.ckpt}
        if not origins:
            raise UserError("ckpt=[] names no model; give one or several")
        request = _request(settings, [origin for origin in origins.values() if origin])
        loaded = _load_benchmarks(settings, request)
        for ckpt in origins:
            check_model(ckpt)
        if settings.teacher.name:
            check_model(settings.teacher.name, key="teacher.name")
        log_not_run(request.not_run)

        models, entries = [], []
        for (ckpt, origin), label in zip(origins.items(), _labels(list(origins)), strict=True):
            scored, entry = _score(ckpt, origin, loaded, settings, label=label, not_run=dict(request.not_run))
            models.append(scored)
            entries.append(entry)

        body = models[0].as_json() if len(models) == 1 else {"models": [model.as_json() for model in models]}
        write_json(results, {"format": 1, **body})
        sets = {name: sets for name, (each, sets) in loaded.items() if isinstance(each, RetrievalBenchmark)}
        write_report(report, "Evaluation", entries, sets=sets)
    return EvaluateResult(models, results, report)


def _request(settings: EvaluateSettings, origins: list[Provenance]) -> Request:
    """Models that are compared share their test sets, and so the first one's pivot."""
    return Request(
        pivot=origins[0].pivot if origins else ENGLISH,
        trained=tuple(dict.fromkeys(code for origin in origins for code in origin.languages)),
        named=settings.read_options().languages or (),
        every=settings.all_languages,
        strict=not settings.pairs and "flores" not in (settings.benchmarks or ()),
    )


def _load_benchmarks(settings: EvaluateSettings, request: Request) -> Loaded:
    available = {
        name.lower(): instantiate(config, Benchmark, key=name, trusted=targets_in(config))  # type: ignore[type-abstract]
        for name, config in settings.available.items()
    }
    names = settings.benchmarks
    if names is None:  # Tatoeba has only pairs with English
        names = ["tatoeba" if request.pivot == ENGLISH else "flores", "sts17"]
        names += [name for name in available if name not in _SHIPPED]
    own = OwnPairs(path=settings.pairs, options=settings.read_options()) if settings.pairs else None
    own_sets: Loaded = {"pairs": (own, own.load(request))} if own else {}
    loaded: Loaded = {}
    for name in dict.fromkeys(map(str.lower, names)):
        if name not in available:
            raise UserError(f"benchmarks={name} is unknown; {suggestion(name, available)}")
        try:
            loaded[name] = available[name], available[name].load(request)
        except Unavailable as error:
            if settings.benchmarks is not None and not available[name].optional:
                raise
            request.not_run[name] = str(error)
    return loaded | own_sets


def _labels(ckpts: list[str]) -> list[str]:
    """Names for the report, which holds no local paths."""
    names = [public_name(ckpt) for ckpt in ckpts]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]


def _score(
    ckpt: str,
    origin: Provenance | None,
    loaded: Loaded,
    settings: EvaluateSettings,
    *,
    label: str,
    not_run: dict[str, str],
) -> tuple[ModelScores, Entry]:
    if not loaded:
        return ModelScores(ckpt, None, {}, not_run, []), Entry(label, {})
    logger.info(f"Scoring {ckpt}")
    encoder, teacher = settings.for_scoring().load(ckpt), None
    if any(benchmark.uses_teacher for benchmark, _ in loaded.values()):
        teacher = _teacher(settings, origin, encoder, not_run)
    model = Model(encoder, exact=settings.is_exact, teacher=teacher)
    scores, tables, headline = {}, [], {}
    for name, (benchmark, sets) in loaded.items():
        scores[name] = benchmark.score(sets, model)
        tables.append(benchmark.table(sets, scores[name]))
        headline[name] = benchmark.headline(scores[name])
    history = read_history(Path(ckpt).expanduser() / "metrics.csv")
    pivot = origin.pivot if origin else None
    entry = Entry(label, flatten(scores, "/"), model.analysis, history, flatten(headline, "/"), pivot)
    return ModelScores(ckpt, teacher.name if teacher else None, scores, not_run, tables), entry


def _teacher(
    settings: EvaluateSettings, origin: Provenance | None, student: "Encoder", not_run: dict[str, str]
) -> "Encoder | None":
    """The one that was named, else the student's own if that can be had."""
    from isogloss.encoders.residual import ResidualEncoder

    name, prompt = settings.teacher.name, settings.teacher.prompt
    if not name:
        # A student of several has no one teacher's space, and one with a residual has a space of its own.
        if not origin or len(origin.teachers) != 1 or isinstance(student, ResidualEncoder):
            return None
        name, prompt = origin.teachers[0], origin.teacher_prompt if prompt is None else prompt
    try:
        teacher = settings.for_scoring().model_copy(update={"prompt": prompt}).load(name)
        if teacher.width != student.width:
            raise UserError(
                f"teacher.name={teacher.name} gives {teacher.width} numbers and ckpt={student.name} gives "
                f"{student.width}; name the teacher that this model learned from"
            )
    except UserError:
        if settings.teacher.name:
            raise
        not_run["xx_to_teacher"] = f"the teacher {name} is not to be had; give teacher.name="
        log_not_run({"xx_to_teacher": not_run["xx_to_teacher"]})
        return None
    return teacher
