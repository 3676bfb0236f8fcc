import csv
import io
import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from eukern.cli import main


@pytest.fixture
def eukern(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder. It must end with the given status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(
            out=out,
            err=err,
            json=lambda: json.loads(out),
            rows=lambda: list(csv.DictReader(io.StringIO(out))),
        )

    return run


@pytest.fixture
def write(tmp_path):
    """Write columns as a CSV file in that folder."""

    def write(name, **columns):
        with Path(tmp_path, name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

    return write


@pytest.fixture(scope="session")
def samples():
    rng = np.random.default_rng(0)
    size, site = rng.normal(size=40).round(2), rng.choice(["1", "2", "None", "north"], 40)
    y = (size + (site == "2") + rng.normal(0, 0.1, 40)).round(2)
    return {
        "id": [f"{at:03}" for at in range(40)],
        "size": size,
        "site": site,
        "y": y,
        "grade": np.array(["low", "mid", "high"])[np.digitize(y, [-0.3, 0.6])],
    }


@pytest.fixture(scope="session")
def fitted(tmp_path_factory, samples):
    folder = tmp_path_factory.mktemp("models")
    rows = zip(*samples.values(), strict=True)
    with (folder / "train.csv").open("w", newline="") as file:
        csv.writer(file).writerows([samples, *rows])
    for target, other in (("y", "grade"), ("grade", "y")):
        options = f"--target {target} --ignore {other} --folds 2 --missing n.d."
        model = folder / f"{target}.eukern"
        assert main(["fit", str(folder / "train.csv"), *options.split(), "-o", str(model)]) == 0
    return folder


@pytest.fixture
def models(fitted, tmp_path):
    """train.csv, y.eukern and grade.eukern in the test's folder."""
    for path in fitted.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
