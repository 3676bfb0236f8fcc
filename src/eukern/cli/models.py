"""Estimators from the command line's options, and the resources that they run on."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from eukern.cli.options import ModelOptions, Resources
from eukern.cli.stock import make_kernel
from eukern.estimators import KernelClassifier, KernelRegressor, load
from eukern.estimators.distributed import on_cluster
from eukern.runtime.memory import using_memory
from eukern.runtime.progress import showing_progress
from eukern.runtime.threads import using_threads

_DATA_ENDINGS = {
    ".csv",
    ".tsv",
    ".gz",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".arff",
    ".smi",
    ".fasta",
}


def make_model(task: str, settings: ModelOptions) -> Any:
    """An unfitted estimator."""
    given: dict[str, Any] = {
        "criterion": settings.criterion,
        "loss": settings.loss,
        "C": settings.C,
        "solver": settings.solver,
        "epsilon": settings.epsilon,
        "quantile": settings.quantile,
        "class_weight": "balanced" if settings.balanced else None,
        "random_state": settings.seed,
    }
    given = {name: value for name, value in given.items() if value is not None}
    other = {"class_weight": "--balanced"}
    if task == "classification":
        other = {"epsilon": "--epsilon", "quantile": "--quantile"}
    for name in other.keys() & given.keys():
        raise ValueError(f"{other[name]} does not apply to {task}. --task sets the task.")
    if "quantile" in given and given.setdefault("loss", "pinball") != "pinball":
        raise ValueError("--quantile goes only with --loss pinball.")
    if kernels := [make_kernel(text) for text in settings.kernel or [] if text != "auto"]:
        given["kernel"] = kernels if len(kernels) > 1 else kernels[0]
    return (KernelClassifier if task == "classification" else KernelRegressor)(**given)


def is_data_name(path: Path) -> bool:
    return path.suffix.lower() in _DATA_ENDINGS


def load_model(path: Path) -> Any:
    try:
        return load(path)
    except ValueError as error:
        if is_data_name(path):
            raise ValueError(
                f"{path} is not a model. Name the model first, then the data."
            ) from None
        raise error


@contextmanager
def using(resources: Resources, *, progress: bool = True) -> Iterator[None]:
    """Run the body within the resources, with progress bars if a person is watching."""
    with ExitStack() as stack:
        stack.enter_context(using_threads(resources.jobs))
        stack.enter_context(using_memory(resources.max_memory))
        if resources.scheduler:
            stack.enter_context(on_cluster(resources.scheduler))
        stack.enter_context(showing_progress(progress and sys.stderr.isatty()))
        yield
