"""What a finished run leaves: the best model with its card, a report and a summary."""

import logging
from typing import Any

from isogloss.distributed import peak_memory_gb
from isogloss.encoders.checkpoint import unpack_model
from isogloss.encoders.loading import load
from isogloss.encoders.provenance import Provenance
from isogloss.evaluation.card import write_card
from isogloss.evaluation.report import Entry, read_history, write_report
from isogloss.evaluation.retrieval import analyse_errors
from isogloss.files import whole_folder, write_json
from isogloss.tables import table
from isogloss.training.callbacks import HELD_OUT
from isogloss.training.clock import Clock, State
from isogloss.training.run_folder import RunFolder

logger = logging.getLogger(__name__)

_HEADERS = ("accuracy", "before", "after")


def write_results(run: RunFolder, clock: Clock, origin: dict[str, Any], sets: Any) -> list[Any]:
    state = clock.state
    with whole_folder(run.model) as folder:
        unpack_model(run.best, folder)
        about = f"Held-out training pairs chose this checkpoint, from step {state.best['step']:,}."
        write_card(folder, Provenance(**origin), about=about, scores=[_HEADERS, *_before_and_after(state)])
    analysis = analyse_errors(load(run.model), list(sets.values())[-1] if sets else {})
    entries = [Entry("before training", state.before)] if state.before else []
    entries.append(Entry(f"step {state.best['step']:,}", state.best, analysis, read_history(run.metrics)))
    teachers = " and ".join(clock.settings.teachers)
    note = f"{origin['student']} taught by {teachers or 'translating'}, on {origin['data']}."
    write_report(run.report, f"Run {run.path.name}", entries, sets=sets, note=note)
    summary = {
        "format": 1,
        "data": origin["data"],
        "steps": state.step,
        "pairs_seen": clock.pairs_seen,
        "train_seconds": state.train_seconds,
        "pairs_per_second": clock.pairs_per_second,
        "teacher_seconds": state.teacher_seconds,
        "total_seconds": clock.elapsed,
        "peak_memory_gb": peak_memory_gb(),
        "before": state.before,
        "best": state.best,
    }
    write_json(run.summary, summary)
    if rows := _before_and_after(state):
        logger.info(
            f"\nThe best checkpoint is from step {state.best['step']:,} of {state.step:,}:\n{table(_HEADERS, rows)}"
        )
    if state.best.get(f"{HELD_OUT}/mean", 0) < state.before.get(f"{HELD_OUT}/mean", 0):
        logger.warning(
            "the student did better on held-out pairs before training; give it longer, or lower optimizer.lr"
        )
    return analysis.misses


def _before_and_after(state: State) -> list[list[Any]]:
    names = [name for name in state.before if name.endswith(("/accuracy", "/mean"))]
    return [[name.removesuffix("/accuracy"), state.before[name], state.best[name]] for name in names]
