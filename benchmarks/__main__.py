"""Runs one benchmark: a module here with a `run(data)` function."""

import argparse
import pkgutil
from importlib import import_module
from pathlib import Path

from benchmarks.common import describe_machine

HELPERS = {"__main__", "common", "peers"}


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [module.name for module in modules if module.name not in HELPERS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("name", choices=names)
    parser.add_argument("parts", nargs="*", help="run only these parts or data sets")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of data sets")
    arguments = parser.parse_args()
    print(describe_machine(), flush=True)
    import_module(f"benchmarks.{arguments.name}").run(arguments.data, *arguments.parts)


if __name__ == "__main__":
    main()
