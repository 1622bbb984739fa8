"""What a finished run leaves: the best model with its card, a report and a summary."""

import logging

from isogloss.distributed import peak_memory_gb
from isogloss.encoders.checkpoint import unpack_model
from isogloss.encoders.loading import load
from isogloss.evaluation.card import write_card
from isogloss.evaluation.report import Entry, read_history, write_report
from isogloss.evaluation.retrieval import analyse_errors
from isogloss.files import whole_folder, write_json
from isogloss.training.data.dataset import Dataset
from isogloss.training.fit import Fitted
from isogloss.training.run_folder import RunFolder
from isogloss.training.scoring import MONITOR, before_and_after

logger = logging.getLogger(__name__)


def write_model(run: RunFolder, fitted: Fitted) -> None:
    state = fitted.schedule.state
    chosen = "Validation pairs chose this checkpoint" if MONITOR in state.best else "This is the last checkpoint"
    with whole_folder(run.model) as folder:
        unpack_model(run.best, folder)
        about = f"{chosen}, from step {state.best['step']:,}."
        write_card(folder, fitted.provenance, about=about, scores=before_and_after(state.before, state.best))


def write_run_report(run: RunFolder, fitted: Fitted, dataset: Dataset) -> None:
    state, settings, analysis = fitted.schedule.state, fitted.schedule.settings, fitted.analysis
    if analysis is None and dataset.benchmarks:
        device = "cpu" if settings.trainer.accelerator == "cpu" else "auto"
        how = {"precision": settings.trainer.encoder_precision, "trust_remote_code": settings.trust_remote_code}
        analysis = analyse_errors(load(run.model, device=device, **how), list(dataset.benchmarks.values())[-1])  # type: ignore[arg-type]
    entries = [Entry("before training", state.before)] if state.before else []
    entries.append(Entry(f"step {state.best['step']:,}", state.best, analysis, read_history(run.metrics)))
    origin = fitted.provenance.without_paths()
    note = f"{origin.student} taught by {' and '.join(origin.teachers) or 'translating'}, on {origin.data}."
    write_report(run.report, f"Run {run.path.name}", entries, sets=dataset.benchmarks, note=note)


def write_summary(run: RunFolder, fitted: Fitted, dataset: Dataset) -> None:
    """The last file to be written: it marks the run as finished."""
    schedule, state = fitted.schedule, fitted.schedule.state
    summary = {
        "format": 1,
        "data": dataset.description,
        "pairs": dataset.store.size,
        "steps": state.step,
        "pairs_seen": schedule.pairs_seen,
        "train_seconds": state.train_seconds,
        "pairs_per_second": schedule.pairs_per_second,
        "teacher_seconds": state.teacher_seconds,
        "total_seconds": schedule.elapsed,
        "peak_memory_gb": peak_memory_gb(),
        "before": state.before,
        "best": state.best,
    }
    write_json(run.summary, summary)
    if state.best.get(MONITOR, 0) < state.before.get(MONITOR, 0):
        logger.warning("the student did better on validation before training; give it longer, or lower optimizer.lr")
