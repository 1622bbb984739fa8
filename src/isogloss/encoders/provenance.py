"""What a student was trained on, kept as a small file in its model folder and in its checkpoints."""

import os
from pathlib import Path, PureWindowsPath
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from isogloss.encoders.locate import is_onnx, locate
from isogloss.errors import UserError

FILE = "isogloss.json"
_INSIDE_A_RUN = ("model", "checkpoints")


class Provenance(BaseModel):
    """The contents of isogloss.json. Fields that this release does not know are kept."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    format: int = 1
    student: str
    teacher: str | list[str] | None = None
    teacher_prompt: str | None = None
    """One that the teacher was given in place of its own."""
    pivot: str = "eng"
    languages: list[str]
    """Those that it learned beside the pivot."""
    lexicon: list[str] | None = None
    """Those of them that it was given a lexicon for, if that was recorded."""
    data: str
    corpora: list[str] | None = None
    """Those that it and the runs before it were trained on, each as language/name."""
    licences: dict[str, str] = {}
    """By the name of each corpus that states one."""

    @property
    def teachers(self) -> list[str]:
        return [self.teacher] if isinstance(self.teacher, str) else self.teacher or []

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def without_paths(self) -> Self:
        """A copy that can be published."""
        teachers = [_model_name(name) for name in self.teachers]
        teacher = teachers[0] if isinstance(self.teacher, str) else teachers or None
        names = {"student": _model_name(self.student), "teacher": teacher, "data": public_name(self.data)}
        return self.model_copy(update=names)


def read_provenance(ckpt: str | os.PathLike[str]) -> Provenance | None:
    """None for a model that isogloss did not train."""
    found = locate(ckpt)
    if isinstance(found, str):
        return None
    if found.is_file() and not is_onnx(found):
        from isogloss.encoders.checkpoint import read_checkpoint

        stored = read_checkpoint(found)["files"].get(FILE)
        content = None if stored is None else stored.numpy().tobytes()
    else:
        found = (found.parent if is_onnx(found) else found) / FILE
        content = found.read_bytes() if found.is_file() else None
    try:
        return None if content is None else Provenance.model_validate_json(content)
    except ValidationError as error:
        raise UserError(f"{found} is damaged ({error.errors()[0]['msg']}); restore it or make it again") from error


def public_name(name: str | os.PathLike[str]) -> str:
    """A path without the folders that it lies in. A Hub id or a description stays as it is.

    >>> public_name("/home/ann/my pairs.tsv"), public_name("../runs/first"), public_name("intfloat/e5-base")
    ('my pairs.tsv', 'first', 'intfloat/e5-base')
    """
    text = os.fspath(name)
    if os.path.exists(path := os.path.expanduser(text)):  # noqa: PTH110, PTH111 (they never raise on a description)
        found = Path(os.path.abspath(path))  # noqa: PTH100 (resolving would follow links)
        runs = [each.parent for each in (found, found.parent) if each.name in _INSIDE_A_RUN]
        return next(
            ("/".join(found.parts[len(r.parts) - 1 :]) for r in runs if (r / "config.yaml").exists()), found.name
        )
    foreign = PureWindowsPath(text)  # which takes either separator
    is_path = foreign.anchor or text.startswith((".", "~")) or (len(foreign.parts) > 2 and " " not in text)
    return foreign.name if is_path else text


def _model_name(name: str) -> str:
    """Marked, so that nothing takes what is left of a path for a Hub id."""
    return name if (short := public_name(name)) == name else f"{short} (local)"
