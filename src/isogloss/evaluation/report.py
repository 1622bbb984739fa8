"""report.html: one page with no script and nothing to fetch."""

import csv
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from isogloss.evaluation.findings import MISS_COLUMNS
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
_TITLES = {"tatoeba": "Tatoeba", "pairs": "Your pairs", "held_out": "Held-out training pairs"}
_HEADLINE = re.compile(r"sts17/([^/]+/spearman|cross_lingual_mean|language_bias)|bucc/[^/]+/f1|un/[^/]+/precision")
_WAYS = ("en_to_xx", "xx_to_en")

type Metrics = Mapping[str, float]  # named as in metrics.csv, such as tatoeba/kat/en_to_xx


@dataclass(frozen=True)
class Entry:
    """One model, or one moment of a run."""

    label: str
    metrics: Metrics
    findings: Mapping[str, list[list[Any]]] = field(default_factory=dict)
    history: Sequence[Metrics] = ()


def read_history(path: Path) -> list[Metrics]:
    """The evaluations in a run's metrics.csv, if there is one."""
    if not path.is_file():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if not row.get("loss") and None not in row.values()]
    return [{name: float(value) for name, value in row.items() if value} for row in rows]


def render(template: str, **values: Any) -> str:
    pages = Environment(loader=PackageLoader("isogloss.evaluation"), autoescape=True, undefined=StrictUndefined)
    return pages.get_template(template).render(**values)


def write_report(path: Path, title: str, entries: Sequence[Entry], *, note: str = "") -> None:
    tables = [table for benchmark in _TITLES if (table := _retrieval_table(benchmark, entries))]
    tables += [table] if (table := _other_table(entries)) else []
    charts = {entry.label: curves(entry.history) for entry in entries if entry.history}
    found = [entry for entry in entries if entry.findings.get("map")]
    page = render("report.html", title=title, note=note, tables=tables, charts=charts, found=found, misses=MISS_COLUMNS)
    write_text(path, page)


def _set_names(benchmark: str, metrics: Metrics) -> list[str]:
    return [name.split("/")[1] for name in metrics if name.startswith(f"{benchmark}/") and name.endswith("/en_to_xx")]


def _retrieval_table(benchmark: str, entries: Sequence[Entry]) -> dict[str, Any] | None:
    names = _set_names(benchmark, entries[0].metrics)
    columns = [
        (entry.label, {name: tuple(entry.metrics[f"{benchmark}/{name}/{way}"] for way in _WAYS) for name in names})
        for entry in entries
    ]
    if benchmark == "tatoeba":
        columns += [(label, dict(scores)) for label, scores in PUBLISHED.items() if scores.keys() & set(names)]
    rows = [[name, *("{:.1f} / {:.1f}".format(*s[name]) if name in s else "" for _, s in columns)] for name in names]
    if not rows:
        return None
    means = [sum(sum(s[n]) for n in names) / (2 * len(names)) if s.keys() >= set(names) else None for _, s in columns]
    rows.append(["mean", *("" if mean is None else f"{mean:.1f}" for mean in means)])
    title = f"{_TITLES[benchmark]}: English to xx / xx to English"
    return {"title": title, "headers": ["", *(label for label, _ in columns)], "rows": rows}


def _other_table(entries: Sequence[Entry]) -> dict[str, Any] | None:
    """The headline figure of each other benchmark's sets."""
    names = filter(_HEADLINE.fullmatch, entries[0].metrics)
    rows = [
        [
            name + " (threshold tuned on gold)" * _is_tuned(name, entries[0]),
            *(f"{entry.metrics[name]:.2f}" for entry in entries),
        ]
        for name in names
    ]
    return {"title": "Other benchmarks", "headers": ["", *(e.label for e in entries)], "rows": rows} if rows else None


def _is_tuned(name: str, entry: Entry) -> bool:
    return str(entry.metrics.get(name.removesuffix("f1") + "threshold_from")).startswith("tuned")


def curves(history: Sequence[Metrics]) -> dict[str, Any]:
    """For the first benchmark that `history` has, each language's (epoch, accuracy) in each direction."""
    benchmark = next((name for name in _TITLES if _set_names(name, history[0])), "tatoeba")
    lines: defaultdict[str, list[list[tuple[float, float]]]] = defaultdict(list)
    for name in _set_names(benchmark, history[0]):
        lines[name] += [[(row["epoch"], row[f"{benchmark}/{name}/{way}"]) for row in history] for way in _WAYS]
    return {"title": _TITLES[benchmark], "lines": dict(lines), "end": history[-1]["epoch"] or 1}
