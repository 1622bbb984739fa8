"""isogloss-evaluate: score a model on benchmarks and on the user's own pairs."""

from typing import Any

from isogloss.cli.runner import job_folder, overridden_keys, run

USAGE = """\
Score a model, print a table and write results.json and report.html.

  isogloss-evaluate ckpt=runs/first benchmarks=[tatoeba,sts17] languages=[kat,swh] out=report/

  ckpt=          a run folder, .ckpt file, sentence-transformers folder or Hub id; [a,b] compares several
  benchmarks=    any of tatoeba, flores, sts17, bucc, un (default: tatoeba or flores, and sts17)
  languages=     those to test, or all (default: those the model was trained on); for flores, any two
  flores.path=   a copy of FLORES-200 or FLORES+; flores.split= is devtest or dev
  pairs=         also score your own test pairs; columns= and encoding= if they need them
  teacher.name=  also search this model's vectors of the pivot (default: a student's own teacher)
  out=           their folder (default: reports/<time>); overwrite=true replaces them

Also bucc.path=, bucc.threshold=, un.path=, device=, precision=, prompt=. See docs/evaluation.md.
"""
_PATHS = ("ckpt", "pairs", "out", "teacher.name", "flores.path", "bucc.path", "un.path")


def main() -> None:
    run("evaluate", command, usage=USAGE, text_keys=(*_PATHS, "prompt", "teacher.prompt"))


def command(config: dict[str, Any]) -> None:
    from isogloss.cli.console import say
    from isogloss.pipelines.evaluate import EvaluateSettings, evaluate

    result = evaluate(EvaluateSettings.from_config(config | {"out": job_folder(config["out"])}, overridden_keys()))
    for model in result.models:
        for text in [model.model, *model.tables] if len(result.models) > 1 else model.tables:
            say(f"\n{text}")
    say(f"\nWrote {result.results} and {result.report}")
