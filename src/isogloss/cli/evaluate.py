"""isogloss-evaluate: score a model on benchmarks and on the user's own pairs."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isogloss.cli.runner import job_folder, run
from isogloss.errors import UserError, check_number

logger = logging.getLogger(__name__)

if TYPE_CHECKING:
    from isogloss.encoders.encoder import Encoder
    from isogloss.evaluation.report import Entry
    from isogloss.evaluation.suite import Suite

USAGE = """\
Score a model, print a table and write results.json and report.html.

  isogloss-evaluate ckpt=runs/first benchmarks=[tatoeba,sts17] languages=[kat,swh] out=report/

  ckpt=          a run folder, .ckpt file, sentence-transformers folder or Hub id; [a,b] compares several
  benchmarks=    any of tatoeba, sts17, bucc, un (default: tatoeba and sts17)
  languages=     Tatoeba's languages, or all (default: those the model was trained on)
  pairs=         also score your own test pairs; columns= and encoding= if they need them
  teacher.name=  also search this model's English vectors (default: a student's own teacher)
  out=           their folder (default: reports/<time>); overwrite=true replaces them

Also bucc.path=, bucc.threshold=, un.path=, device=, precision=. See docs/evaluation.md.
"""


def main() -> None:
    run("evaluate", evaluate, usage=USAGE, text_keys=("ckpt", "pairs", "out", "teacher.name", "bucc.path", "un.path"))


def evaluate(config: dict[str, Any]) -> None:
    from isogloss.corpora.options import as_list
    from isogloss.encoders.locate import check_model
    from isogloss.encoders.provenance import provenance
    from isogloss.evaluation.report import write_report
    from isogloss.files import check_output, write_json

    out = job_folder(config["out"])
    for name in ("results.json", "report.html"):
        check_output(out / name, overwrite=config["overwrite"])
    if config["bucc"]["threshold"] is not None:
        check_number("bucc.threshold", config["bucc"]["threshold"], low=-2)
    origins = {ckpt: provenance(ckpt) for ckpt in as_list(config["ckpt"])}
    if not origins:
        raise UserError("ckpt=[] names no model; give one or several")
    suite = _find(config, [code for origin in origins.values() for code in origin.get("languages", ())])
    for ckpt in origins:
        check_model(ckpt)
    if config["teacher"]["name"]:
        check_model(config["teacher"]["name"], key="teacher.name")

    results, entries = zip(*(_score(ckpt, origin, suite, config) for ckpt, origin in origins.items()), strict=True)
    write_json(out / "results.json", {"format": 1, **(results[0] if len(results) == 1 else {"models": results})})
    write_report(out / "report.html", "Evaluation", entries)
    logger.info(f"\nWrote {out / 'results.json'} and {out / 'report.html'}")


def _find(config: dict[str, Any], trained: list[str]) -> "Suite":
    from isogloss.corpora.languages import DEFAULT_LANGUAGES, ENGLISH
    from isogloss.corpora.options import ReadOptions
    from isogloss.evaluation import own_pairs
    from isogloss.evaluation.suite import find_suite

    every = [name.lower() for name in config["languages"] or ()] == ["all"]
    options = ReadOptions(None if every else config["languages"], config["columns"], config["encoding"])
    own = own_pairs.find(config["pairs"], options) if config["pairs"] else None
    named = [code for code in options.languages or () if code != ENGLISH]
    suite = find_suite(
        config["benchmarks"],
        ["all"] if every else named or trained or DEFAULT_LANGUAGES,
        each_language=bool(named) and not own,
        folders={name: config[name]["path"] and Path(config[name]["path"]).expanduser() for name in ("bucc", "un")},
    )
    suite.sets |= {"pairs": own} if own else {}
    return suite


def _score(ckpt: str, origin: dict[str, Any], suite: "Suite", config: dict[str, Any]) -> tuple[dict[str, Any], "Entry"]:
    from isogloss.encoders.loading import load
    from isogloss.evaluation.findings import Findings
    from isogloss.evaluation.report import Entry, read_history
    from isogloss.evaluation.suite import run_suite, say_not_run
    from isogloss.nested import flatten

    logger.info(ckpt)
    how = {key: config[key] for key in ("device", "precision", "trust_remote_code")}
    if exact := how["precision"] in ("auto", "float"):
        how["precision"] = "float"  # in int8 so many calls are close that settling them takes longer than it saves
    encoder, teacher, not_run, findings = load(ckpt, **how), None, dict(suite.not_run), Findings()
    name = config["teacher"]["name"] or origin.get("teacher")  # a student of several has no one teacher's space
    if isinstance(name, str) and suite.sets.keys() & {"tatoeba", "pairs"}:
        try:
            teacher = _same_width(load(name, **how), encoder)
        except UserError:
            if config["teacher"]["name"]:
                raise
            not_run["xx_to_teacher"] = f"the teacher {name} is not to be had; give teacher.name="
    threshold = config["bucc"]["threshold"]
    scores = run_suite(suite, encoder, exact=exact, teacher=teacher, bucc_threshold=threshold, findings=findings)
    say_not_run(not_run)
    notes = {"model": ckpt, "teacher": teacher and teacher.name, "not_run": not_run}
    entry = Entry(ckpt, flatten(scores, "/"), findings.plain(), read_history(Path(ckpt).expanduser() / "metrics.csv"))
    return {key: value for key, value in notes.items() if value} | scores, entry


def _same_width(teacher: "Encoder", student: "Encoder") -> "Encoder":
    if teacher.width != student.width:
        raise UserError(
            f"teacher.name={teacher.name} gives {teacher.width} numbers and ckpt={student.name} gives "
            f"{student.width}; name the teacher that this model learned from"
        )
    return teacher
