"""Where benchmarks' files come from: a folder on this machine, or the Hugging Face Hub."""

import json
from pathlib import Path
from typing import Any

from isogloss.corpora.text import read_lines
from isogloss.encoders.locate import hub_file
from isogloss.errors import UnreachableError, UserError, first_line
from isogloss.evaluation.benchmark import Unavailable
from isogloss.files import data_dir
from isogloss.hub import hub_transfer


def local_files(name: str, folder: Path | None) -> tuple[Path, list[Path]]:
    """`folder`, or else the one called `name` in ISOGLOSS_DATA, and the files in it at any depth."""
    if folder is None:
        root = data_dir()
        if root is None or not (root / name).is_dir():
            raise Unavailable(f"there is no data for {name}; give {name}.path= a folder, or set ISOGLOSS_DATA")
        folder = root / name
    if not folder.is_dir():
        raise Unavailable(f"{name}.path={folder} is not a folder; give the folder that holds the files")
    return folder, sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def aligned(paths: tuple[Path, Path], source: list[str], target: list[str]) -> tuple[list[str], list[str]]:
    """The lines of two line-aligned files, without the pairs that have a blank side."""
    source, target = ([line.strip() for line in lines] for lines in (source, target))
    for lines in (source, target):
        while lines and not lines[-1]:
            lines.pop()
    if len(source) != len(target) or not source:
        raise UserError(f"{paths[0]} has {len(source)} lines and {paths[1]} has {len(target)}; restore the two files")
    kept = [row for row in range(len(source)) if source[row] and target[row]]
    return [source[row] for row in kept], [target[row] for row in kept]


def hub_rows(dataset: str, subset: str) -> list[dict[str, Any]]:
    """The rows of one subset of an MTEB data set, which keeps them in test/<subset>.jsonl.gz. Fetched once."""
    try:
        with hub_transfer(f"{dataset} ({subset})", fix="check your connection, or set ISOGLOSS_DATA to a local copy"):
            path = hub_file(dataset, f"test/{subset}.jsonl.gz", kind="dataset")
    except UnreachableError as error:
        raise Unavailable(str(error)) from error
    try:
        return [json.loads(line) for line in read_lines(path) if line]
    except json.JSONDecodeError as error:
        raise UserError(f"{path} is damaged ({first_line(error)}); delete it to download it again") from error
