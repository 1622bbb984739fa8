"""Store what users keep, as a release writes it, for test_stored.py to open with every later one.

Run it from that release's checkout, in that release's environment: python make.py <new folder>
"""

import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

WORK = Path("/tmp/isogloss-stored")  # the paths that runs record
RUN = ["data.path=data/parallel", "logger=csv", "batch_size=16", "trainer.max_steps=40", "trainer.precision=32"]
TAUGHT = ["student.name=student", "teacher.name=teacher/model", "optimizer.lr=3e-3", "optimizer.embedding_lr=0.1"]
BILSTM = ["experiment=artetxe2019-small", "bilstm.vocabulary=120", "bilstm.embedding=8", "bilstm.hidden=8"]
BILSTM += ["decoder.embedding=8", "decoder.hidden=8", "decoder.language_embedding=2"]
# SIGTERM arrives during step 12.
STOP = """
import signal
from isogloss.training.clock import Clock
advance = Clock.advance
def stop(clock, *arguments, **options):
    advance(clock, *arguments, **options)
    if clock.state.step == 12:
        signal.raise_signal(signal.SIGTERM)
Clock.advance = stop
"""


def command(name, *arguments, stop=False):
    code = f"{STOP * stop}\nfrom isogloss.cli.{name} import main\nmain()"
    assert subprocess.run([sys.executable, "-c", code, *arguments]).returncode == (128 + signal.SIGTERM) * stop


def main(out):
    tiny = runpy.run_path("tests/tiny.py")
    WORK.mkdir()
    os.chdir(WORK)
    os.environ |= {"ISOGLOSS_DATA": str(WORK / "data"), "ISOGLOSS_CACHE": str(WORK / "cache")}
    tiny["write_data"](WORK / "data")
    tiny["build_model"](WORK / "teacher", width=16, seed=1)
    tiny["build_transformer"](WORK / "student", width=16, seed=2)
    for name, recipe in (("transformer", TAUGHT), ("bilstm", BILSTM)):
        command("train", *RUN, *recipe, f"out={name}")
        command("train", *RUN, *recipe, f"out={name}-unfinished", stop=True)
        for side in ("eng", "swh"):
            text = f"text=data/tatoeba/tatoeba.swh-eng.{side}"
            command("embed", f"ckpt={name}", text, f"out={name}.{side}.npy", "precision=float32")
    sides = "source=data/tatoeba/tatoeba.swh-eng.swh", "target=data/tatoeba/tatoeba.swh-eng.eng"
    command("mine", "ckpt=transformer", *sides, "out=mined.tsv", "threshold=null", "precision=float32")
    command("evaluate", "ckpt=transformer", "benchmarks=[tatoeba]", "out=results", "precision=float32")
    shutil.copytree(WORK, out, ignore=shutil.ignore_patterns("cache", "plain", ".lock", "*.lock", "*.html"))
    shutil.copytree(WORK / "cache/pairs", out / "pairs", ignore=shutil.ignore_patterns(".*", "*.lock"))
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
