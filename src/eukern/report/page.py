"""The report: one HTML page with no scripts, that loads nothing from anywhere."""

import base64
import html
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from importlib import resources
from typing import Any

from eukern import __version__
from eukern.report import classification, learned, regression, shape, summary
from eukern.report.chart import Chart, NothingToPlot, counted, matplotlib, printable
from eukern.report.outcomes import Outcomes, outcomes_of
from eukern.storage.atomic import replacing

_MOST_TARGETS = 6
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_HELD_OUT = '<span class="badge good">Held-out data</span>'
_PARTLY = '<span class="badge warn">Partly training data</span>'
_FLATTERED = '<span class="badge warn">Training data</span>'
_FROM_THE_FIT = '<span class="badge">Training data</span>'
_NO_SCORES = (
    '<p class="note">This model carries no held-out predictions, so its accuracy is not shown. '
    "To add it, give rows that the model was not trained on: "
    "<code>eukern report MODEL --data TEST_FILE -o report.html</code>, or in Python "
    "<code>write_report(model, path, X_test, y_test)</code>.</p>"
)


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    title: str | None = None,
) -> None:
    """Write one self-contained HTML page on what a model learned and how well it predicts.

    Parameters
    ----------
    model
        A fitted `KernelRegressor` or `KernelClassifier`.
    path
        The file to write. If writing fails, a file that was there stays as it was.
    X, y
        Rows to score and their true targets. The page says whether the model was trained on
        them. Without them it shows the held-out predictions that ``eukern fit`` leaves in a
        model, if there are any.
    title
        The page's heading. By default it names the target.
    """
    summary.fitted(model)
    matplotlib("figure")
    with replacing(path) as file:
        try:
            outcomes = outcomes_of(model, X, y)
        except NothingToPlot:
            outcomes = None
        file.write(_page(model, outcomes, title or summary.title(model, y)).encode())


def _text(value: object) -> str:
    return html.escape(printable(value))


def _page(model: Any, outcomes: Outcomes | None, title: str) -> str:
    style = resources.files("eukern.report").joinpath("page.css").read_text(encoding="utf-8")
    scores = _NO_SCORES if outcomes is None else _performance(outcomes)
    charts = (
        learned.order_weights,
        learned.importances,
        shape.kernel_shape,
        learned.kernel_weights,
        learned.convergence,
    )
    figures = _grid(_figures([partial(chart, model) for chart in charts], _FROM_THE_FIT))
    facts = "".join(
        f"<div><dt>{_text(name)}</dt><dd>{_text(value)}</dd></div>\n"
        for name, value in summary.facts(model)
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{_text(title)}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{_text(title)}</h1><p>{_text(summary.sentence(model))}</p></header>
<main>
{_section("How well it predicts", scores)}
{_section("What it learned", figures)}
{_section("The model", f'<dl class="facts">{facts}</dl>')}
</main>
<footer>Written by eukern {__version__}</footer>
</body>
</html>
"""


def _section(heading: str, body: str) -> str:
    return f"<section><h2>{heading}</h2>\n{body}</section>" if body else ""


def _performance(outcomes: Outcomes) -> str:
    seen = outcomes.seen
    badge = _FLATTERED if seen.all() else _PARTLY if seen.any() else _HELD_OUT
    parts = [f'<p class="origin">{badge} {_text(outcomes.origin)}</p>', _scores(outcomes)]
    if badge == _PARTLY:
        rest = counted(len(outcomes) - seen.sum(), "row")
        parts.append(f'<p class="origin">{_HELD_OUT} The other {rest} alone:</p>')
        parts.append(_scores(outcomes.unseen()))
    if outcomes.has_classes:
        kinds = classification.roc, classification.calibration, classification.confusion
        figures = _figures([partial(chart, outcomes) for chart in kinds], badge)
        rows, caption = classification.by_class(outcomes)
        figures.append(_figure("By class", badge, _table(rows), caption))
    else:
        charts = [
            partial(chart, outcomes, target)
            for target in range(min(len(outcomes.names), _MOST_TARGETS))
            for chart in (regression.predictions, regression.calibration)
        ]
        figures = _figures(charts, badge)
        if len(outcomes.names) > _MOST_TARGETS:
            parts.append(f'<p class="origin">The first {_MOST_TARGETS} targets are plotted.</p>')
    return "\n".join([*parts, _grid(figures)])


def _scores(outcomes: Outcomes) -> str:
    if not outcomes.has_classes and len(outcomes.names) > 1:
        return _score_table(outcomes)
    found = (
        classification.scores(outcomes) if outcomes.has_classes else regression.scores(outcomes, 0)
    )
    tiles = "".join(
        f"<div><dt>{_text(name)}</dt><dd><b>{_text(value)}</b>{_text(beside)}</dd></div>\n"
        for name, value, beside in found
    )
    return f'<dl class="scores">{tiles}</dl>'


def _score_table(outcomes: Outcomes) -> str:
    rows = [
        {name: value for name, value, _ in regression.scores(outcomes, target)}
        for target in range(len(outcomes.names))
    ]
    columns = max(([*row] for row in rows), key=len)
    body = [
        [target, *(row.get(name, "–") for name in columns)]
        for target, row in zip(outcomes.names, rows, strict=True)
    ]
    return f'<div class="table">{_table([["Target", *columns], *body])}</div>'


def _table(rows: list[list[str]]) -> str:
    """The first row and the first column are headings."""
    head = "".join(f"<th>{_text(cell)}</th>" for cell in rows[0])
    body = "".join(
        f"<tr><th>{_text(name)}</th>{''.join(f'<td>{_text(cell)}</td>' for cell in cells)}</tr>\n"
        for name, *cells in rows[1:]
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _figures(charts: Iterable[Callable[[], Chart]], badge: str) -> list[str]:
    """Those of the charts that apply."""
    figures = []
    for make in charts:
        with suppress(NothingToPlot):
            chart = make()
            source = f"data:image/svg+xml;base64,{base64.b64encode(chart.svg()).decode()}"
            image = f'<img alt="{_text(chart.title)}" src="{source}">'
            figures.append(_figure(chart.title, badge, image, chart.caption))
    return figures


def _figure(title: str, badge: str, content: str, caption: str) -> str:
    return (
        f"<figure><div><h3>{_text(title)}</h3>{badge}</div>\n{content}\n"
        f"<figcaption>{_text(caption)}</figcaption></figure>\n"
    )


def _grid(figures: list[str]) -> str:
    return f'<div class="figures">{"".join(figures)}</div>' if figures else ""
