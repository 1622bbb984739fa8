"""isogloss-export: a small copy of a model."""

from pathlib import Path
from typing import Any

from isogloss.cli.runner import job_folder, run
from isogloss.errors import UserError, check_choice

USAGE = """\
Write a model as a small sentence-transformers folder, with a card that gives its measured scores.

  isogloss-export ckpt=runs/first out=small/ vocabulary=corpora/

  ckpt=        a run folder, .ckpt file, sentence-transformers folder or Hub id
  out=         a new or empty folder
  vocabulary=  parallel text, as for data.path=; only its tokens and single characters are kept
  languages=   those of vocabulary= to take, and to score on Tatoeba (default: all that are there)
  pairs=       also score your own test pairs
  dtype=       float16 or float32, as the weights are stored
  onnx=        true adds model.int8.onnx, which ckpt= also takes

Also columns=, encoding=, device=. See docs/export.md.
"""


def main() -> None:
    run("export", export_model, usage=USAGE, text_keys=("ckpt", "out", "vocabulary", "pairs"))


def export_model(config: dict[str, Any]) -> None:
    from filelock import FileLock

    from isogloss.corpora.corpus import find_corpora
    from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH
    from isogloss.corpora.options import ReadOptions
    from isogloss.encoders.locate import check_model, is_onnx, need_onnx
    from isogloss.encoders.provenance import provenance
    from isogloss.evaluation.suite import retrieval_suite, say_not_run
    from isogloss.files import cache_dir, digest

    out = job_folder(config["out"]).resolve()
    _check_free(out)
    check_choice("dtype", config["dtype"], ("float16", "float32"))
    if with_onnx := config["onnx"]:
        need_onnx("onnx=true", "onnx", "onnxruntime", "onnxscript")
    options = ReadOptions(config["languages"], config["columns"], config["encoding"])
    corpora = find_corpora(config["vocabulary"], options).towards(ENGLISH) if config["vocabulary"] else []
    if is_onnx(check_model(config["ckpt"])):
        raise UserError(f"ckpt={config['ckpt']} can't be exported again; give the folder that it is in")
    languages = [corpus.language for corpus in corpora] or options.languages
    languages = languages or provenance(config["ckpt"]).get("languages", DEFAULT_LANGUAGES)
    suite = retrieval_suite(languages, pairs=config["pairs"], encoding=config["encoding"])
    say_not_run(suite.not_run)

    from isogloss.exporting.export import export

    sentences = (side for corpus in corpora for pair in corpus for side in pair) if corpora else None
    how: dict[str, Any] = {key: config[key] for key in ("device", "trust_remote_code")} | {"precision": "float"}
    with FileLock(cache_dir() / f"export-{digest(out)}.lock"):
        _check_free(out)
        forms = {"half": config["dtype"] == "float16", "with_onnx": with_onnx}
        export(config["ckpt"], out, sentences=sentences, benchmarks=suite.sets, **forms, **how)


def _check_free(out: Path) -> None:
    if out == Path.cwd() or (out.exists() and (out.is_file() or any(out.iterdir()))):
        raise UserError(f"{out} is in use; give out= a new folder")
