"""Kernels and fingerprints named in text, such as "gaussian(sigma=3)"."""

import dataclasses
import inspect
import re
from typing import Any

from eukern import kernels
from eukern.encoding.fingerprints import Fingerprint

_CALL = re.compile(r"\s*([A-Za-z][A-Za-z_-]*)\s*(?:\((.*)\))?\s*")


def stock_kernels() -> dict[str, type]:
    """The kernels and families that can be made with no argument, by their command-line names."""
    found = {}
    for name in kernels.__all__:
        made = getattr(kernels, name)
        if not isinstance(made, type) or inspect.isabstract(made):
            continue
        parameters = inspect.signature(made).parameters.values()
        if all(parameter.default is not parameter.empty for parameter in parameters):
            found[re.sub("(?<=[a-z])(?=[A-Z])", "-", name).lower()] = made
    return found


def find_kernel(text: str) -> Any:
    """The stock kernel that the text names, or None if it names none."""
    match = _CALL.fullmatch(text)
    classes = {_letters(name): made for name, made in stock_kernels().items()}
    classes["rbf"] = kernels.Gaussian
    if not match or _letters(match[1]) not in classes:
        return None
    return _made(classes[_letters(match[1])], match[2] or "", match[1])


def make_kernel(text: str) -> Any:
    kernel = find_kernel(text)
    if kernel is None:
        raise ValueError(f"Unknown kernel {text!r}. The kernels are {', '.join(stock_kernels())}.")
    return kernel


def fingerprint_settings(text: str | None) -> Fingerprint:
    return _made(Fingerprint, text or "", "--fingerprint")


def _letters(name: str) -> str:
    return re.sub("[-_]", "", name.lower())


def _made(made: Any, arguments: str, label: str) -> Any:
    known = [field.name for field in dataclasses.fields(made)]
    settings = {}
    for argument in filter(str.strip, arguments.split(",")):
        name, _, value = (part.strip() for part in argument.partition("="))
        if name not in known or (number := _value(value)) is None:
            takes = f"{', '.join(known)} as NAME=NUMBER, true or false" if known else "no settings"
            raise ValueError(f"{label} takes {takes}, not {argument.strip()!r}.")
        settings[name] = number
    try:
        return made(**settings)
    except TypeError as error:
        raise ValueError(f"{label}: {error}") from None


def _value(text: str) -> float | None:
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower())
