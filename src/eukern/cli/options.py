"""The groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any, Literal

import typer


def option(name: str, metavar: str | None, text: str, panel: str | None = None, **more: Any) -> Any:
    more |= {"show_default": False, "rich_help_panel": panel}
    return typer.Option(*name.split(), metavar=metavar or "", help=text, **more)


_column = functools.partial(option, panel="Columns")
_model = functools.partial(option, panel="Model")
_held = functools.partial(option, panel="Held-out rows")
_file = functools.partial(option, panel="Reading the file (worked out unless you say)")
_machine = functools.partial(option, panel="Resources")

# fmt: off
AsJson = Annotated[bool, option("--json", None, "Print the result as JSON.")]


@dataclass(frozen=True)
class ColumnOptions:
    targets: Annotated[list[str] | None, _column("--target -t", "COLUMN",
        "The column to predict. ARFF and LIBSVM files have a default.")] = None
    task: Annotated[Literal["regression", "classification"] | None, _column("--task", "TASK",
        "regression or classification. Inferred from the target.")] = None
    types: Annotated[list[str] | None, _column("--type", "COLUMN=KIND",
        "bit, category, ordered, ordered:low,mid,high, count, dosage, number, date, text, smiles "
        "or ignore. COLUMN may be a pattern such as 'snp*'. Repeatable.")] = None
    smiles: Annotated[list[str] | None, _column("--smiles", "COLUMN",
        "A column of molecules. Repeatable.")] = None
    identifier: Annotated[str | None, _column("--id", "COLUMN",
        "The column that names each row.")] = None
    ignore: Annotated[list[str] | None, _column("--ignore", "COLUMN",
        "Columns to leave out: a name, a pattern, or a list with commas. Repeatable.")] = None
    weight: Annotated[str | None, _column("--weight", "COLUMN",
        "How much each row counts.")] = None

    @property
    def target(self) -> str | None:
        # If the last one won, the others would be learned from as features.
        if self.targets and len(set(self.targets)) > 1:
            raise ValueError("A model has one --target. Fit one for each, and --ignore the others.")
        return self.targets[0] if self.targets else None


@dataclass(frozen=True)
class FoldOptions:
    folds: Annotated[int | None, _held("--folds", "K",
        "The number of folds (default 5).", min=2)] = None
    group: Annotated[str | None, _held("--group", "COLUMN",
        "Hold out together the rows that share this value, such as a batch.")] = None
    scaffold: Annotated[bool, _held("--scaffold", None,
        "Hold out together the molecules that share a Bemis-Murcko scaffold.")] = False
    fold_column: Annotated[str | None, _held("--fold-column", "COLUMN",
        "Hold out each value of this column in turn.")] = None
    split_column: Annotated[str | None, _held("--split-column", "COLUMN",
        "Learn from the rows marked train, and score those marked test.")] = None


@dataclass(frozen=True)
class ModelOptions:
    kernel: Annotated[list[str] | None, _model("--kernel", "NAME",
        "A stock kernel, such as tanimoto or 'gaussian(sigma=3)'. Repeat it to learn a mixture. "
        "By default the kernel is learned.")] = None
    criterion: Annotated[str | None, _model("--criterion", "NAME",
        "What learns the kernel: loo, evidence, alignment or margin.")] = None
    loss: Annotated[str | None, _model("--loss", "NAME",
        "squared, absolute, huber, epsilon_insensitive or pinball; logistic or hinge.")] = None
    C: Annotated[float | None, _model("--C -C", "NUMBER",
        "The weight of the loss. By default it is learned.")] = None
    epsilon: Annotated[float | None, _model("--epsilon", "NUMBER",
        "The width of the epsilon_insensitive or huber loss.")] = None
    quantile: Annotated[float | None, _model("--quantile", "NUMBER",
        "The quantile that the pinball loss predicts.")] = None
    balanced: Annotated[bool, _model("--balanced", None,
        "Weight the classes equally, however many rows each has.")] = False
    solver: Annotated[str | None, _model("--solver", "NAME",
        "cholesky, newton, dual, cg, decomposition, nystrom, sgd or pegasos.")] = None
    fingerprint: Annotated[str | None, _model("--fingerprint", "SETTINGS",
        "For SMILES, such as radius=3,n_bits=1024,counts=false,chirality=true.")] = None
    seed: Annotated[int, _model("--seed", "N",
        "The seed of the folds and the fit (default 0).", min=0)] = 0


@dataclass(frozen=True)
class Resources:
    jobs: Annotated[int | None, _machine("--jobs -j", "N",
        "How many cores to use (default: all).")] = None
    max_memory: Annotated[str | None, _machine("--max-memory", "SIZE",
        "Working memory, such as 2GB (default: half of what is free).")] = None
    scheduler: Annotated[str | None, _machine("--scheduler", "ADDRESS",
        "Compute on the Dask cluster whose scheduler is at this address.")] = None


@dataclass(frozen=True)
class FileOptions:
    sheet: Annotated[str | None, _file("--sheet", "NAME",
        "The sheet of a workbook, by name or number.")] = None
    header_row: Annotated[int | None, _file("--header-row", "N",
        "The row that names the columns, or 0 if none does.", min=0)] = None
    decimal: Annotated[Literal["point", "comma"] | None, _file("--decimal", "MARK",
        "point or comma.")] = None
    dates: Annotated[Literal["day-first", "month-first"] | None, _file("--dates", "ORDER",
        "day-first or month-first.")] = None
    missing: Annotated[list[str] | None, _file("--missing", "TEXT",
        "Other text that means a missing value, such as n.d. or -999. Repeatable.")] = None
    not_missing: Annotated[list[str] | None, _file("--not-missing", "TEXT",
        "Text such as NA that is a real value in this file. Repeatable.")] = None
    delimiter: Annotated[str | None, _file("--delimiter", "CHARACTER",
        "What separates the cells: one character, tab or space.")] = None
    encoding: Annotated[str | None, _file("--encoding", "NAME",
        "Such as cp1251 or shift-jis.")] = None
    format: Annotated[
        Literal["csv", "tsv", "xlsx", "parquet", "arff", "libsvm", "fasta", "smiles"] | None,
        _file("--format", "NAME", "csv, tsv, xlsx, parquet, arff, libsvm, fasta or smiles.")] = None
# fmt: on


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's dataclass arguments as options of their own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [p for name in own for p in (fields[name].values() if name in groups else [own[name]])]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
