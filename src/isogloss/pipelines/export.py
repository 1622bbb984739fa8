"""Writing a model as a small sentence-transformers folder, and measuring what that cost."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from isogloss.corpora.corpus import find_corpora
from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH
from isogloss.corpora.monolingual import sentences_in
from isogloss.corpora.options import ReadKeys
from isogloss.encoders.locate import check_model, is_onnx, need_onnx
from isogloss.encoders.provenance import FILE, Provenance, public_name, read_provenance
from isogloss.encoders.settings import EncoderSettings
from isogloss.errors import UserError
from isogloss.evaluation.card import code, write_card
from isogloss.evaluation.retrieval import PairSets, score_sets
from isogloss.evaluation.suite import find_test_sets, log_not_run
from isogloss.files import claim_outputs, whole_folder
from isogloss.settings import JobSettings, Several, Switch, Text, UserPath

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder


class ExportSettings(JobSettings, EncoderSettings, ReadKeys):
    config_name: ClassVar[str] = "export"

    ckpt: Text
    out: UserPath
    vocabulary: None | Several[UserPath]  # noqa: RUF036 (a fault of the first member is the one that is reported)
    pairs: UserPath | None
    dtype: Literal["float16", "float32"]
    onnx: Switch


@dataclass(frozen=True)
class ExportResult:
    path: Path
    size: int  # in bytes, of the whole folder
    original_size: int  # of the weights that it was made from
    accuracies: dict[str, dict[str, float]]  # for "original", "this export" and any ONNX file, by test set


def export(settings: ExportSettings | None = None, /, **keys: Any) -> ExportResult:
    """Write a small copy of a model, with a card that gives its scores. The keys are in docs/export.md."""
    settings = ExportSettings.of(settings, keys)
    with claim_outputs({"out": settings.out}, folders=True):
        if settings.onnx:
            need_onnx("onnx=true", "onnx", "onnxruntime", "onnxscript")
        sentences = sentences_in(settings.vocabulary, settings.read_options()) if settings.vocabulary else None
        if is_onnx(check_model(settings.ckpt)):
            raise UserError(f"ckpt={settings.ckpt} can't be exported again; give the folder that it is in")
        origin = read_provenance(settings.ckpt)
        pivot = origin.pivot if origin else ENGLISH
        languages = _languages(settings, origin, pivot)
        tests = find_test_sets(languages, pivot=pivot, pairs=settings.pairs, encoding=settings.encoding)
        log_not_run(tests.not_run)

        from isogloss.encoders.checkpoint import os_errors
        from isogloss.exporting import folder as exporting

        scoring = settings.for_scoring()
        encoder = scoring.load(settings.ckpt)
        if settings.onnx:
            exporting.check_onnx(encoder)
        kept = None if sentences is None else exporting.choose_tokens(encoder, sentences)
        original_size = sum(tensor.nbytes for tensor in encoder.model.state_dict().values())
        accuracies = {"original": _accuracies(encoder, tests.sets, settings)}
        about = f"This is an export of {code(public_name(settings.ckpt))}."
        if kept:
            about += f" It keeps {len(kept.ids):,} of {kept.total:,} tokens, so it is worse at languages that were"
            about += " not in the text that chose them."

        with whole_folder(settings.out) as folder, os_errors(settings.out):
            exporting.write_model(encoder, folder, kept=kept, half=settings.dtype == "float16")
            if origin:
                (folder / FILE).write_text(origin.without_paths().to_json(), encoding="utf-8")
            accuracies["this export"] = _accuracies(scoring.load(folder), tests.sets, settings)
            if settings.onnx:
                file = exporting.add_onnx(folder, trust_remote_code=settings.trust_remote_code)
                accuracies[file.name] = _accuracies(scoring.load(file), tests.sets, settings)
            write_card(folder, origin, about=about, scores=accuracy_rows(accuracies))
            size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return ExportResult(settings.out, size, original_size, accuracies)


def accuracy_rows(accuracies: Mapping[str, Mapping[str, float]]) -> list[list[str | float]]:
    """A header, then a row for each test set."""
    rows: list[list[str | float]] = [
        [name, *(column[name] for column in accuracies.values())] for name in accuracies["original"]
    ]
    return [["accuracy", *accuracies], *rows]


def _languages(settings: ExportSettings, origin: Provenance | None, pivot: str) -> Sequence[str]:
    """To score: those of parallel text in `vocabulary`, else the named ones, else the model's."""
    options = settings.read_options()
    if settings.vocabulary:
        with suppress(UserError):
            return [corpus.language for corpus in find_corpora(settings.vocabulary, options).towards(pivot)]
    return options.languages or (origin.languages if origin else DEFAULT_LANGUAGES)


def _accuracies(encoder: "Encoder", tests: Mapping[str, PairSets], settings: ExportSettings) -> dict[str, float]:
    return {
        f"{benchmark}/{name}": scores if name == "mean" else scores["accuracy"]
        for benchmark, sets in tests.items()
        for name, scores in score_sets(encoder, sets, exact=settings.is_exact).items()
    }
