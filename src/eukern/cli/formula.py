"""A user's formula in p, q and t, evaluated in rationals. Only its syntax tree is interpreted."""

import ast
import decimal
import functools
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

DIGITS = 60
ROUNDING = 1e-50  # leaves ten digits for what the formula's own steps lose
MAX_CHARACTERS = 500
_MAX_BITS = 100_000
_CONTEXT = decimal.Context(prec=DIGITS, Emax=10_000, Emin=-10_000)

_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_ARITHMETIC |= {ast.Mod: operator.mod, ast.FloorDiv: operator.floordiv}
_COMPARISONS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Eq: operator.eq}
_COMPARISONS |= {ast.Gt: operator.gt, ast.GtE: operator.ge, ast.NotEq: operator.ne}
_VARIABLES = ("p", "q", "t", "d", "n")
_ARITIES = {"abs": 1, "comb": 2, "exp": 1, "log": 1, "max": 2, "min": 2, "sqrt": 1}

_Step = Callable[[dict[str, Fraction]], Fraction]


class Formula:
    """A function g(p, q, t) on vectors of n bits.

    Its value is a Fraction, or a Decimal if a root, exponential or logarithm had to be rounded.

    Attributes
    ----------
    met_zero_over_zero
        Whether 0/0 came up at an empty vector. As in the stock kernels, it is 1 between two empty
        vectors, and 0 between an empty one and another.
    """

    def __init__(self, text: str, n: int) -> None:
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"A formula is limited to {MAX_CHARACTERS} characters.")
        self.text, self.n = " ".join(text.replace("^", "**").split()), n
        self.met_zero_over_zero = self._rounded = False
        try:
            self._root = self._step(ast.parse(self.text, mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError, UnicodeError):
            raise ValueError(
                f"{text!r} is not a formula. Write products with *, as in 2*t / (p + q)."
            ) from None

    def __call__(self, p: Any, q: Any, t: Any) -> Fraction | decimal.Decimal:
        values = map(Fraction, (p, q, t, p + q - 2 * t, self.n))
        self._rounded = False
        try:
            result = self._root(dict(zip(_VARIABLES, values, strict=True)))
            return _decimal(result) if self._rounded else result
        except (ArithmeticError, ValueError, RecursionError) as error:
            too_large = isinstance(error, (OverflowError, decimal.Overflow, RecursionError))
            fault = "too large" if too_large else "undefined"
            raise FormulaError(f"The formula is {fault} at p={p}, q={q}, t={t}.") from None

    def _step(self, node: ast.expr) -> _Step:
        match node:
            case ast.Constant(value=int() | float()):
                constant = _exact(node.value, ast.get_source_segment(self.text, node) or "")
                return lambda _: constant
            case ast.Name(id=name) if name in _VARIABLES:
                return operator.itemgetter(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                inner, factor = self._step(operand), -1 if isinstance(sign, ast.USub) else 1
                return lambda at: factor * inner(at)
            case ast.BinOp(op=ast.Div()):
                top, bottom = self._step(node.left), self._step(node.right)
                return lambda at: self._divide(top(at), bottom(at), at)
            case ast.BinOp(op=op) if isinstance(op, ast.Pow) or type(op) in _ARITHMETIC:
                return self._apply(_ARITHMETIC.get(type(op), self._power), [node.left, node.right])
            case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
                tests = [_COMPARISONS[type(op)] for op in ops]
                return self._apply(
                    lambda *sides: all(map(operator.call, tests, sides, sides[1:])),
                    [node.left, *node.comparators],
                )
            case ast.BoolOp(op=op, values=operands):
                join = all if isinstance(op, ast.And) else any
                parts = list(map(self._step, operands))
                return lambda at: Fraction(join(part(at) for part in parts))
            case ast.IfExp():
                test, first, second = map(self._step, (node.test, node.body, node.orelse))
                return lambda at: first(at) if test(at) else second(at)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _ARITIES:
                if len(arguments) != _ARITIES[name]:
                    raise ValueError(
                        f"{name} takes {('one value', 'two values')[_ARITIES[name] - 1]}."
                    )
                return self._apply(self._function(name), arguments)
        raise ValueError(
            f"A formula cannot use {ast.get_source_segment(self.text, node)!r}. It has numbers, "
            f"{', '.join(_VARIABLES)}, + - * / ^, comparisons, and {', '.join(_ARITIES)}."
        )

    def _apply(self, function: Callable[..., Any], operands: list[ast.expr]) -> _Step:
        steps = list(map(self._step, operands))
        return lambda at: Fraction(function(*(step(at) for step in steps)))

    def _function(self, name: str) -> Callable[..., Any]:
        if name == "sqrt":
            return lambda value: self._power(value, Fraction(1, 2))
        if name in ("exp", "log"):
            return functools.partial(self._inexact, "exp" if name == "exp" else "ln")
        return {"abs": abs, "min": min, "max": max, "comb": _choose}[name]  # type: ignore[return-value]

    def _divide(self, top: Fraction, bottom: Fraction, at: dict[str, Fraction]) -> Fraction:
        if top == bottom == at["p"] * at["q"] == 0:
            self.met_zero_over_zero = True
            return Fraction(at["p"] == at["q"])
        return top / bottom

    def _power(self, base: Fraction, exponent: Fraction) -> Fraction:
        if exponent.denominator == 2 and base >= 0:
            root = Fraction(math.isqrt(base.numerator), math.isqrt(base.denominator))
            if root * root == base:
                base, exponent = root, 2 * exponent
        if exponent.denominator != 1:
            return self._inexact("power", base, exponent)
        if (max(base.numerator.bit_length(), base.denominator.bit_length()) - 1) * abs(
            exponent
        ) > _MAX_BITS:
            raise OverflowError
        return base ** int(exponent)

    def _inexact(self, name: str, *arguments: Fraction) -> Fraction:
        self._rounded = True
        return _rounded(name, *arguments)


class FormulaError(Exception):
    """The formula has no value somewhere. `certify` would retry a ValueError in floats."""


@functools.lru_cache(maxsize=1 << 14)
def _rounded(name: str, *arguments: Fraction) -> Fraction:
    result = getattr(_CONTEXT, name)(*map(_decimal, arguments))
    if not result.is_finite():
        raise ValueError(result)
    return Fraction(result)


def _decimal(value: Fraction) -> decimal.Decimal:
    return _CONTEXT.divide(value.numerator, value.denominator)


def _exact(value: Any, written: str) -> Fraction:
    """A literal as it was written: 0.1 is one tenth."""
    if isinstance(value, int):
        return Fraction(value)
    exponent = written.lower().partition("e")[2]
    if exponent and abs(int(exponent)) > 300:
        raise ValueError(f"The number {written} is out of range.")
    return Fraction(written)


def _choose(total: Fraction, chosen: Fraction) -> int:
    if total.denominator != 1 or chosen.denominator != 1:
        raise ValueError(total, chosen)
    if min(chosen, total - chosen) * total.numerator.bit_length() > _MAX_BITS:
        raise OverflowError
    return math.comb(int(total), int(chosen)) if 0 <= chosen <= total else 0
