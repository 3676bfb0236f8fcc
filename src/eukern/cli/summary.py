"""What `fit` and `evaluate` say about the data and the scores. Each is printed from its JSON."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eukern.cli.metrics import TITLES
from eukern.cli.terminal import counted, print_line, print_table
from eukern.cli.training import Dataset
from eukern.cli.validation import Validation

_MOST_ROWS = 10
_MOST_NAMES = 8


def describe_data(data: Dataset) -> dict[str, Any]:
    classes = None
    if data.task == "classification":
        classes = dict(
            zip(*(a.tolist() for a in np.unique(data.y, return_counts=True)), strict=True)
        )
    skipped = [
        {
            "line": data.lines[at],
            "id": data.ids[at] if "--id" in data.named else None,
            "reason": data.problems[at],
        }
        for at in np.flatnonzero(~data.usable)
    ]
    return {
        "data": data.label,
        "target": data.named["--target"],
        "task": data.task,
        "classes": classes,
        "rows": len(data.y),
        "skipped": skipped,
        "column_types": dict(zip(data.table.names or (), data.kinds, strict=True)),
        "roles": {
            flag.lstrip("-"): name for flag, name in data.named.items() if flag != "--target"
        },
        "unused_columns": data.unused,
    }


def print_data(data: Dataset, described: Mapping[str, Any]) -> None:
    skipped = described["skipped"]
    print_line(f"Data: {data.label}, {counted(described['rows'], 'usable row')}")
    print_line(f"Task: {data.task} of {described['target']} ({data.task_reason})")
    if described["classes"]:
        print_line(f"Classes: {listed([f'{c} ({n:,})' for c, n in described['classes'].items()])}")
    by_kind = defaultdict(list)
    for name, kind in described["column_types"].items():
        by_kind[kind].append(name)
    rows = [(kind, listed(names)) for kind, names in by_kind.items()]
    rows += [(f"({role})", name) for role, name in described["roles"].items()]
    print_line("Columns:")
    print_table([*rows, ("(not used)", listed(data.unused))] if data.unused else rows)
    if skipped:
        print_line(f"Left out: {counted(len(skipped), 'row')}")
        print_table([(_place(data, row), row["reason"]) for row in skipped[:_MOST_ROWS]])
    if rest := skipped[_MOST_ROWS:]:
        reason, count = Counter(row["reason"] for row in rest).most_common(1)[0]
        print_line(f"  and {len(rest):,} more, which --json lists. In {count:,} of them: {reason}")


def _place(data: Dataset, row: Mapping[str, Any]) -> str:
    return f"{data.unit} {row['line']}" + (f" ({row['id'][:30]})" if row["id"] else "")


def listed(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMES + 2:
        return ", ".join(names)
    return f"{', '.join(names[: _MOST_NAMES - 2])}, ... {names[-1]} ({len(names):,} in all)"


def describe_scores(validation: Validation) -> dict[str, Any]:
    folds = zip(validation.folds.folds, validation.parts, strict=True)
    return {
        "method": validation.folds.method,
        "folds": [
            {"fold": fold.name, "rows": len(fold.test), **validation.scores(part)}
            for fold, part in folds
        ],
        "pooled": {"rows": len(validation.pooled.rows), **validation.scores(validation.pooled)},
        "baseline": {"name": validation.baseline_name, **validation.baseline_scores()},
    }


def _rounded(scores: Mapping[str, float], key: str) -> float:
    """Scores in the target's units keep their significant digits, and the rest three decimals."""
    return scores[key] if key in ("rmse", "mae") else round(scores[key], 3) + 0.0


def print_scores(described: Mapping[str, Any], *, each_fold: bool) -> None:
    pooled, baseline = described["pooled"], described["baseline"]
    keys = [key for key in TITLES if key in pooled]
    several = each_fold and len(described["folds"]) > 1
    named = [(f"fold {fold['fold']}", fold) for fold in described["folds"] if several]
    named += [("pooled" if several else "eukern", pooled), (baseline["name"], pooled | baseline)]
    print_line(f"Held-out scores, from {described['method']}:")
    header = ("", "rows", *(TITLES[key] for key in keys))
    print_table(
        [
            header,
            *((name, row["rows"], *(_rounded(row, key) for key in keys)) for name, row in named),
        ]
    )
