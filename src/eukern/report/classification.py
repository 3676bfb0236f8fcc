"""Scores and charts of predicted classes."""

from typing import Any

import numpy as np
from scipy.special import entr
from sklearn.metrics import auc, roc_curve

from eukern.report.chart import (
    BLUE,
    COLOURS,
    GREY,
    Axes,
    Chart,
    NothingToPlot,
    as_percentages,
    counted,
    diagonal,
    legend,
    literal,
    percent,
    shortened,
)
from eukern.report.outcomes import Outcomes
from eukern.runtime.arrays import Array

_MOST_CURVES = 30
_MOST_CLASSES = 15
_MOST_LISTED = 12
_LEAST_IN_A_BIN = 15
_LEAST_PROBABILITY = 1e-15


def scores(outcomes: Outcomes) -> list[tuple[str, str, str]]:
    """The name and the value of each score, and what to compare it with."""
    observed, right = outcomes.observed, outcomes.observed == outcomes.predicted
    sizes = np.bincount(observed)
    recalls = np.bincount(observed, right)[sizes > 0] / sizes[sizes > 0]
    shares = sizes / len(observed)
    found = [
        ("Accuracy", f"{right.mean():.1%}", f"{shares.max():.1%} by guessing the commonest"),
        ("Balanced accuracy", f"{recalls.mean():.1%}", f"{1 / len(recalls):.1%} by guessing"),
    ]
    if curves := _curves(outcomes):
        mean_area = np.mean([auc(*curve) for curve in curves.values()])
        name = "ROC AUC" if len(curves) == 1 else "Mean ROC AUC"
        found.append((name, f"{mean_area:.3f}", "1 is perfect; 0.5 is chance"))
    if outcomes.spread is not None and observed.max() < outcomes.spread.shape[1]:
        chances = np.maximum(
            outcomes.spread[np.arange(len(observed)), observed], _LEAST_PROBABILITY
        )
        naive = f"{entr(shares).sum():.3f} from the class sizes alone"
        found.append(("Log loss", f"{abs(np.log(chances).mean()):.3f}", naive))
    return found


def by_class(outcomes: Outcomes) -> tuple[list[list[str]], str]:
    """A table of recall and precision, with its heading row, and what it means."""
    right = outcomes.observed[outcomes.observed == outcomes.predicted]
    hits, sizes, guesses = (
        np.bincount(labels, minlength=len(outcomes.names))
        for labels in (right, outcomes.observed, outcomes.predicted)
    )
    shown = np.sort(np.argsort(2 * hits - sizes - guesses, kind="stable")[:_MOST_LISTED])
    rows = [
        [shortened(outcomes.names[at], 30), f"{sizes[at]:,}"]
        + [f"{hits[at] / total:.1%}" if total else "–" for total in (sizes[at], guesses[at])]
        for at in shown
    ]
    caption = (
        "Recall is the share of a class's rows that the model finds. Precision is how often it is "
        f"right when it names that class.{_selection(len(shown), len(sizes))}"
    )
    return [["Class", "Rows", "Recall", "Precision"], *rows], caption


def _selection(shown: int, total: int) -> str:
    text = f" Of the {total:,} classes, the {shown} with the most mistakes are shown."
    return text if shown < total else ""


def _curves(outcomes: Outcomes) -> dict[int, tuple[Array, Array]]:
    """Each class's ROC curve against the rest. Of two classes, only the second's."""
    if outcomes.spread is None:
        return {}
    curves = {}
    for label in range(len(outcomes.names) == 2, outcomes.spread.shape[1]):
        members = outcomes.observed == label
        if members.any() and not members.all():
            curves[label] = roc_curve(members, outcomes.spread[:, label])[:2]
    return curves


def roc(outcomes: Outcomes) -> Chart:
    curves = _curves(outcomes)
    if not curves:
        raise NothingToPlot("A ROC curve needs probabilities, and rows of at least two classes.")
    areas = {label: auc(*curve) for label, curve in curves.items()}
    hardest = sorted(areas, key=areas.__getitem__)
    named = hardest if len(hardest) <= len(COLOURS) else hardest[:3]

    def draw(ax: Axes) -> None:
        for label, colour in zip(named, COLOURS, strict=False):
            text = f"“{literal(outcomes.names[label], 22)}”, AUC {areas[label]:.3f}"
            ax.plot(*curves[label], color=colour, linewidth=1.8, label=text, zorder=3)
        for rank, label in enumerate(hardest[len(named) : _MOST_CURVES]):
            text = "Easier classes" if rank == 0 else ""
            ax.plot(*curves[label], color=GREY, linewidth=0.8, alpha=0.6, label=text)
        diagonal(ax, "Chance")
        ax.set(xlabel="False positive rate", ylabel="True positive rate")
        ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
        as_percentages(ax.xaxis, ax.yaxis)
        legend(ax, "lower right")

    name, area = _quoted(outcomes, hardest[0]), percent(areas[hardest[0]])
    if len(curves) == 1:
        caption = (
            f"How many rows of {name} are found, against how many others are flagged wrongly, as "
            f"the threshold falls. A row of {name} outranks another in {area} of pairs."
        )
    else:
        caption = (
            "Each curve shows how well a class is told from the rest: the nearer to the top left "
            f"corner, the better. The lowest area under a curve is that of {name}."
        )
    return Chart("ROC curve" if len(curves) == 1 else "ROC curves", caption, draw)


def calibration(outcomes: Outcomes) -> Chart:
    if outcomes.spread is None:
        raise NothingToPlot("These predictions have no probabilities.")
    if outcomes.spread.shape[1] == 2:
        stated, happened = outcomes.spread[:, 1], outcomes.observed == 1
        name = literal(outcomes.names[1], 22)
        labels = f"Predicted probability of “{name}”", f"Rows that are “{name}”"
    else:
        stated, happened = outcomes.spread.max(axis=1), outcomes.observed == outcomes.predicted
        labels = "Probability of the predicted class", "Rows predicted correctly"
    bins = _bins(stated)
    sizes = np.bincount(bins)
    means, rates = np.bincount(bins, stated) / sizes, np.bincount(bins, happened) / sizes

    def draw(ax: Axes) -> None:
        ax.vlines(means, *_wilson(rates, sizes), color=BLUE, alpha=0.35, linewidth=2)
        ax.plot(means, rates, "o-", color=BLUE, linewidth=1.5, markersize=5, label="This model")
        diagonal(ax, "Exact probabilities")
        ax.set(xlabel=labels[0], ylabel=labels[1], xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        as_percentages(ax.xaxis, ax.yaxis)
        legend(ax, "upper left")

    return Chart(
        "Calibration of the probabilities",
        "Rows are grouped by predicted probability. On the dashed line, what is given 80% happens "
        f"80% of the time. The mean gap is {100 * sizes @ np.abs(means - rates) / len(stated):.1f} "
        "points. The bars are 95% intervals, long where a group has few rows.",
        draw,
    )


def _bins(probabilities: Array) -> Array:
    """Each row's tenth of [0, 1], with neighbouring tenths joined until each has enough rows."""
    tenths = np.minimum(probabilities * 10, 9).astype(int)
    joined, number, filled, left = [], 0, 0, len(tenths)
    for size in np.bincount(tenths):
        joined.append(number)
        filled, left = filled + size, left - size
        if min(filled, left) >= _LEAST_IN_A_BIN:
            number, filled = number + 1, 0
    return np.array(joined)[tenths]


def _wilson(rates: Array, sizes: Array) -> tuple[Array, Array]:
    extra = 1.96**2 / sizes
    half = np.sqrt(extra * rates * (1 - rates) + extra**2 / 4)
    return (rates + extra / 2 - half) / (1 + extra), (rates + extra / 2 + half) / (1 + extra)


def confusion(outcomes: Outcomes) -> Chart:
    observed, predicted, total = outcomes.observed, outcomes.predicted, len(outcomes.names)
    wrong = observed != predicted
    mistakes = np.bincount(np.append(observed[wrong], predicted[wrong]), minlength=total)
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
    counts = np.array(
        [np.bincount(predicted[observed == c], minlength=total)[shown] for c in shown]
    )
    shares = counts / np.maximum(np.bincount(observed, minlength=total)[shown], 1)[:, None]

    def draw(ax: Axes) -> None:
        edges = np.arange(len(shown) + 1) - 0.5
        ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.15, ec="white", lw=1)
        size = "large" if len(shown) <= 4 else "small" if len(shown) <= 10 else "x-small"
        for (row, column), count in np.ndenumerate(counts):
            if count or len(shown) <= 4:
                colour = "white" if shares[row, column] > 0.65 else "black"
                ax.text(column, row, f"{count:,}", ha="center", va="center", c=colour, size=size)
        names = [literal(outcomes.names[label], 16) for label in shown]
        crowded = max(map(len, names)) * len(names) > 40
        slant: dict[str, Any] = (
            {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        )
        ax.set_xticks(range(len(names)), names, **slant)
        ax.set_yticks(range(len(names)), names)
        ax.set(xlabel="Predicted", ylabel="Observed", ylim=(edges[-1], edges[0]))
        ax.tick_params(length=0, labelsize="medium" if len(shown) <= 10 else "small")
        ax.spines[:].set_visible(False)

    caption = "Counts of rows, shaded by their share of the observed class. "
    if wrong.any():
        pairs, times = np.unique([observed[wrong], predicted[wrong]], axis=1, return_counts=True)
        truth, guess = (_quoted(outcomes, label) for label in pairs[:, times.argmax()])
        caption += (
            f"The commonest mistake is to take {truth} for {guess} ({counted(times.max(), 'row')})."
        )
    else:
        caption += "Every row is predicted correctly."
    return Chart("Confusion matrix", caption + _selection(len(shown), total), draw)


def _quoted(outcomes: Outcomes, label: int) -> str:
    return f"“{shortened(outcomes.names[label], 40)}”"
