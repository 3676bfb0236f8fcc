"""The commands and their help. Each imports its work on demand, so that --help is quick."""

from pathlib import Path
from typing import Annotated

import typer

from eukern import __version__
from eukern.cli.options import (
    AsJson,
    ColumnOptions,
    FileOptions,
    FoldOptions,
    ModelOptions,
    Resources,
    option,
    with_groups,
)

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_DATA_HELP = (
    "A spreadsheet, or a CSV, TSV, Parquet, ARFF, LIBSVM, FASTA or SMILES file; - is a pipe."
)
_OUTPUTS = ".csv, .tsv, .jsonl (each may add .gz), .xlsx or .parquet"
Data = Annotated[Path, typer.Argument(metavar="DATA", help=_DATA_HELP)]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from eukern fit.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"eukern {__version__}")
        raise typer.Exit


@app.callback()
def eukern(
    version: Annotated[
        bool,
        option("--version", None, "Print the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Kernel machines that learn their kernel: from a file to a model, predictions and a report.

    \b
    eukern fit data.xlsx --target yield -o model.eukern
    eukern predict model.eukern new.xlsx -o predictions.csv
    eukern report model.eukern -o report.html
    """


@app.command()
@with_groups
def fit(
    data: Data,
    output: Annotated[Path, option("--output -o", "MODEL", "The model file to write.")],
    columns: ColumnOptions,
    folds: FoldOptions,
    settings: ModelOptions,
    file: FileOptions,
    resources: Resources,
    no_estimate: Annotated[
        bool, option("--no-estimate", None, "Skip the estimate of the error, which refits.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Learn a model from a file, and estimate its error.

    Example: eukern fit assay.csv --target pIC50 --smiles structure --id compound -o assay.eukern
    """
    from eukern.cli.fit import run
    from eukern.cli.training import Study

    study = Study(data, columns, folds, settings, file)
    run(study, output, resources, estimate=not no_estimate, as_json=as_json)


@app.command()
@with_groups
def predict(
    model: Model,
    data: Data,
    file: FileOptions,
    resources: Resources,
    output: Annotated[
        Path | None, option("--output -o", "FILE", f"{_OUTPUTS}. By default, CSV is printed.")
    ] = None,
    identifier: Annotated[
        str | None, option("--id", "COLUMN", "The column that names each row (default: as at fit).")
    ] = None,
    keep: Annotated[
        list[str] | None,
        option("--keep", "COLUMN", "Columns to copy: a name, a list, or '*' for all. Repeatable."),
    ] = None,
    interval: Annotated[
        float | None, option("--interval", "LEVEL", "The level of the interval (default 0.9).")
    ] = None,
    positive: Annotated[
        str | None,
        option("--positive", "CLASS", "The class of interest: give its probability only."),
    ] = None,
    threshold: Annotated[
        float | None,
        option("--threshold", "P", "Predict the --positive class from this probability upwards."),
    ] = None,
    brief: Annotated[
        bool, option("--brief", None, "Skip intervals, nearest rows and flags, which is faster.")
    ] = False,
    as_json: Annotated[
        bool, option("--json", None, "Print rows as JSON Lines or, with --output, a JSON summary.")
    ] = False,
) -> None:
    """Predict each row of a file. A row that cannot be read is left blank, with the reason.

    Example: eukern predict assay.eukern library.smi --keep smiles -o ranked.csv
    """
    from eukern.cli.answers import Question
    from eukern.cli.predict import Copied, run

    output = None if str(output) == "-" else output
    question = Question(interval, positive, threshold, brief)
    run(model, data, output, Copied(identifier, keep or []), question, file, resources, as_json)


@app.command()
@with_groups
def evaluate(
    data: Data,
    columns: ColumnOptions,
    folds: FoldOptions,
    settings: ModelOptions,
    file: FileOptions,
    resources: Resources,
    output: Annotated[
        Path | None, option("--output -o", "FILE", f"Write the held-out predictions: {_OUTPUTS}.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score models on held-out rows, fold by fold, beside a simple baseline.

    Example: eukern evaluate assay.csv --target pIC50 --smiles structure --scaffold
    """
    from eukern.cli.evaluate import run
    from eukern.cli.training import Study

    run(Study(data, columns, folds, settings, file), output, resources, as_json=as_json)


@app.command()
@with_groups
def report(
    model: Model,
    output: Annotated[Path, option("--output -o", "FILE", "The HTML page to write.")],
    file: FileOptions,
    data: Annotated[
        Path | None,
        option("--data", "DATA", "Rows to score (default: the held-out predictions of the fit)."),
    ] = None,
    target: Annotated[
        str | None, option("--target -t", "COLUMN", "The true values in DATA (default: as at fit).")
    ] = None,
    title: Annotated[str | None, option("--title", "TEXT", "The heading of the page.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page on what a model learned and how well it predicts.

    Example: eukern report assay.eukern -o assay.html
    """
    from eukern.cli.report import run

    run(model, output, data, target, title, file, as_json=as_json)


@app.command("check-kernel", context_settings={"ignore_unknown_options": True})
def check_kernel(
    kernel: Annotated[
        str, typer.Argument(metavar="KERNEL", help="A stock kernel's name, or a formula in quotes.")
    ],
    bits: Annotated[int, option("--bits -n", "N", "The length of the bit vectors.", min=1)],
    layer: Annotated[
        int | None, option("--layer", "P", "Test only vectors with this many ones.", min=0)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Prove or refute that a function of bit vectors is a kernel.

    In a formula, p and q count the ones of two vectors, t the ones that they share, d the bits in
    which they differ, and n all bits. Example: eukern check-kernel "t / max(p, q)" --bits 12
    """
    from eukern.cli.check_kernel import run

    run(kernel, bits, layer, as_json=as_json)


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Learn a kernel on handwritten digits, beside scikit-learn's SVC."""
    from eukern.cli.demo import run

    run(as_json=as_json)
