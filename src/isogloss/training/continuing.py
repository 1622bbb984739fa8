"""Training a run's model further: `student.name=runs/first` takes that run's teacher, pivot and recipe."""

from pathlib import Path
from typing import Any

import yaml

from isogloss import migration
from isogloss.config import CONF, compose
from isogloss.corpora.languages import ENGLISH
from isogloss.encoders.locate import locate
from isogloss.encoders.provenance import Provenance, read_provenance
from isogloss.nested import flatten
from isogloss.training.checkpoint import Checkpoint
from isogloss.training.run_folder import RunFolder
from isogloss.training.settings import TrainSettings

_RECIPE = (
    *("optimizer.", "decoder.", "batch_size", "like_lengths", "english_share", "max_length"),
    *("head_pairs", "lexicon", "new_tokens", "keep_known", "residual", "gradient_steps"),
)


def earlier_run(settings: TrainSettings) -> Provenance | None:
    """Of the student, if isogloss trained it."""
    name = settings.student.name
    return read_provenance(name) if name and name != "auto" and locate(name, key="student.name") else None


def continue_from_earlier_run(settings: TrainSettings) -> TrainSettings:
    """Whatever the user gave stands, and so does the recipe of a `student=` or `experiment=` that they chose."""
    if not (earlier := earlier_run(settings)):
        return settings
    values: dict[str, Any] = {} if earlier.pivot == ENGLISH else {"pivot": earlier.pivot}  # auto prefers English
    if earlier.teachers and settings.teacher.name == "auto":
        values["teacher.candidates"] = [earlier.teachers, *settings.teacher.candidates]
        values["teacher.prompt"] = earlier.teacher_prompt
    if not {"student", "experiment"} & settings.given:
        config = flatten(_config_of(Path(locate(settings.student.name or "")), earlier))
        values |= {key: value for key, value in config.items() if key.startswith(_RECIPE)}
        if config.get("residual"):
            values["head"] = config["head"]
        if config.get("loss._target_") == flatten(settings.stored()).get("loss._target_"):
            values |= {
                key: config[key] for key in flatten(compose("train")) if key.startswith("loss.") and key in config
            }
        if not earlier.teachers and not settings.teacher.names:
            values["objective"] = "translation"
    return settings.updated({key: value for key, value in values.items() if not settings.is_given(key)})


def _config_of(model: Path, earlier: Provenance) -> dict[str, Any]:
    """The run's settings. For a model that has left its run folder, those of the preset that it began as."""
    if model.is_file():
        return migration.config(Checkpoint.open(model).config, compose("train"))
    if (run := RunFolder(model.parent)).model == model and run.config.is_file():
        return migration.config(run.read_config(), compose("train"))
    if (model / "ngram_residual.json").exists():
        return compose("train", {"student": "auto"})
    for preset in sorted((CONF / "student").glob("*.yaml")):
        name = yaml.safe_load(preset.read_bytes())["student"].get("name")
        if earlier.student == (name or "a new BiLSTM"):
            return compose("train", {"student": preset.stem})
    return {}
