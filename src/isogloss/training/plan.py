"""Everything about a run that can be settled before torch is imported."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isogloss.corpora.pairs import PairSet
from isogloss.corpora.sources import TrainingData, training_data
from isogloss.encoders.locate import check_model, locate
from isogloss.evaluation.suite import find_test_sets, log_not_run
from isogloss.training.settings import Settings, read_settings
from isogloss.training.store import PairStore, open_store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    config: dict[str, Any]
    settings: Settings
    data: TrainingData
    store: PairStore
    test_sets: dict[str, dict[str, PairSet]]

    def data_line(self, verb: str) -> str:
        return f"{verb} on {self.data.description}: {self.store.size:,} pairs in {', '.join(self.store.languages)}."


def with_absolute_paths(config: dict[str, Any]) -> dict[str, Any]:
    """So that the run resumes from any folder."""

    def absolute(name: Any) -> Any:
        if isinstance(name, list):
            return [absolute(each) for each in name]
        return str(Path(name).expanduser().absolute()) if name and Path(name).expanduser().exists() else name

    groups = {"data": "path", "student": "name", "teacher": "name"}
    changed = {group: config[group] | {key: absolute(config[group][key])} for group, key in groups.items()}
    return config | changed | {"pairs": absolute(config["pairs"])}


def make_plan(config: dict[str, Any]) -> Plan:
    """Check the settings and the models' names, find the data and the test sets, and clean the pairs."""
    settings = read_settings(config)
    models = [("student.name", settings.student)] if settings.student else []
    models += [("teacher.name", name) for name in settings.teachers]
    for key, name in models:
        locate(name, key=key)
    data = training_data(**config["data"], **{key: config[key] for key in ("languages", "columns", "encoding")})
    for key, name in models:
        check_model(name, key=key)

    languages = [*data.languages, *(config["test_languages"] or ())]
    suite = find_test_sets(languages, pairs=config["pairs"], encoding=config["encoding"])
    test_sets, not_run = dict(suite.sets), dict(suite.not_run)
    store = open_store(data.corpora, test_sentences=suite.sentences(), held_out=settings.held_out)
    plan = Plan(config, settings, data, store, test_sets)
    logger.info(plan.data_line("Training"))
    log_not_run(not_run)
    return plan
