"""An estimator's parameters, checked before any work starts."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from eukern.data.table import some
from eukern.kernels.arguments import is_number
from eukern.kernels.base import Kernel
from eukern.kernels.custom import as_kernel
from eukern.kernels.family import Family
from eukern.kernels.mixture import Mixture
from eukern.kernels.precomputed import Precomputed
from eukern.solvers.choice import SOLVERS
from eukern.solvers.losses import CLASSIFICATION_LOSSES, REGRESSION_LOSSES

CRITERIA = ("loo", "evidence", "alignment", "margin")


@dataclass(frozen=True)
class Options:
    """What was asked for. None stands for "auto"."""

    classify: bool
    kernel: Kernel | Family | None
    criterion: str | None
    loss: str | None
    C: float | None
    epsilon: float | None
    quantile: float
    solver: str
    fit_intercept: bool
    weight_norm: float
    tol: float | None
    max_iter: int | None
    seed: int


def checked_options(given: dict[str, Any], *, classify: bool) -> Options:
    losses = (*CLASSIFICATION_LOSSES, "squared") if classify else REGRESSION_LOSSES
    options = Options(
        classify,
        _kernel(given["kernel"]),
        _choice(given, "criterion", CRITERIA),
        _choice(given, "loss", losses),
        _number(given, "C", "auto", "a positive number", 0 < _value(given["C"]) < math.inf),
        None if classify else _not_negative(given, "epsilon", "auto"),
        0.5 if classify else _quantile(given["quantile"]),
        _choice(given, "solver", tuple(SOLVERS)) or "auto",
        _flag(given, "fit_intercept"),
        _weight_norm(given["weight_norm"]),
        _not_negative(given, "tol", None),
        _max_iter(given["max_iter"]),
        _seed(given["random_state"]),
    )
    if options.solver != "auto" and not open_losses(options):
        raise ValueError(
            f"solver={options.solver!r} is for the losses {some(SOLVERS[options.solver].losses)}, "
            f"not for {some([options.loss] if options.loss else losses)}."
        )
    return options


def open_losses(options: Options) -> list[str]:
    """The losses that the options leave open, the preferred one first."""
    losses = (*CLASSIFICATION_LOSSES, "squared") if options.classify else REGRESSION_LOSSES
    able = losses if options.solver == "auto" else SOLVERS[options.solver].losses
    return [loss for loss in losses if loss in able and options.loss in (None, loss)]


def _kernel(kernel: Any) -> Kernel | Family | None:
    if isinstance(kernel, str) and kernel in ("auto", "precomputed"):
        return None if kernel == "auto" else Precomputed()
    if isinstance(kernel, (list, tuple)):
        return Mixture(tuple(kernel))
    if isinstance(kernel, str) or not (callable(kernel) or isinstance(kernel, Family)):
        raise ValueError(
            f'kernel must be "auto", "precomputed", a kernel such as eukern.kernels.Gaussian(), '
            f"a function, a list of those, or a family; not {kernel!r}."
        )
    return kernel if isinstance(kernel, Family) else as_kernel(kernel)


def _choice(given: dict[str, Any], name: str, known: Sequence[str]) -> str | None:
    value = given[name]
    if not isinstance(value, str) or value not in ("auto", *known):
        raise ValueError(f"{name} must be one of {some(('auto', *known), 20)}, not {value!r}.")
    return None if value == "auto" else value


def _value(value: Any) -> float:
    return float(value) if is_number(value) else math.nan


def _number(given: dict[str, Any], name: str, unset: Any, need: str, valid: bool) -> float | None:
    value = given[name]
    if type(value) is type(unset) and value == unset:
        return None
    if not valid:
        raise ValueError(f"{name} must be {unset!r} or {need}, not {value!r}.")
    return float(value)


def _not_negative(given: dict[str, Any], name: str, unset: Any) -> float | None:
    valid = 0 <= _value(given[name]) < math.inf
    return _number(given, name, unset, "a number that is at least 0", valid)


def _quantile(value: Any) -> float:
    if not 0 < _value(value) < 1:
        raise ValueError(f"quantile must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def _weight_norm(value: Any) -> float:
    if not _value(value) >= 1:
        raise ValueError(f"weight_norm must be a number that is at least 1, not {value!r}.")
    return float(value)


def _flag(given: dict[str, Any], name: str) -> bool:
    if not isinstance(given[name], (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, not {given[name]!r}.")
    return bool(given[name])


def _max_iter(value: Any) -> int | None:
    if value is not None and not (isinstance(value, numbers.Integral) and _value(value) >= 1):
        raise ValueError(f"max_iter must be None or a positive integer, not {value!r}.")
    return None if value is None else int(value)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, numbers.Integral) and int(random_state) >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31))
    raise ValueError(
        "random_state must be None, an integer that is at least 0, or a NumPy generator, "
        f"not {random_state!r}."
    )
