"""Which column of a file is the target, the id, a feature and so on."""

import fnmatch
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from eukern.cli.options import ColumnOptions, FoldOptions
from eukern.data.column_types import KINDS
from eukern.data.table import some
from eukern.readers.smiles import names_smiles
from eukern.readers.source import Source, name_key


@dataclass(frozen=True)
class Roles:
    """Positions of columns.

    Attributes
    ----------
    special
        By flag: the columns of --target, --id, --weight, --group and so on.
    kinds, levels
        What the user declared of the features.
    """

    special: dict[str, int]
    features: list[int]
    kinds: dict[int, str]
    levels: dict[int, list[str]]


def named_columns(columns: ColumnOptions, folds: FoldOptions) -> dict[str, str]:
    """By flag, the columns that have a role other than that of a feature."""
    named = {
        "--target": columns.target,
        "--id": columns.identifier,
        "--weight": columns.weight,
        "--group": folds.group,
        "--fold-column": folds.fold_column,
        "--split-column": folds.split_column,
    }
    return {flag: name for flag, name in named.items() if name is not None}


def assign_roles(source: Source, columns: ColumnOptions, folds: FoldOptions) -> Roles:
    special = {
        flag: source.find(name, flag) for flag, name in named_columns(columns, folds).items()
    }
    if "--target" not in special:
        if source.target is None:
            raise ValueError(f"Name the column to predict with --target. {source.hint('')}")
        special["--target"] = source.target
    for flag, position in special.items():
        if flag != "--target" and position == special["--target"]:
            raise ValueError(f"{source.names[position]!r} is both the target and {flag}.")
    kinds, levels = _declarations(source, columns, special)
    identifier = default_identifier(source)
    if identifier is not None and identifier not in (*kinds, special["--target"]):
        special.setdefault("--id", identifier)
    kinds |= dict.fromkeys(select_columns(source, columns.ignore or [], "--ignore"), "ignore")
    # Molecules are often their own names, and a declared column is a feature whatever else it is.
    apart = {*special.values(), *source.aside} - kinds.keys()
    if (named := special.get("--id")) is not None and names_smiles(source.names[named]):
        apart.discard(named)
    features = [
        at for at in range(len(source.names)) if at not in apart and kinds.get(at) != "ignore"
    ]
    counts = Counter(source.names[position] for position in features)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(
            f"{source.label} has several columns named {some(repeated)}. Rename or --ignore them."
        )
    return Roles(special, features, kinds, levels)


def default_identifier(source: Source) -> int | None:
    """The column named "id", or the one that names the rows by the format's convention."""
    return next(iter(source.matches("id")), source.identifier)


def select_columns(source: Source, choices: Iterable[str], flag: str) -> list[int]:
    """The columns that names, patterns, or lists of them with commas stand for."""
    found: list[int] = []
    for choice in choices:
        for part in [choice] if source.matches(choice) else choice.split(","):
            positions = source.matches(part)
            if not positions and any(mark in part for mark in "*?"):
                pattern = name_key(part).replace("[", "[[]")
                keys = enumerate(map(name_key, source.names))
                positions = [at for at, key in keys if fnmatch.fnmatchcase(key, pattern)]
            found += positions or [source.find(part, flag)]
    return list(dict.fromkeys(found))


def _declarations(
    source: Source, columns: ColumnOptions, special: dict[str, int]
) -> tuple[dict[int, str], dict[int, list[str]]]:
    kinds, levels = {}, {}
    reserved = {*special.values(), *source.aside, default_identifier(source)}  # from patterns
    for declaration in [
        *(columns.types or []),
        *(f"{name}=smiles" for name in columns.smiles or []),
    ]:
        name, _, listed = declaration.partition("=ordered:")
        name, _, kind = (name, "", "ordered") if listed else declaration.rpartition("=")
        kind = kind.strip().lower()
        if not name or kind not in KINDS:
            raise ValueError(
                f"--type takes COLUMN=KIND, not {declaration!r}. The kinds are {', '.join(KINDS)}."
            )
        exact = source.matches(name)
        if special["--target"] in exact:
            raise ValueError(f"{name!r} is the target, so it takes --task, not a type.")
        for position in select_columns(
            source, [name], "--smiles" if kind == "smiles" else "--type"
        ):
            if exact or position not in reserved:
                kinds[position] = kind
                if listed:
                    levels[position] = [level.strip() for level in listed.split(",")]
    return kinds, levels
