"""report.html: one page with no script and nothing to fetch."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from isogloss.corpora.languages import language_name
from isogloss.evaluation.analysis import MISS_COLUMNS, ErrorAnalysis
from isogloss.evaluation.retrieval import DIRECTIONS, PairSets, direction_names
from isogloss.files import write_text

# Tatoeba, English to xx and xx to English, from Table 4 of Reimers and Gurevych (2020).
PUBLISHED = {
    "LASER (published)": {"kat": (39.7, 32.2), "swh": (54.4, 60.8), "tgl": (52.6, 48.5), "tat": (28.0, 34.3)},
    "XLM-R student on 624k pairs (published)": {
        "kat": (73.1, 71.7),
        "swh": (85.4, 86.7),
        "tgl": (86.2, 84.0),
        "tat": (54.5, 52.3),
    },
}
# The chart is of the first of these that a run has.
_TITLES = {"tatoeba": "Tatoeba", "flores": "FLORES", "pairs": "Your pairs", "held_out": "Validation pairs"}
_TITLES["test"] = "Your test files"

type Metrics = Mapping[str, float]  # named as in metrics.csv, such as tatoeba/kat/en_to_xx


@dataclass(frozen=True)
class Entry:
    """One model, or one moment of a run."""

    label: str
    metrics: Metrics
    analysis: ErrorAnalysis | None = None
    history: Sequence[Metrics] = ()
    headline: Metrics = field(default_factory=dict)  # of benchmarks other than retrieval
    pivot: str | None = None  # of the sets in `history` that are not among the report's


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


class Chart(NamedTuple):
    """`lines` holds each set's (epoch, accuracy) in each direction."""

    title: str
    directions: tuple[str, str]
    lines: dict[str, list[list[tuple[float, float]]]]
    end: float


def read_history(path: Path) -> list[Metrics]:
    """The evaluations in a run's metrics.csv, if there is one."""
    if not path.is_file():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if None not in row and None not in row.values()]
    history = [{name: float(value) for name, value in row.items() if value} for row in rows]
    return [row for row in history if any(name.endswith(DIRECTIONS) for name in row)]


def render(template: str, **values: object) -> str:
    pages = Environment(loader=PackageLoader("isogloss.evaluation"), autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template).render(**values)


def write_report(
    path: Path, title: str, entries: Sequence[Entry], *, sets: Mapping[str, PairSets], note: str = ""
) -> None:
    """`sets` are the retrieval benchmarks that the entries were scored on. Give no local path in any text."""
    tables = [_retrieval_table(benchmark, its_sets, entries) for benchmark, its_sets in sets.items()]
    tables.append(_headline_table(entries))
    page = render(
        "report.html",
        title=title,
        note=note,
        tables=[table for table in tables if table.rows],
        charts={entry.label: curves(entry.history, sets, entry.pivot) for entry in entries if entry.history},
        analyses=[
            (e.label, points, e.analysis.misses) for e in entries if e.analysis and (points := e.analysis.projection())
        ],
        miss_columns=MISS_COLUMNS,
    )
    write_text(path, page)


def _set_names(benchmark: str, metrics: Metrics) -> list[str]:
    start, end = f"{benchmark}/", f"/{DIRECTIONS[0]}"
    return [name[len(start) : -len(end)] for name in metrics if name.startswith(start) and name.endswith(end)]


def _retrieval_table(benchmark: str, sets: PairSets, entries: Sequence[Entry]) -> Table:
    def scores(metrics: Metrics) -> dict[str, tuple[float, ...]]:
        return {
            n: tuple(metrics[f"{benchmark}/{n}/{way}"] for way in DIRECTIONS) for n in _set_names(benchmark, metrics)
        }

    columns = [(entry.label, scores(entry.metrics)) for entry in entries]
    names = [name for name in sets if any(name in column for _, column in columns)]
    if benchmark == "tatoeba":
        columns += [(label, dict(column)) for label, column in PUBLISHED.items() if column.keys() & set(names)]
    rows = [[name, *("{:.1f} / {:.1f}".format(*c[name]) if name in c else "" for _, c in columns)] for name in names]
    if len(names):
        means = [sum(sum(c[n]) for n in names) / (2 * len(names)) if c.keys() >= {*names} else None for _, c in columns]
        rows.append(["mean", *("" if mean is None else f"{mean:.1f}" for mean in means)])
    title = f"{_TITLES.get(benchmark, benchmark)}: {' / '.join(direction_names(sets.values(), language_name))}"
    return Table(title, ["", *(label for label, _ in columns)], rows)


def _headline_table(entries: Sequence[Entry]) -> Table:
    names = dict.fromkeys(name for entry in entries for name in entry.headline)
    rows = [[name, *(f"{e.headline[name]:.2f}" if name in e.headline else "" for e in entries)] for name in names]
    return Table("Other scores", ["", *(entry.label for entry in entries)], rows)


def curves(history: Sequence[Metrics], sets: Mapping[str, PairSets] | None = None, pivot: str | None = None) -> Chart:
    """Accuracy by epoch, on the first benchmark that `history` has."""
    logged = dict.fromkeys(name.partition("/")[0] for name in history[0])
    benchmark = next((name for name in [*_TITLES, *logged] if _set_names(name, history[0])), "tatoeba")
    lines = {
        name: [
            [(row["epoch"], row[key]) for row in history if (key := f"{benchmark}/{name}/{way}") in row]
            for way in DIRECTIONS
        ]
        for name in _set_names(benchmark, history[0])
    }
    if sets and benchmark in sets and sets[benchmark].keys() == lines.keys():
        directions = direction_names(sets[benchmark].values(), language_name)
    else:
        source = "English" if benchmark == "tatoeba" else language_name(pivot) if pivot else "source"
        directions = f"{source} to xx", f"xx to {source}"
    return Chart(_TITLES.get(benchmark, benchmark), directions, lines, history[-1]["epoch"] or 1)
