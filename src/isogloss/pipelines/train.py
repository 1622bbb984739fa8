"""Teach a student encoder new languages."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from isogloss.distributed import is_first_process
from isogloss.encoders.locate import check_model, locate
from isogloss.encoders.provenance import Provenance, read_provenance
from isogloss.files import read_json
from isogloss.training.auto import choose_start, unless_models_are_named
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.continuing import continue_from_earlier_run
from isogloss.training.data.dataset import Dataset, find_data, prepare_dataset
from isogloss.training.resuming import Start, resume
from isogloss.training.run_folder import RunFolder
from isogloss.training.schedule import Scores
from isogloss.training.settings import TrainSettings
from isogloss.training.teachers.choice import choose_pivot_and_teacher

__all__ = ["TrainResult", "TrainSettings", "train"]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    """A finished run. It is also a path, so it works as `ckpt=` and as `student=`."""

    path: Path
    model: Path
    report: Path
    provenance: Provenance
    before: Scores  # by their names in metrics.csv
    best: Scores  # likewise, with the "step" that they are from
    summary: dict[str, Any]  # all of summary.json

    @classmethod
    def read(cls, run: RunFolder) -> Self:
        summary, provenance = read_json(run.summary), read_provenance(run.path)
        assert provenance
        return cls(run.path, run.model, run.report, provenance, summary["before"], summary["best"], summary)

    def __fspath__(self) -> str:
        return str(self.path)


def train(settings: TrainSettings | None = None, /, **keys: Any) -> TrainResult | None:
    """Train a student, as in `train(data="pairs.fra-wol.tsv", out="runs/first", minutes=5)`.

    The keys are those of train.py. Of several processes, the first gets the result and the others None. Ctrl-C or
    SIGTERM during the steps saves the run and raises SystemExit.
    """
    settings = _with_absolute_paths(TrainSettings.of(settings, keys))
    start = resume(settings, settings.resume) if settings.resume else Start(_settled(settings))
    settings, checkpoint, run = start.settings, start.checkpoint, RunFolder(Path(start.settings.out))
    if start.in_place and run.summary.exists():
        logger.info(f"{run.path} has finished already.")
        return TrainResult.read(run)

    with run.claim(settings.stored(), resuming=start.in_place) if is_first_process() else nullcontext():
        for key, name in _models(settings):
            locate(name, key=key)
        data = find_data(settings, checkpoint)
        if not checkpoint:
            settings = choose_pivot_and_teacher(settings, data)
        for key, name in _models(settings):
            check_model(name, key=key)
        dataset = prepare_dataset(settings, data, checkpoint)
        return _train(settings, dataset, run, checkpoint)


def _train(
    settings: TrainSettings, dataset: Dataset, run: RunFolder, checkpoint: Checkpoint | None
) -> TrainResult | None:
    """The stages that need torch, which takes seconds to import."""
    from isogloss.hardware import release_memory
    from isogloss.training import results
    from isogloss.training.data.summary import log_summary
    from isogloss.training.fit import fit
    from isogloss.training.initialization.student import build_student, initialize
    from isogloss.training.objectives.loss import build_loss
    from isogloss.training.teachers.reading import check_columns
    from isogloss.training.teachers.teacher import load_teacher
    from isogloss.training.trainer import make_trainer

    trainer, loss = make_trainer(settings, run.path), build_loss(settings)
    store, device = dataset.store, trainer.strategy.root_device

    untrained = build_student(settings, store, device, checkpoint)
    teacher = load_teacher(settings, store, device, None if checkpoint else untrained)
    assert untrained.network
    log_summary(dataset, untrained.network)
    if teacher:
        check_columns(store, teacher.encoders[-1])
    student = initialize(untrained, teacher, dataset, settings, checkpoint)
    del untrained  # the lexicon works on a copy

    fitted = fit(trainer, student, teacher, loss, dataset, settings=settings, run=run, checkpoint=checkpoint)
    if not trainer.is_global_zero:
        return None
    del student, teacher, trainer
    release_memory()

    fitted = results.keep_start_if_better(run, fitted, dataset)
    results.write_model(run, fitted, dataset)
    results.write_run_report(run, fitted, dataset)
    results.write_summary(run, fitted, dataset)
    return TrainResult.read(run)


def _settled(settings: TrainSettings) -> TrainSettings:
    """A new run's recipe, and the model that it starts from."""
    return choose_start(continue_from_earlier_run(unless_models_are_named(settings)))


def _models(settings: TrainSettings) -> list[tuple[str, str]]:
    student = [("student.name", settings.student.name)] if settings.student.name else []
    return student + [("teacher.name", name) for name in settings.teacher.names]


def _with_absolute_paths(settings: TrainSettings) -> TrainSettings:
    """So that the run resumes from any folder."""

    def absolute(name: str | list[str] | None) -> Any:
        if isinstance(name, list):
            return list(map(absolute, name))
        is_here = name and name != "auto" and Path(name).expanduser().exists()
        return str(Path(name).expanduser().absolute()) if name and is_here else name

    paths = {"student.name": settings.student.name, "teacher.name": settings.teacher.name}
    paths |= {"data.path": settings.data.path, "pairs": settings.pairs, "monolingual": settings.monolingual}
    out = str(Path(settings.out).expanduser())
    return settings.updated({key: absolute(name) for key, name in paths.items()} | {"out": out})
