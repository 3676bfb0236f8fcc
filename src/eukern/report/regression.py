"""Scores and charts of predicted numbers."""

import numpy as np
from scipy.special import ndtri

from eukern.report.chart import (
    BLUE,
    Axes,
    Chart,
    NothingToPlot,
    as_percentages,
    diagonal,
    legend,
    literal,
    number,
    percent,
    shortened,
)
from eukern.report.outcomes import Outcomes
from eukern.runtime.arrays import Array

_MOST_POINTS = 20_000


def scores(outcomes: Outcomes, target: int) -> list[tuple[str, str, str]]:
    """The name and the value of each score, and what to compare it with."""
    observed = outcomes.observed[:, target]
    errors = outcomes.predicted[:, target] - observed
    rmse, spread = np.sqrt(np.mean(errors**2)), observed.std()
    naive = np.abs(observed - np.median(observed)).mean()
    found = [
        ("RMSE", number(rmse), f"{number(spread)} by guessing the mean"),
        (
            "Mean absolute error",
            number(np.abs(errors).mean()),
            f"{number(naive)} by guessing the median",
        ),
    ]
    if np.ptp(observed) > 0:
        found.insert(0, ("R²", f"{1 - (rmse / spread) ** 2:.3f}", "1 is perfect; 0 is the mean"))
    if outcomes.spread is not None:
        covered = _coverage(errors, outcomes.spread[:, target], np.array([0.9]))[0]
        found.append(("Within the 90% interval", percent(covered), "90% is ideal"))
    return found


def predictions(outcomes: Outcomes, target: int) -> Chart:
    observed, predicted = outcomes.observed[:, target], outcomes.predicted[:, target]
    name = outcomes.names[target]
    shown = np.random.default_rng(0).permutation(len(observed))[:_MOST_POINTS]

    def draw(ax: Axes) -> None:
        crowd = np.clip(len(shown) / 200, 1, 25) ** 0.5
        ax.scatter(
            observed[shown],
            predicted[shown],
            s=20 / crowd,
            alpha=0.6 / crowd**0.5,
            color=BLUE,
            linewidths=0,
            rasterized=len(shown) > 500,
        )
        ax.update_datalim(
            [(end, end) for side in (observed, predicted) for end in (side.min(), side.max())]
        )
        diagonal(ax, "Perfect prediction", observed.mean())
        ax.set(xlabel=f"Observed {literal(name)}", ylabel=f"Predicted {literal(name)}")
        ax.locator_params(nbins=5)
        legend(ax, "upper left")

    sampled = f" The plot shows {len(shown):,} of them." if len(shown) < len(observed) else ""
    return Chart(
        _titled("Predicted against observed", outcomes, target),
        "Each point is a row: the nearer to the dashed line, the better. Half of the predictions "
        f"are within {number(np.median(np.abs(predicted - observed)))} of the truth.{sampled}",
        draw,
    )


def calibration(outcomes: Outcomes, target: int) -> Chart:
    if outcomes.spread is None:
        raise NothingToPlot("These predictions have no error bars.")
    errors = (outcomes.predicted - outcomes.observed)[:, target]
    levels = np.arange(1, 100) / 100
    covered = _coverage(errors, outcomes.spread[:, target], levels)

    def draw(ax: Axes) -> None:
        ax.plot(levels, covered, color=BLUE, linewidth=2, label="This model")
        diagonal(ax, "Exact error bars")
        ax.set(xlabel="Stated level of the interval", ylabel="Rows within it")
        ax.set(xlim=(0, 1), ylim=(0, 1.01))
        as_percentages(ax.xaxis, ax.yaxis)
        legend(ax, "lower right")

    return Chart(
        _titled("Calibration of the error bars", outcomes, target),
        f"The 90% intervals hold {percent(covered[89])} of the true values, and the 50% intervals "
        f"{percent(covered[49])}. Above the dashed line the error bars are wider than they need "
        "be; below it they are too narrow.",
        draw,
    )


def _coverage(errors: Array, std: Array, levels: Array) -> Array:
    return np.array([np.mean(np.abs(errors) <= z * std) for z in ndtri(0.5 + levels / 2)])


def _titled(title: str, outcomes: Outcomes, target: int) -> str:
    return (
        title if len(outcomes.names) == 1 else f"{title}: {shortened(outcomes.names[target], 40)}"
    )
