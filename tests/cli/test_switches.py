import importlib
from importlib.resources import files

import pytest
import yaml

from tests import runs

pytest.importorskip("hydra")

COMMANDS = ("train", "evaluate", "embed", "mine", "filter", "export")
DEFAULTS = {name: yaml.safe_load((files("isogloss") / f"conf/{name}.yaml").read_text()) for name in COMMANDS}
SWITCHES = [(name, key) for name in COMMANDS for key, value in DEFAULTS[name].items() if isinstance(value, bool)]


@pytest.mark.parametrize(("name", "key"), SWITCHES)
def test_no_is_never_taken_for_true(run_command, tmp_path, monkeypatch, name, key):
    monkeypatch.chdir(tmp_path)
    required = [f"{other}=nowhere" for other, value in DEFAULTS[name].items() if value == "???"]
    result = run_command(importlib.import_module(f"isogloss.cli.{name}").main, *required, f"{key}=no")
    runs.assert_refused(result, f"{key}=no is not valid; it must be true or false")
