from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from eukern import KernelRegressor, load
from eukern.cli import folds
from eukern.cli.options import ColumnOptions, FileOptions, FoldOptions, ModelOptions
from eukern.cli.training import Study, load_dataset


@pytest.fixture
def fold_of(tmp_path, write):
    """The fold of each row of these columns."""

    def fold_of(options, **columns):
        write("data.csv", **columns)
        settings = (ColumnOptions(targets=["y"]), options, ModelOptions(), FileOptions())
        data = load_dataset(Study(tmp_path / "data.csv", *settings))
        found = np.full(len(data.y), -1)
        for number, fold in enumerate(folds.make_folds(data, options, 0).folds):
            assert sorted([*fold.train, *fold.test]) == list(range(len(data.y)))
            found[fold.test] = number
        return found

    return fold_of


def test_folds_are_even_and_spread_the_classes(fold_of, rng):
    found = fold_of(FoldOptions(), x=rng.random(50), y=["rare"] * 5 + ["common"] * 45)
    assert sorted(found[:5]) == [0, 1, 2, 3, 4]
    assert np.bincount(found).tolist() == [10] * 5


def test_groups_and_equal_rows_stay_together(fold_of, rng):
    x, batch = rng.random(60), np.arange(60) // 3
    x[59] = x[0]
    found = fold_of(FoldOptions(group="batch"), x=x, batch=batch, y=rng.random(60))
    assert (found.reshape(20, 3) == found[::3, None]).all()
    assert found[0] == found[59] and len(set(found)) == 5


def test_scaffolds_and_spellings_stay_together(fold_of, rng):
    smiles = [
        "c1ccccc1C",
        "OCc1ccccc1",
        "C1CCCCC1N",
        "C1CCCCC1O",
        "CCO",
        "CCCN",
        "n1ccccc1",
        "Cc1ccncc1",
    ]
    found = fold_of(FoldOptions(folds=4, scaffold=True), smiles=smiles, y=rng.random(8))
    assert (found[::2] == found[1::2]).all() and len(set(found)) == 4
    found = fold_of(
        FoldOptions(), smiles=["CCO", "OCC", "C(C)O", "CN", "CF", "CS"], y=rng.random(6)
    )
    assert len(set(found[:3])) == 1 and len(set(found)) == 4


def test_a_split_gives_the_scores_of_the_same_fit_in_python(eukern, write, rng):
    x, weight = rng.normal(size=60), rng.integers(1, 4, 60)
    y, part = x**2 + rng.normal(0, 0.1, 60), ["Train"] * 40 + ["test"] * 15 + ["valid"] * 5
    write("data.csv", x=x, y=y, w=weight, part=part)
    result = eukern(
        "evaluate data.csv -t y --weight w --split-column part -o held.csv --json"
    ).json()
    model = KernelRegressor().fit(x[:40, None], y[:40], sample_weight=weight[:40])
    pair, weights = (y[40:55], model.predict(x[40:55, None])), {"sample_weight": weight[40:55]}
    assert result["pooled"]["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(*pair, **weights)
    )
    assert result["pooled"]["r2"] == pytest.approx(metrics.r2_score(*pair, **weights))
    guess = np.full(15, np.average(y[:40], weights=weight[:40]))
    assert result["baseline"]["mae"] == pytest.approx(
        metrics.mean_absolute_error(pair[0], guess, **weights)
    )
    held = pd.read_csv("held.csv")
    np.testing.assert_allclose(held["prediction"][40:55], pair[1], atol=1e-8)
    assert len(held) == 60 and held["problem"].notna().sum() == 45


def test_class_scores_match_scikit_learn_even_with_a_class_of_one_row(eukern, write, samples):
    write("data.csv", size=samples["size"], grade=["alone", *samples["grade"][1:]])
    pooled = eukern("evaluate data.csv -t grade --folds 2 -o held.csv --json").json()["pooled"]
    held = pd.read_csv("held.csv")
    shares, pair = (
        held.filter(like="probability").to_numpy(),
        (held["observed"], held["prediction"]),
    )
    assert shares[0, 0] == 0
    assert pooled["accuracy"] == pytest.approx(metrics.accuracy_score(*pair))
    assert pooled["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert pooled["roc_auc"] == pytest.approx(
        metrics.roc_auc_score(pair[0], shares, multi_class="ovr")
    )
    own = shares[np.arange(40), np.unique(pair[0], return_inverse=True)[1]]
    assert pooled["log_loss"] == pytest.approx(-np.log(np.maximum(own, 1e-15)).mean())


def test_repeated_rows_do_not_flatter_the_estimate(eukern, write, rng):
    x, y = np.tile(rng.random((2, 40)), 3)
    write("data.csv", x=x, y=y)
    result = eukern("fit data.csv -t y --folds 2 -o m.eukern --json").json()
    assert result["estimate"]["pooled"]["r2"] < 0.1


def test_the_estimate_is_bounded_on_many_rows_and_kept_in_the_model(
    eukern, write, rng, monkeypatch
):
    monkeypatch.setattr(folds, "ALL_FOLDS_UP_TO", 10)
    monkeypatch.setattr(folds, "MOST_TRAINING_ROWS", 35)
    x = rng.random(100)
    write("data.csv", x=x, y=["?", *x[1:] * 2])
    result = eukern("fit data.csv -t y -o m.eukern --json").json()
    assert "35 rows predict 10 others" in result["estimate"]["method"]
    assert result["skipped"] == [{"line": 2, "id": None, "reason": "y is missing (?)"}]
    metadata = load("m.eukern").metadata_
    assert metadata["ids"] == list(range(2, 101))
    held = metadata["held_out"]
    assert len(held["std"]) == 10
    np.testing.assert_allclose(held["predicted"], held["observed"], atol=0.05)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["yes", "no"] * 20, "classification"),
        (["TRUE", "false", "true", "False"] * 10, "classification"),
        ([1, 2, 10, 2.0] * 10, "classification"),
        (range(40), "regression"),
        ([0.5, 1.5, 2.5, 3.5] * 10, "regression"),
    ],
)
def test_the_task_is_inferred(tmp_path, write, y, task):
    write("data.csv", x=range(0, 400, 10), y=y)
    settings = (ColumnOptions(targets=["Y"]), FoldOptions(), ModelOptions(), FileOptions())
    data = load_dataset(Study(tmp_path / "data.csv", *settings))
    assert data.task == task
    assert len(set(data.y)) == len({str(value).lower().removesuffix(".0") for value in y})


def test_sequences_go_from_fasta_to_predictions(eukern, rng):
    sequences = ["".join(rng.choice(list("ACGT"), 12)) + "GGGGGG" * (at % 2) for at in range(32)]
    entries = (
        f">s{at} {'bound' if at % 2 else 'free'}\n{text}\n" for at, text in enumerate(sequences)
    )
    Path("sites.fa").write_text("".join(entries))
    eukern("fit sites.fa -t description --no-estimate -o m.eukern")
    Path("new.fa").write_text(">a\nacgtacgtacgtgggggg\n>b\n>c\nACTTACATACAT\n")
    rows = eukern("predict m.eukern new.fa").rows()
    assert [(row["id"], row["prediction"]) for row in rows] == [
        ("a", "bound"),
        ("b", ""),
        ("c", "free"),
    ]
