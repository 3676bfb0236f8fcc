"""From a fixed kernel to coefficients, one algorithm a file.

All of them minimise  ||f||^2 / 2 + sum_i weights_i loss(f(x_i) + b, y_i).
"""

from eukern.solvers.solution import ApproximationWarning

__all__ = ["ApproximationWarning"]
