"""isogloss-export: a small copy of a model."""

from typing import Any

from isogloss.cli.runner import job_folder, overridden_keys, run

USAGE = """\
Write a model as a small sentence-transformers folder, with a card that gives its measured scores.

  isogloss-export ckpt=runs/first out=small/ vocabulary=corpora/

  ckpt=        a run folder, .ckpt file, sentence-transformers folder or Hub id
  out=         a new or empty folder
  vocabulary=  parallel or monolingual text, or [a,b]; only its tokens and single characters are kept
  languages=   those of vocabulary= to take, and to score on Tatoeba (default: all that are there)
  pairs=       also score your own test pairs
  dtype=       float16 or float32, as the weights are stored
  onnx=        true adds model.int8.onnx, which ckpt= also takes

Also columns=, encoding=, device=, precision=, prompt=. See docs/export.md.
"""


def main() -> None:
    run("export", command, usage=USAGE, text_keys=("ckpt", "out", "vocabulary", "pairs", "prompt"))


def command(config: dict[str, Any]) -> None:
    from isogloss.cli.console import say
    from isogloss.pipelines.export import ExportSettings, accuracy_rows, export
    from isogloss.tables import table

    result = export(ExportSettings.from_config(config | {"out": job_folder(config["out"])}, overridden_keys()))
    headers, *rows = accuracy_rows(result.accuracies)
    if rows:
        say(table(list(map(str, headers)), rows))
    say(f"Wrote {result.path}: {result.size / 1e6:,.0f} MB, from weights of {result.original_size / 1e6:,.0f} MB.")
