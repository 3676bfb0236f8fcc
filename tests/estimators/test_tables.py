import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import fingerprints, mixed_table, rmse
from scipy import sparse

from eukern import Fingerprint, KernelClassifier, KernelRegressor, kernels
from eukern.data.conversion import as_table
from eukern.encoding.coordinates import NumberScale
from eukern.estimators.screening import row_problems


def every_kind(rows, rng):
    grades = ["low", "mid", "high"]
    return pd.DataFrame(
        {
            "flag": rng.random(rows) < 0.5,
            "colour": rng.choice(["red", "green", None], rows),
            "grade": pd.Categorical(rng.choice(grades, rows), grades, ordered=True),
            "mass": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "written": [f"2021-03-{day:02}" for day in rng.integers(1, 29, rows)],
            "code": [f"00{level}" for level in rng.integers(3, size=rows)],
            "peptide": ["".join(rng.choice(list("ACDEF"), 9)) for _ in range(rows)],
            "same": 1.5,
        }
    )


def test_types_are_inferred_and_polars_agrees_with_pandas(rng):
    frame = every_kind(200, rng)
    y = frame.grade.cat.codes + (frame.day - frame.day.min()).dt.days / 300
    model = KernelRegressor().fit(frame[:150], y[:150])
    assert list(model.column_types_.values()) == [
        "bit", "category", "ordered", "number", "date", "date", "category", "text", "number",
    ]  # fmt: skip
    assert model.score(frame[150:], y[150:]) > 0.99
    polars = pl.from_pandas(frame).with_columns(
        pl.col("grade").cast(pl.String).cast(pl.Enum(["low", "mid", "high"]))
    )
    again = KernelRegressor().fit(polars[:150], y[:150].to_numpy())
    np.testing.assert_array_equal(again.predict(polars), model.predict(frame))


def test_columns_are_matched_by_name_and_ignored_ones_may_be_absent():
    frame, y = mixed_table(60)
    model = KernelRegressor(column_types={"name": "ignore"})
    expected = model.fit(frame.assign(name=np.arange(60)), y).predict(frame.assign(name="?"))
    shuffled = frame[frame.columns[::-1]].assign(extra=1)
    np.testing.assert_array_equal(model.predict(shuffled), expected)
    np.testing.assert_allclose(model.function_(frame.assign(name=0)) + model.intercept_, expected)
    np.testing.assert_array_equal(model.kernel_(shuffled), model.kernel_(frame))
    assert model.feature_importances_[-1] == 0


def test_a_category_is_the_same_as_a_number_or_as_text(rng):
    levels = rng.integers(5, size=80)
    frame = pd.DataFrame({"site": levels, "x": rng.normal(size=80)})
    model = KernelRegressor(column_types={"site": "category"}).fit(frame, levels % 2)
    for site in (levels.astype(float), levels.astype(str), pd.Categorical(levels)):
        np.testing.assert_array_equal(model.predict(frame.assign(site=site)), model.predict(frame))


def test_thousands_of_levels_and_unseen_ones(rng):
    levels = rng.integers(2000, size=5000)
    frame = pd.DataFrame({"shop": [f"s{level}" for level in levels], "x": rng.normal(size=5000)})
    y = rng.normal(size=2000)[levels] + frame.x
    model = KernelRegressor().fit(frame[:4500], y[:4500])
    assert model.column_types_["shop"] == "category"
    assert model.score(frame[4500:], y[4500:]) > 0.8
    unseen = frame[:200].assign(shop="new")
    assert rmse(model.predict(unseen), unseen.x) < 0.3
    assert model.out_of_domain(unseen).all()


@pytest.mark.parametrize("values", [np.arange(50) + 1000, [f"ID-{n:04}" for n in range(50)]])
def test_an_identifier_draws_a_warning(values):
    frame, y = mixed_table(50)
    with pytest.warns(UserWarning, match="column 'key' looks like an identifier"):
        KernelRegressor().fit(frame.assign(key=values), y)


def test_ordered_levels_can_be_listed(rng):
    levels = list("qwertyuiop")
    position = rng.choice([0, 1, 2, 3, 5, 6, 7, 8, 9], 90)
    frame = pd.DataFrame({"size": np.array(levels)[position]})
    model = KernelRegressor(column_types={"size": levels})
    model.fit(frame, position + 0.1 * rng.normal(size=90))
    assert model.predict(pd.DataFrame({"size": ["t"]})) == pytest.approx(4, abs=0.4)


@pytest.mark.parametrize("fractional", [False, True])
def test_dosages_do_not_depend_on_the_allele(rng, fractional):
    X = rng.binomial(2, rng.uniform(0.1, 0.9, 40), (700, 40)).astype(float)
    X = np.clip(X + fractional * rng.normal(0, 0.1, X.shape), 0, 2)
    y = X @ rng.normal(size=40) + rng.normal(size=700)
    X[rng.random(X.shape) < 0.01] = np.nan
    flipped = np.where(rng.random(40) < 0.5, 2 - X, X)
    one, other = (
        KernelRegressor(column_types="dosage").fit(Z[:650], y[:650]).predict(Z[650:])
        for Z in (X, flipped)
    )
    np.testing.assert_allclose(one, other, atol=1e-6)
    assert np.corrcoef(one, y[650:])[0, 1] > 0.9


@pytest.mark.parametrize("kind", ["bit", "count", "dosage", "number"])
def test_wide_arrays_are_read_as_one_kind(rng, kind):
    draw = {
        "bit": lambda size: rng.random(size) < 0.1,
        "count": lambda size: rng.poisson(0.2, size),
        "dosage": lambda size: rng.binomial(2, 0.4, size),
        "number": lambda size: rng.normal(size=size),
    }
    X = np.repeat(draw[kind]((300, 25)), 10, axis=1)
    y = X[:, :30].sum(axis=1)
    model = KernelRegressor().fit(X[:250], y[:250])
    assert set(model.column_types_.values()) == {kind}
    assert model.score(X[250:], y[250:]) > 0.7
    assert model.feature_importances_[:30].sum() > 0.7


@pytest.mark.parametrize("kind", ["bit", "count", "number"])
def test_a_million_sparse_columns(rng, kind):
    X, y = fingerprints(200)
    matrix = sparse.csr_array(X.astype(float))
    extra = {
        "bit": 0,
        "count": rng.integers(2, size=matrix.nnz),
        "number": rng.random(matrix.nnz) / 9,
    }
    wide = sparse.csr_array(
        (matrix.data + extra[kind], matrix.indices * 10_000, matrix.indptr), (200, 1_000_000)
    )
    model = KernelRegressor(max_memory="200MB").fit(wide[:150], y[:150])
    assert model.column_types_[0] == kind
    assert model.score(wide[150:], y[150:]) > 0.5


def molecules():
    chains = [(length, end) for length in range(1, 13) for end in ("", "O", "N", "Cl")]
    smiles = ["C" * length + end for length, end in chains]
    return smiles, np.array([0.5 * length - 2 * (end == "O") for length, end in chains])


@pytest.mark.parametrize(
    "options",
    [
        {"column_types": "smiles"},
        {"column_types": Fingerprint(radius=1, n_bits=256)},
        {"column_types": "smiles", "kernel": kernels.Tanimoto()},
    ],
)
def test_smiles(options):
    smiles, y = molecules()
    test = np.arange(48) % 5 == 2
    model = KernelRegressor(**options).fit(np.array(smiles)[~test], y[~test])
    assert model.column_types_ == {0: "smiles"}
    assert model.score(np.array(smiles)[test], y[test]) > 0.9
    assert model.predict(["OCC"]) == model.predict(["CCO"])
    with pytest.raises(ValueError, match="'C1C', which is not a valid SMILES"):
        model.predict(["CC", "C1C"])


def test_row_problems_names_only_the_bad_rows():
    smiles, y = molecules()
    frame = pd.DataFrame({"smiles": smiles, "t": np.linspace(0, 1, 48)})
    model = KernelRegressor(column_types={"smiles": "smiles"}).fit(frame, y)
    new = pd.DataFrame({"smiles": ["CC", "C1C", "CO", None], "t": ["1", "2", "hot", "3"]})
    problems = row_problems(model, as_table(new))
    assert problems[0] is None
    assert ["SMILES" in problems[1], "'hot'" in problems[2], "None" in problems[3]] == [True] * 3

    X, y = fingerprints(40)
    model = KernelRegressor(kernels.Tanimoto()).fit(X, y)
    X[[3, 17], 5] = 2
    assert list(np.flatnonzero(row_problems(model, as_table(X)))) == [3, 17]


def test_a_space_inside_smiles_is_not_taken_for_the_start_of_a_name():
    smiles, y = molecules()
    model = KernelRegressor(column_types="smiles").fit(smiles, y)
    assert np.ptp(model.predict(["CCO", " CCO ", "CCO ethanol"])) == 0
    with pytest.raises(ValueError, match="'CC O', which is not a valid SMILES"):
        model.predict(["CC O"])


def test_rare_repeats_make_counts_but_a_dense_descriptor_does_not():
    rng = np.random.default_rng(0)
    X = 1 * (rng.random((80, 300)) < 0.05)
    y = X[:, :50].sum(axis=1) + 0.1 * rng.normal(size=80)
    X[0, 0] = 2
    model = KernelRegressor().fit(X, y)
    assert set(model.column_types_.values()) == {"count"}
    assert np.isfinite(model.predict(2 * X[:3])).all()

    X[:, 0] = rng.integers(1, 9, 80)
    kinds = KernelRegressor().fit(X, y).column_types_
    assert (kinds[0], kinds[1]) == ("number", "bit")


def test_a_column_that_is_mostly_zero_keeps_its_other_values_apart():
    values = np.concatenate([np.zeros(980), 2.0 ** np.arange(20)])
    scale = NumberScale.fitted_to(0, values, None)
    assert np.diff(np.interp(values[979:], scale.knots, scale.ranks)).min() > 0.02


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_dominance_is_learned_from_dosages(rng, store):
    X = rng.binomial(2, 0.5, (500, 60)).astype(float)
    y = (X == 1) @ rng.normal(size=60) + 0.5 * rng.normal(size=500)
    model = KernelRegressor(column_types="dosage").fit(store(X[:400]), y[:400])
    assert model.score(store(X[400:]), y[400:]) > 0.9


@pytest.mark.parametrize("homozygote", [1, 2])
def test_inbred_lines_have_no_dominance_kernel(rng, homozygote):
    X = homozygote * rng.integers(2, size=(60, 30))
    model = KernelRegressor(column_types="dosage").fit(X, X[:, 0] + rng.normal(size=60))
    assert not any("dominance" in label for label in model.kernel_labels_)


def test_confidence_allows_for_column_weights_learned_from_few_rows():
    squares, excesses = [], []
    for seed in range(100, 106):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(700, 40))
        y = X[:, :5].sum(axis=1) + np.sin(2 * X[:, 0]) + rng.normal(size=700)
        mean, std = KernelRegressor().fit(X[:120], y[:120]).predict(X[120:], return_std=True)
        squares.append(np.mean(((mean - y[120:]) / std) ** 2))
        model = KernelClassifier().fit(X[:120], y[:120] > 0)
        claimed = model.predict_proba(X[120:]).max(axis=1).mean()
        excesses.append(claimed - model.score(X[120:], y[120:] > 0))
    # With no allowance these are 1.58 and 0.096.
    assert 0.7 < np.mean(squares) < 1.3
    assert abs(np.mean(excesses)) < 0.08
