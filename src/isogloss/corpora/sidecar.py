"""The small JSON file beside an output, which says how it was made and what a TSV file's columns are."""

from dataclasses import dataclass
from pathlib import Path

from isogloss.corpora.languages import code_of_tag
from isogloss.errors import UserError
from isogloss.files import read_json

FORMAT = 1


@dataclass(frozen=True)
class Sidecar:
    columns: tuple[str | None, ...]
    languages: tuple[str | None, str | None]
    header: bool


def sidecar_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def with_sidecars(path: Path) -> list[Path]:
    """A file, then its sidecar. A link can be opened by either of two names, so it has one beside each."""
    names = [path, path.resolve()] if path.is_symlink() else [path]
    return [path, *{sidecar_path(name).resolve(): sidecar_path(name) for name in names}.values()]


def read_sidecar(path: Path) -> Sidecar | None:
    """What the sidecar of `path` says. A JSON file of that name that some other program wrote is passed over."""
    file = sidecar_path(path)
    content = read_json(file) if file.is_file() else None
    if not (isinstance(content, dict) and {"format", "columns", "languages"} <= content.keys()):
        return None
    if content["format"] != FORMAT:
        raise UserError(f"{file} has format {content['format']}, not {FORMAT}; upgrade isogloss, or delete that file")
    match content:
        case {"columns": [*columns], "languages": [str() | None as source, str() | None as target]} if (
            "source" in columns and "target" in columns
        ):
            languages = code_of_tag(source or ""), code_of_tag(target or "")
            return Sidecar(tuple(columns), languages, bool(content.get("header")))
    raise UserError(f"{file} does not name a source column, a target column and two languages; correct or delete it")
