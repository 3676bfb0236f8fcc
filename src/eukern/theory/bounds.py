"""Generalisation bounds with explicit constants (Lemmas 9 and 10, Theorems 1 and 2).

They assume no intercept, base kernels with k(x, x) <= 1, and a Lipschitz loss that is never
negative and is at most 1 at the prediction 0. The squared loss is not Lipschitz.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from eukern.data.conversion import as_table
from eukern.kernels.family import Family
from eukern.kernels.johnson_family import JohnsonFamily
from eukern.kernels.mixture import Mixture
from eukern.learning.weight_set import WeightSet, dual_exponent
from eukern.runtime.memory import require_memory
from eukern.schemes.checks import real, whole
from eukern.theory.norms import universal_factor


@dataclass(frozen=True)
class Bound:
    """An upper bound, and the trivial one that it has to beat to say anything.

    Attributes
    ----------
    value : float
        The bound. `float(bound)` gives it too.
    trivial : float
        B for a Rademacher complexity; for a risk, 1, which predicting 0 never exceeds.
    """

    value: float
    trivial: float

    @property
    def vacuous(self) -> bool:
        """Whether the bound is no better than the trivial one."""
        return self.value >= self.trivial

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        remark = f", vacuous: not below {self.trivial:g}" if self.vacuous else ""
        return f"Bound({self.value:.4g}{remark})"


def rademacher_constant(n_kernels: int, *, weight_norm: float = 1.0) -> float:
    """kappa = min over integers k >= 1 of M^max(1/k, 1 - 1/r) ((2k - 1)!!)^(1/k).

    Parameters
    ----------
    n_kernels : int
        M, the number of base kernels: min(p, n - p) + 1 for all Euclidean kernels on layer p,
        n // 2 + 1 for their direct sums on the cube, and 1 for a fixed kernel.
    weight_norm : float
        r, where the kernels' weights have r-norm at most 1.
    """
    log_count = math.log(whole("n_kernels", n_kernels, least=1))
    least_power = 1 / dual_exponent(weight_norm)
    best, log_moment = math.inf, 0.0
    for k in range(1, 2 * math.ceil(log_count) + 3):  # the least is near k = ln M
        log_moment += math.log(2 * k - 1)
        best = min(best, log_count * max(1 / k, least_power) + log_moment / k)
    return math.exp(best)


def rademacher_bound(m: int, B: float, *, n_kernels: int = 1, weight_norm: float = 1.0) -> Bound:
    """B sqrt(kappa / m), a bound on the Rademacher complexity of norm at most B (Lemma 10).

    Parameters
    ----------
    m : int
        The number of examples.
    B : float
        The largest norm.
    n_kernels, weight_norm
        As for `rademacher_constant`.
    """
    kappa, B = rademacher_constant(n_kernels, weight_norm=weight_norm), real("B", B, above=0)
    return Bound(B * math.sqrt(kappa / whole("m", m, least=1)), B)


def empirical_rademacher(
    X: Any,
    B: float = 1.0,
    *,
    kernel: Any = None,
    weight_norm: float = 1.0,
    n_draws: int = 200,
    random_state: Any = 0,
) -> tuple[float, float]:
    """E sup_f mean_i sigma_i f(x_i) over norms at most B: an estimate and its standard error.

    For each draw of the signs sigma, the supremum over functions and kernels is exact.

    Parameters
    ----------
    X
        The sample.
    B : float
        The largest norm.
    kernel : Kernel, list of kernels or linear Family, optional
        By default, all Euclidean kernels on each layer, as in Lemma 10.
    weight_norm : float
        r, where the kernels' weights have r-norm at most 1.
    n_draws : int
        The number of draws.
    random_state
        Their seed.
    """
    B, n_draws, table = real("B", B, above=0), whole("n_draws", n_draws, least=2), as_table(X)
    if not len(table):
        raise ValueError("X has no rows.")
    if kernel is None:
        kernel = JohnsonFamily(link_layers=False)
    elif not isinstance(kernel, Family):
        kernel = Mixture(tuple(kernel) if isinstance(kernel, (list, tuple)) else (kernel,))
    require_memory(20 * len(table) ** 2, f"A sample of {len(table):,} rows", "Use fewer rows.")
    family = kernel.fitted_to(table)
    allowed = WeightSet(family.simplices(), weight_norm)
    _, pullback = family.on(family.prepare(table))(allowed.centre())
    signs = check_random_state(random_state).choice([-1.0, 1.0], (n_draws, len(table)))
    suprema = np.sqrt([allowed.support(pullback(np.outer(each, each))) for each in signs])
    scale = B / len(table)
    return float(scale * suprema.mean()), float(scale * suprema.std(ddof=1) / math.sqrt(n_draws))


def risk_bound(
    empirical_risk: float,
    m: int,
    B: float,
    *,
    n_kernels: int = 1,
    weight_norm: float = 1.0,
    lipschitz: float = 1.0,
    delta: float = 0.05,
) -> Bound:
    """empirical_risk + 2 L B sqrt(kappa / m) + (1 + L B) sqrt(ln(1 / delta) / 2m) (Lemma 9).

    With probability 1 - delta, this bounds the risk of every function of norm at most B.

    Parameters
    ----------
    empirical_risk : float
        The function's mean loss on the sample.
    m : int
        The number of examples.
    B : float
        The largest norm. It must be fixed before the sample is seen.
    n_kernels, weight_norm
        As for `rademacher_constant`.
    lipschitz : float
        L, the Lipschitz constant of the loss.
    delta : float
        The probability that the bound fails.
    """
    complexity = rademacher_bound(m, B, n_kernels=n_kernels, weight_norm=weight_norm).value
    slope, delta = real("lipschitz", lipschitz, above=0), real("delta", delta, above=0, below=1)
    excess = 2 * slope * complexity + (1 + slope * B) * math.sqrt(math.log(1 / delta) / (2 * m))
    return Bound(real("empirical_risk", empirical_risk, least=0) + excess, 1.0)


def regularization(n: int, B: float, eps: float, *, layer: int | None = None) -> float:
    """lambda = eps / ((n + 1) B^2), with which the margin programme competes with J(B).

    An estimator fitted to m rows takes it as C = 1 / (lambda m).

    Parameters
    ----------
    n : int
        The number of bits.
    B : float
        The largest norm of the functions to compete with, in any Euclidean kernel.
    eps : float
        The excess risk to allow.
    layer : int, optional
        If all points have this many ones, the factor n + 1 is dropped.
    """
    n = whole("n", n)
    if layer is not None:
        whole("layer", layer, most=n)
    layers = n + 1 if layer is None else 1
    return real("eps", eps, above=0) / (layers * real("B", B, above=0) ** 2)


def sample_size(
    n: int,
    B: float,
    eps: float,
    *,
    learner: str = "margin",
    layer: int | None = None,
    lipschitz: float = 1.0,
    delta: float = 1 / 3,
    gap: float = 0.0,
) -> int:
    """Examples that bring the risk within eps of the best in J(B), with probability 1 - delta.

    Parameters
    ----------
    n, B, eps, layer
        As for `regularization`.
    learner : "margin" or "universal"
        The margin programme with lambda from `regularization` (Theorem 2), which needs
        O(L^2 n B^2 log(n) / eps^3); or the least empirical risk within norm `universal_factor` B
        in the universal kernel (Theorem 1), which needs O(L^2 n^2 B^2 / eps^2).
    lipschitz : float
        L, the Lipschitz constant of the loss.
    delta : float
        The probability of failure.
    gap : float
        How far from its least objective, in mean loss, the learner may stop.
    """
    strength = regularization(n, B, eps, layer=layer)
    if learner == "margin":
        room, kernels = eps / 2, (n // 2 if layer is None else min(layer, n - layer)) + 1
        reach = math.sqrt(2 * (1 + real("gap", gap, least=0, below=room)) / strength)
    elif learner == "universal":
        room, kernels, reach = eps, 1, universal_factor(n, layer=layer) * B
    else:
        raise ValueError(f'learner must be "margin" or "universal", not {learner!r}.')
    # The learned function deviates as its whole class may, and its rival as one function does.
    # Both terms fall as 1 / sqrt(m), so those of a single example fix m.
    half = real("delta", delta, above=0, below=1) / 2
    learned = risk_bound(0.0, 1, reach, n_kernels=kernels, lipschitz=lipschitz, delta=half).value
    rival = (1 + lipschitz * B) * math.sqrt(math.log(1 / half) / 2)
    return math.ceil(((learned + rival) / (room - real("gap", gap, least=0, below=room))) ** 2)
