import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny

SCRIPT = """
import json, sys
sys.modules |= {"wandb": None}
from training import isogloss_rate
print(json.dumps(isogloss_rate(sys.argv[1], sys.argv[1], json.load(sys.stdin))))
"""


@pytest.mark.slow
def test_our_side_runs_without_wandb(tiny_model):
    pairs = [(text, tiny.translate(text, "swh")) for text in tiny.sentences(128)]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tiny_model],
        cwd=Path(__file__).parents[2] / "benchmarks",
        input=json.dumps(pairs),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["rate"] > 0 and found["speed"] > 0 and 0 <= found["waiting"] < 100
