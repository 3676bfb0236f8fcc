"""What all charts share: their form, their look, and the handling of users' text."""

import io
import threading
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from eukern.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes: TypeAlias = Any

# The colours of Okabe and Ito, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, ORANGE = COLOURS[:2]
GREY = "#8a94a0"
SIZE = (5.0, 3.6)

_PAGE_STYLE = {
    "font.size": 10,
    "font.sans-serif": ["Helvetica Neue", "Arial", "Inter", "Liberation Sans", "DejaVu Sans"],
    "svg.fonttype": "none",  # the browser has fonts for scripts that Matplotlib lacks
    "svg.hashsalt": "eukern",
    "text.color": "#1d2733",
    "axes.labelcolor": "#1d2733",
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#4a5563",
    "ytick.labelcolor": "#4a5563",
}
_styling = threading.Lock()  # Matplotlib's settings are global


class NothingToPlot(ValueError):
    """The model or the rows lack what a chart shows. The message says why."""


@dataclass(frozen=True)
class Chart:
    """A plot, with a heading and the sentences that explain it."""

    title: str
    caption: str
    draw: Callable[[Axes], None]

    def on(self, ax: Axes | None = None) -> Axes:
        if ax is None:
            _, ax = matplotlib("pyplot").subplots(figsize=SIZE, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
        self.draw(ax)
        return ax

    def svg(self) -> bytes:
        """The plot, drawn without pyplot and whatever the user's settings."""
        out = io.BytesIO()
        style = matplotlib("style").context(["default", _PAGE_STYLE])
        with _styling, style, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = matplotlib("figure").Figure(figsize=SIZE, layout="constrained")
            self.on(figure.subplots())
            figure.savefig(out, format="svg", dpi=200, metadata={"Date": None})
        return out.getvalue()


def matplotlib(module: str) -> ModuleType:
    """A module of Matplotlib, which is an optional dependency."""
    try:
        import_module("matplotlib")
    except ImportError:
        raise ImportError(
            'Plots and reports need Matplotlib. Run "pip install matplotlib", or install eukern '
            "with its plot extra."
        ) from None
    return import_module(f"matplotlib.{module}")


def printable(value: object) -> str:
    """Text with no control characters or lone surrogates, which neither HTML nor SVG can hold."""
    unfit = ("Cc", "Cs", "Cn")
    return "".join(" " if unicodedata.category(c) in unfit else c for c in str(value))


def shortened(value: object, most: int) -> str:
    """Printable text, cut in the middle, since long names often differ only at one end."""
    text = printable(value)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


def literal(value: object, most: int = 30) -> str:
    """A user's text as Matplotlib must be given it, so that it is never read as mathematics."""
    return shortened(value, most).replace("$", r"\$")


def number(value: float) -> str:
    """Three significant digits, with no exponent at everyday sizes."""
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(share: float) -> str:
    """A share that is never rounded to all or nothing."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share_bars(ax: Axes, labels: Sequence[object], shares: Array, meaning: str) -> None:
    """Horizontal bars, the first on top."""
    places = np.arange(len(shares))
    bars = ax.barh(places, shares, height=0.7, color=BLUE)
    ax.bar_label(bars, [percent(share) for share in shares], padding=3, fontsize="small")
    ax.set_yticks(places, [literal(label, 36) for label in labels])
    spare = max(5 - len(shares), 0) / 2  # keeps a few bars from swelling to fill the plot
    ax.set(
        xlabel=meaning,
        xlim=(0, 1.15 * shares.max()),
        ylim=(len(shares) - 0.4 + spare, -0.6 - spare),
    )
    ax.tick_params(axis="y", length=0)
    as_percentages(ax.xaxis)


def as_percentages(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(matplotlib("ticker").MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")


def diagonal(ax: Axes, label: str, through: float = 0.0) -> None:
    ax.axline((through, through), slope=1, color=GREY, linestyle="--", linewidth=1, label=label)


def legend(ax: Axes, where: Any) -> None:
    ax.legend(loc=where, frameon=False, fontsize="small")
