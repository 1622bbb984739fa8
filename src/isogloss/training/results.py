"""What a finished run leaves: the best model with its card, a report and a summary."""

import logging
from dataclasses import asdict, replace

import torch

from isogloss.distributed import peak_memory_gb
from isogloss.encoders.checkpoint import model_files, unpack_model, write_checkpoint
from isogloss.encoders.loading import load, load_model
from isogloss.encoders.residual import split_residual, stored_residual
from isogloss.evaluation.card import write_card
from isogloss.evaluation.report import Entry, read_history, write_report
from isogloss.evaluation.retrieval import analyse_errors
from isogloss.files import whole_folder, write_json
from isogloss.training.continuing import earlier_run
from isogloss.training.data.dataset import Dataset
from isogloss.training.fit import Fitted, provenance_file
from isogloss.training.outlook import Outlook, outlook
from isogloss.training.run_folder import RunFolder
from isogloss.training.scoring import HELD_OUT, MONITOR, before_and_after

logger = logging.getLogger(__name__)

_LEAST_GAIN, _LEAST_SHARE = 0.5, 0.05  # in points, and of the errors; less may be chance


def _start_saw_validation(fitted: Fitted, dataset: Dataset) -> bool:
    """Whether the run goes on from a model that was trained on the corpora that the validation pairs come from."""
    if not (earlier := earlier_run(fitted.schedule.settings)):
        return False
    validating = [corpus for corpus in dataset.store.corpora if corpus.held_out and corpus.size]
    if earlier.corpora is None:
        return any(corpus.language in earlier.languages for corpus in validating)
    return any(f"{corpus.language}/{corpus.name}" in earlier.corpora for corpus in validating)


def keep_start_if_better(run: RunFolder, fitted: Fitted, dataset: Dataset) -> Fitted:
    """With the residual's recipe, the model that the run started from is kept unless validation clearly rose."""
    state, settings = fitted.schedule.state, fitted.schedule.settings
    if not (settings.residual and settings.student.name and MONITOR in state.before):
        return fitted
    if _start_saw_validation(fitted, dataset):
        logger.info(
            f"{settings.student.name} was trained on the validation pairs, so they can't tell whether this model is "
            "better. To compare the two, give test pairs of your own as pairs=."
        )
        return fitted
    before = state.before[MONITOR]
    if state.best[MONITOR] - before >= max(_LEAST_GAIN, _LEAST_SHARE * (100 - before)):
        return fitted
    logger.info(
        f"Validation went from {before:.1f} to {state.best[MONITOR]:.1f}, which is no clear gain, "
        f"so the model is {settings.student.name} as it came."
    )
    how = {"trust_remote_code": settings.trust_remote_code, "prompt": settings.student.prompt}
    plain, residual = split_residual(load_model(settings.student.name, device=torch.device("cpu"), **how))  # type: ignore[arg-type]
    earlier = earlier_run(settings)
    origin = earlier or fitted.provenance.model_copy(update={"lexicon": [], "corpora": []})
    rest = {"residual": stored_residual(residual)} if residual else {}
    write_checkpoint(run.best, plain, model_files(plain) | provenance_file(origin), **rest)
    state.best = state.before | {"step": 0}
    return replace(fitted, provenance=origin, analysis=None, is_start=True)


def outlooks(fitted: Fitted, dataset: Dataset) -> dict[str, Outlook]:
    state, corpora = fitted.schedule.state, dataset.store.corpora
    is_flattered = _start_saw_validation(fitted, dataset)
    return {
        code: outlook(
            None if is_flattered else state.before[f"{HELD_OUT}/{code}/accuracy"],
            state.best[f"{HELD_OUT}/{code}/accuracy"],
            sum(corpus.size + corpus.held_out for corpus in corpora if corpus.language == code),
        )
        for code in fitted.candidates
    }


def _findings(fitted: Fitted, dataset: Dataset) -> list[str]:
    """For each language, how it was validated and what to expect."""
    return [
        f"{len(dataset.store.held_out[code]):,} validation pairs were sought among {fitted.candidates[code]:,} "
        f"sentences. {its.advice(code)}"
        for code, its in outlooks(fitted, dataset).items()
    ]


def write_model(run: RunFolder, fitted: Fitted, dataset: Dataset) -> None:
    state = fitted.schedule.state
    chosen = "Validation pairs chose this checkpoint" if MONITOR in state.best else "This is the last checkpoint"
    with whole_folder(run.model) as folder:
        unpack_model(run.best, folder)
        about = f"{chosen}, from step {state.best['step']:,}."
        about = "Training brought no clear gain, so this is the model that it began with." if fitted.is_start else about
        about = " ".join([about, *_findings(fitted, dataset)])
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
    note = " ".join([note, *_findings(fitted, dataset)])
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
    if fitted.candidates:
        summary["outlook"] = {code: asdict(its) for code, its in outlooks(fitted, dataset).items()}
        summary["advice"] = _findings(fitted, dataset)
    write_json(run.summary, summary)
    if state.best.get(MONITOR, 0) < state.before.get(MONITOR, 0):
        logger.warning("the student did better on validation before training; give it longer, or lower optimizer.lr")
