"""What a model learned and how well it predicts: as plots, or as one HTML page."""

from eukern.report.page import write_report
from eukern.report.plots import (
    plot_calibration,
    plot_confusion,
    plot_convergence,
    plot_importances,
    plot_kernel_shape,
    plot_kernel_weights,
    plot_order_weights,
    plot_predictions,
    plot_roc,
)

__all__ = [
    "plot_calibration",
    "plot_confusion",
    "plot_convergence",
    "plot_importances",
    "plot_kernel_shape",
    "plot_kernel_weights",
    "plot_order_weights",
    "plot_predictions",
    "plot_roc",
    "write_report",
]
