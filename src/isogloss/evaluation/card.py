"""A model card: where a model came from, and how it scored."""

from collections.abc import Sequence
from pathlib import Path

import yaml

from isogloss.corpora.languages import base_language, language_name
from isogloss.encoders.provenance import Provenance

_USAGE = """\
```python
from sentence_transformers import SentenceTransformer

vectors = SentenceTransformer("path/to/this/folder"{options}).encode(["A sentence."])
```"""


def code(name: object) -> str:
    """A name as Markdown shows it verbatim.

    >>> code("a `b`\\n<c>")
    "`a 'b' <c>`"
    """
    return "`" + " ".join(str(name).replace("`", "'").splitlines()) + "`"


def write_card(
    folder: Path, provenance: Provenance | None, *, about: str, scores: Sequence[Sequence[str | float]]
) -> None:
    """`scores` is a header, then rows of a name and numbers. The provenance's local paths are left out."""
    header: dict[str, str | list[str]] = {
        "library_name": "sentence-transformers",
        "pipeline_tag": "sentence-similarity",
    }
    header["tags"] = ["isogloss"]
    title, origin, licences = "# A sentence encoder", "", ""
    if provenance:
        languages = [provenance.pivot, *provenance.languages]
        header["language"] = list(dict.fromkeys(map(base_language, languages)))
        *most, last = map(language_name, languages)
        title += f" for {', '.join(most)} and {last}" if most else f" for {last}"
        origin, licences = _origin(provenance.without_paths()), _licences(provenance)
    usage = _USAGE.format(options=", trust_remote_code=True" * any(folder.glob("*.py")))
    parts = [f"---\n{yaml.safe_dump(header)}---", title, origin, usage, about, _scores(scores), licences]
    (folder / "README.md").write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")


def _origin(provenance: Provenance) -> str:
    student, data = code(provenance.student), code(provenance.data)
    if not provenance.teachers:
        return f"isogloss trained {student} by translating. Data: {data}."
    teachers = " joined to ".join(map(code, provenance.teachers))
    return (
        f"isogloss taught {student} to give a sentence and its translation the vector that {teachers} gives the "
        f"{language_name(provenance.pivot)}. Data: {data}."
    )


def _scores(scores: Sequence[Sequence[str | float]]) -> str:
    columns, *rows = scores
    lines = ["Translation retrieval, as the mean accuracy of both directions:", ""]
    lines += [f"| {' | '.join(map(str, columns))} |", "|---|" + "--:|" * (len(columns) - 1)]
    lines += [f"| {name} | {' | '.join(f'{value:.2f}' for value in values)} |" for name, *values in rows]
    return "\n".join(lines) if rows else ""


def _licences(provenance: Provenance) -> str:
    lines = [f"- {code(corpus)}: {code(licence)}" for corpus, licence in provenance.licences.items()]
    return "\n".join(["The licences of the training data, as their sources state them:", "", *lines]) if lines else ""
