import subprocess
import sys
from pathlib import Path

import pytest

import eukern as package
from eukern.cli import demo, fit

FIT = "fit train.csv -o m.eukern"


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("fti", 2, "Did you mean 'fit'"),
        ("fit train.csv -t y", 2, "--output"),
        (f"{FIT} -t y --task guess", 2, "'regression'"),
        ("fit none.csv -t y -o m.eukern", 1, "none.csv: no such file"),
        ("fit . -t y -o m.eukern", 1, "is a folder"),
        (FIT, 1, "--target"),
        (f"{FIT} -t grad", 1, "Did you mean 'grade'"),
        (f"{FIT} -t id", 1, "--task classification"),
        (f"{FIT} -t grade --task regression", 1, "which is not a number"),
        (f"{FIT} -t y --weight y", 1, "both the target and --weight"),
        (f"{FIT} -t y --type size=big", 1, "COLUMN=KIND"),
        (f"{FIT} -t y --type grade=ordered", 1, "grade=ordered:"),
        (f"{FIT} -t y --type grade=ordered:low,high", 1, "'mid'"),
        (f"{FIT} -t y --ignore '*'", 1, "no column left"),
        (f"{FIT} -t y --scaffold", 1, "--smiles"),
        (f"{FIT} -t y --sheet 1", 1, "workbooks"),
        (f"{FIT} -t y --kernel gauss", 1, "gaussian"),
        (f"{FIT} -t y --kernel 'gaussian(width=1)'", 1, "sigma"),
        (f"{FIT} -t y --loss hinge", 1, "'squared'"),
        (f"{FIT} -t y --balanced", 1, "does not apply to regression"),
        (f"{FIT} -t y --max-memory lots", 1, "--max-memory must"),
        (f"{FIT} -t y --group site --folds 5", 1, "5 folds cannot be made"),
        (f"{FIT} -t y --fold-column site --folds 3", 1, "cannot go with"),
        (f"{FIT} -t y --split-column site", 1, "marked train and test"),
        ("fit train.csv -t y -o train.csv", 1, "would overwrite"),
        ("fit train.csv -t y -o none/m.eukern", 1, "no folder"),
        ("predict train.csv y.eukern", 1, "model first"),
        ("predict y.eukern y.eukern", 1, "is a model"),
        ("predict y.eukern train.csv --keep colour", 1, "no column 'colour'"),
        ("predict y.eukern train.csv --header-row 0", 1, "lacks 2 columns"),
        ("predict y.eukern train.csv -o grade.eukern", 1, "end its name in"),
        ("predict y.eukern train.csv --interval 95", 1, "0.95"),
        ("predict y.eukern train.csv --threshold 0.5", 1, "need classes"),
        ("predict grade.eukern train.csv --threshold 0.5", 1, "needs --positive"),
        ("predict grade.eukern train.csv --positive top", 1, "'high', 'low', 'mid'"),
        ("report y.eukern -o train.csv", 1, "web page"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(eukern, line, status, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    errors = [text for text in eukern(line, status).err.splitlines() if text[:8] != "warning:"]
    assert len(errors) == 1 and errors[0].startswith("error: ") and cause in errors[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_and_version_import_nothing_heavy():
    script = (
        "import sys; from eukern.cli import main;"
        "assert [main([*a]) for a in ([], ['--version'], ['fit', '-h'])] == [0, 0, 0];"
        "assert not {'numba', 'sklearn', 'numpy'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    assert f"eukern {package.__version__}" in printed and "check-kernel" in printed


def test_warnings_are_single_lines_and_users_text_is_inert(eukern, write):
    name = "[red]\x1b[2Jx"
    write("data.csv", **{name: [f"A{at:04}" for at in range(25)]}, x=range(0, 250, 10), y=range(25))
    result = eukern("evaluate data.csv -t y --folds 2")
    assert "[red]\\x1b[2Jx" in result.out and "\x1b" not in result.out + result.err
    assert all(line.startswith("warning: ") for line in result.err.splitlines())
    assert result.err.count("--id") == result.err.count("too few") == 1


@pytest.mark.parametrize(("raised", "status"), [(KeyboardInterrupt, 130), (KeyError("odd"), 1)])
def test_an_interruption_or_a_bug_shows_no_traceback(eukern, monkeypatch, raised, status):
    def fail(study):
        raise raised

    monkeypatch.setattr(fit, "load_dataset", fail)
    assert len(eukern(f"{FIT} -t y", status).err.splitlines()) == (status == 1)


def test_the_demo_compares_with_svc(eukern, monkeypatch):
    pixels, digits = demo.load_digits(n_class=3, return_X_y=True)
    monkeypatch.setattr(demo, "load_digits", lambda **_: (pixels[:120], digits[:120]))
    monkeypatch.setattr(demo, "GRID", {"C": [1]})
    lines = eukern("demo").out.splitlines()
    scores = [
        float(line.split()[-3]) for line in lines if line.startswith(("  eukern", "  scikit"))
    ]
    assert len(scores) == 3 and min(scores) > 0.9
    shares = [float(line.split("%")[0].split()[-1]) for line in lines if "%" in line]
    assert sum(shares) == pytest.approx(100, abs=1)


@pytest.mark.usefixtures("models")
def test_a_failed_estimate_does_not_lose_the_model(eukern, monkeypatch):
    def fail(*_, **__):
        raise MemoryError("No room.")

    monkeypatch.setattr(fit, "validate", fail)
    assert "not estimated: No room." in eukern(f"{FIT} -t y").err
    assert "held_out" not in package.load("m.eukern").metadata_
