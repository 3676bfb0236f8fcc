"""Charts of what a fit learned."""

import re
from typing import Any

import numpy as np

from eukern.report.chart import (
    BLUE,
    Axes,
    Chart,
    NothingToPlot,
    as_percentages,
    counted,
    matplotlib,
    percent,
    share_bars,
    shortened,
)
from eukern.report.summary import CRITERIA, fitted, kinds_read, reads_strings

_MOST_BARS = 12
_MOST_ORDERS = 16
_VISIBLE = 1e-3


def order_weights(model: Any) -> Chart:
    weights = fitted(model).record.orders
    if weights is None or not weights.any():
        raise NothingToPlot("This model's kernel is not split by interaction order.")
    shares = weights / weights.sum()
    # Families skip orders, and the last of many orders hold next to nothing.
    orders = np.flatnonzero(shares[: np.flatnonzero(shares >= _VISIBLE * shares.max())[-1] + 1])
    groups = np.array_split(orders, min(len(orders), _MOST_ORDERS))
    heights = [shares[group].sum() for group in groups]
    labels = [f"{group[0]}–{group[-1]}" if len(group) > 1 else f"{group[0]}" for group in groups]
    if reads_strings(model):
        title, axis = "Weight by subsequence length", "Subsequence length"
        meaning = "Length 1 is single symbols, 2 is pairs, and so on"
        meaning += "; 0 is the size of the string alone." if shares[0] else "."
    else:
        title, axis = "Weight by interaction order", "Interaction order"
        unit = "substructure" if kinds_read(model) == {"smiles"} else "column"
        meaning = f"Order 1 is each {unit} acting alone, 2 is pairs acting together, and so on"
        meaning += f"; 0 is a baseline that no single {unit} moves." if shares[0] else "."

    def draw(ax: Axes) -> None:
        bars = ax.bar(range(len(heights)), heights, width=0.7, color=BLUE)
        size = "small" if len(heights) <= 11 else "x-small"
        ax.bar_label(bars, [percent(height) for height in heights], padding=2, fontsize=size)
        ax.set_xticks(range(len(labels)), labels, rotation=60 * (len(orders) > _MOST_ORDERS))
        spare = max(5 - len(heights), 0) / 2
        ax.set(xlabel=axis, ylabel="Share of the kernel's variance")
        ax.set(xlim=(-0.6 - spare, len(heights) - 0.4 + spare), ylim=(0, 1.1 * max(heights)))
        as_percentages(ax.yaxis)

    caption = f"{meaning} The largest share, {percent(shares.max())}, is at {shares.argmax()}."
    return Chart(title, caption, draw)


def kernel_weights(model: Any) -> Chart:
    record = fitted(model).record
    if len(record.shares) < 2 or not record.shares.any():
        raise NothingToPlot("This model has one fixed kernel, and no weights were learned.")
    meaning = "The kernel is a mixture of these parts, and the fit chose their weights."
    if any(re.search(r"degree \d+, link \d", label) for label in record.labels):
        meaning += (
            " The degree is the interaction order; the higher the link, the more a part favours "
            "rows with equally many ones."
        )
    return _ranking(
        "Weights of the kernels",
        meaning,
        "Share of the kernel's variance",
        record.labels,
        record.shares,
        "part",
    )


def importances(model: Any) -> Chart:
    several = len(fitted(model).schema.kinds) - len(fitted(model).schema.columns("ignore")) > 1
    values = getattr(model, "feature_importances_", None) if several else None
    if values is None or not values.any():
        raise NothingToPlot("This model has no importances that tell its columns apart.")
    names = getattr(model, "feature_names_in_", [f"column {at}" for at in range(len(values))])
    return _ranking(
        "Column importance",
        "How far predictions move when a column is shuffled. That shows what the model relies on, "
        "not what causes the target.",
        "Share of the importance",
        names,
        values,
        "column",
    )


def _ranking(title: str, meaning: str, axis: str, names: Any, values: Any, noun: str) -> Chart:
    shares = np.asarray(values) / np.sum(values)
    top = np.argsort(-shares, kind="stable")[:_MOST_BARS]
    caption = f"{meaning} The first is “{shortened(names[top[0]], 60)}”."
    if len(top) < len(shares):
        held = percent(shares[top].sum())
        caption += (
            f" These {len(top)} of the {counted(len(shares), noun)} hold {held} of the total."
        )
    labels = [names[at] for at in top]
    return Chart(title, caption, lambda ax: share_bars(ax, labels, shares[top], axis))


def convergence(model: Any) -> Chart:
    history = np.array(fitted(model).record.history)
    if len(history) < 2 or len(model.kernel_labels_) < 2:
        raise NothingToPlot("This model's kernel was not learned step by step.")

    def draw(ax: Axes) -> None:
        ax.plot(history, "o-" if len(history) <= 40 else "-", color=BLUE, markersize=4)
        ax.set(xlabel="Step", ylabel="Criterion (lower is better)")
        ax.xaxis.set_major_locator(matplotlib("ticker").MaxNLocator(integer=True))

    gain = history[0] - history.min()
    caption = (
        f"The kernel was learned by {CRITERIA[model.criterion_]}, in "
        f"{counted(len(history) - 1, 'step')}. A flat end means that more would change little."
    )
    if gain > 0:
        last = max(history[:-1].min() - history[-1], 0)
        caption += f" The last step brought {percent(last / gain)} of the gain."
    return Chart("Convergence", caption, draw)
