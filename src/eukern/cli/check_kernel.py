"""`eukern check-kernel`."""

import re
from typing import Any

from eukern import kernels, theory
from eukern.cli.formula import ROUNDING, Formula, FormulaError
from eukern.cli.stock import find_kernel, stock_kernels
from eukern.cli.terminal import print_json, print_line, print_table, tell

# The stock kernels compute in floats, which cannot show that a zero eigenvalue is not negative.
# These are the same functions on bits, in terms that can be evaluated exactly.
EXACT = {
    kernels.Tanimoto: "t / (p + q - t)",
    kernels.MinMax: "t / (p + q - t)",
    kernels.Dice: "2 * t / (p + q)",
    kernels.Cosine: "t / sqrt(p * q)",
    kernels.Linear: "t",
    kernels.Constant: "{0.value}",
    kernels.Polynomial: "({0.offset} + {0.scale} * t) ^ {0.degree}",
    kernels.Gaussian: "exp(-d / (2 * {0.sigma} ^ 2))",
    kernels.Exponential: "exp(-sqrt(d) / {0.sigma})",
    kernels.Laplacian: "exp(-d / {0.sigma})",
    kernels.MonotoneConjunctive: "comb(t, {0.degree})",
    kernels.MonotoneDNF: (
        "comb(comb(n, {0.degree}), {0.clauses})"
        " - comb(comb(n, {0.degree}) - comb(p, {0.degree}), {0.clauses})"
        " - comb(comb(n, {0.degree}) - comb(q, {0.degree}), {0.clauses})"
        " + comb(comb(n, {0.degree}) - comb(p, {0.degree}) - comb(q, {0.degree})"
        " + comb(t, {0.degree}), {0.clauses})"
    ),
}
_MOST_POINTS_SHOWN = 16


def run(text: str, bits: int, layer: int | None, *, as_json: bool) -> None:
    function = _function(text, bits)
    rounding = ROUNDING if isinstance(function, Formula) else None
    try:
        certificate = theory.certify(function, bits, layer=layer, rounding=rounding)
    except FormulaError as error:
        raise ValueError(str(error)) from None
    if rounding and function.met_zero_over_zero and find_kernel(text) is None:
        tell("note", "0/0 counts as 1 between two empty vectors, and as 0 if only one is empty.")
    points = _points(certificate.witness)
    if as_json:
        witness = certificate.witness and {
            "description": str(certificate.witness),
            "points": points,
        }
        print_json(
            {
                "kernel": text,
                "bits": bits,
                "layer": layer,
                "verdict": certificate.verdict,
                "is_kernel": certificate.is_kernel,
                "witness": witness,
            }
        )
        return
    print_line(str(certificate))
    if points:
        print_table([("x", "c(x)"), *((point["x"], point["c"]) for point in points)])


def _function(text: str, bits: int) -> Any:
    kernel = find_kernel(text)
    if kernel is None and not re.fullmatch(r"[A-Za-z]{3}[A-Za-z_-]*", text):
        return Formula(text, bits)
    if type(kernel) in EXACT:
        return Formula(EXACT[type(kernel)].format(kernel), bits)
    if isinstance(kernel, kernels.EuclideanKernel):
        return kernel
    names = [
        name
        for name, made in stock_kernels().items()
        if made in EXACT or issubclass(made, kernels.EuclideanKernel)
    ]
    raise ValueError(f"{text!r} is neither a formula in p, q and t, nor one of {', '.join(names)}.")


def _points(witness: Any) -> list[dict[str, Any]] | None:
    """The witness as a list of points and coefficients, if it is short enough to check by hand."""
    if witness is None or witness.n > 64 or getattr(witness, "size", 2) > _MOST_POINTS_SHOWN:
        return None
    rows, coefficients = witness.points()
    pairs = zip(rows.tolist(), coefficients, strict=True)
    return [{"x": "".join(str(int(bit)) for bit in row), "c": int(c)} for row, c in pairs]
