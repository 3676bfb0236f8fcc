import base64
import copy
import html
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics

from eukern import KernelClassifier, KernelRegressor, kernels, load
from eukern.report import write_report
from eukern.report.chart import Chart

pytestmark = pytest.mark.filterwarnings("error")
LEARNED = {"Shape of the kernel", "Weights of the kernels", "Convergence"}


@pytest.fixture
def page(tmp_path):
    def write(model, *rows, **options):
        write_report(model, tmp_path / "report.html", *rows, **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of the page's words: drawing takes most of the time."""
    monkeypatch.setattr(Chart, "svg", lambda chart: b"")


def figures(text):
    """The badge of each figure, by title."""
    return dict(re.findall(r"<h3>(.*?)</h3><span[^>]*>(.*?)</span>", text))


def scores(text):
    return re.findall(r"<dt>([^<]*)</dt><dd><b>(.*?)</b>", text)


def drawn_text(text):
    images = map(base64.b64decode, re.findall(r'base64,([^"]*)"', text))
    return [piece for svg in images for piece in ElementTree.fromstring(svg).itertext()]


def test_regression_scores(regressor, table, page, undrawn):
    X, y = (part[80:] for part in table)
    text, predicted = page(regressor, X, y), regressor.predict(X)
    shown = dict(scores(text))
    for name, score in [
        ("R²", metrics.r2_score),
        ("RMSE", metrics.root_mean_squared_error),
        ("Mean absolute error", metrics.mean_absolute_error),
    ]:
        assert float(shown[name]) == pytest.approx(score(y, predicted), abs=6e-4)
    assert figures(text)["Predicted against observed"] == "Held-out data"
    assert figures(text)["Column importance"] == "Training data"
    assert "<h1>Predicting yield</h1>" in text


def test_classification_scores(classifier, table, labels, page, undrawn):
    X, y = table[0][80:], labels[80:]
    text, guess, chance = page(classifier, X, y), classifier.predict(X), classifier.predict_proba(X)
    assert dict(scores(text)) == {
        "Accuracy": f"{metrics.accuracy_score(y, guess):.1%}",
        "Balanced accuracy": f"{metrics.balanced_accuracy_score(y, guess):.1%}",
        "ROC AUC": f"{metrics.roc_auc_score(y, chance[:, 1]):.3f}",
        "Log loss": f"{metrics.log_loss(y, chance):.3f}",
    }
    precision, recall, _, size = (v[0] for v in metrics.precision_recall_fscore_support(y, guess))
    assert f"<th>high</th><td>{size}</td><td>{recall:.1%}</td><td>{precision:.1%}</td>" in text


def test_training_rows_are_recognised(regressor, table, page, undrawn):
    X, y = table
    reworked = X[:80].astype({"dose": "float32"}).iloc[::-1, ::-1].assign(extra=1)
    text = page(regressor, reworked, y[:80][::-1])
    assert figures(text)["Predicted against observed"] == "Training data"
    assert "Held-out" not in text
    text = page(regressor, X[50:], y[50:])
    assert figures(text)["Predicted against observed"] == "Partly training data"
    assert "70 rows, of which 30 repeat" in text
    assert scores(text)[4:] == scores(page(regressor, X[80:], y[80:]))


def test_a_molecule_is_recognised_however_it_is_spelled(page, undrawn):
    X = [f"{'C' * size}{end}" for size in (1, 2, 3) for end in ("O", "N", "Cl", "Br")]
    with pytest.warns(UserWarning, match="too few"):
        model = KernelRegressor(column_types="smiles").fit(X, np.arange(12))
    assert "2 rows, of which 1 repeat" in page(model, ["OCC", "c1ccccc1"], [4, 5])


def test_stored_predictions_survive_saving(regressor, page, tmp_path, undrawn):
    text = page(regressor)
    assert "Predicted against observed" not in figures(text)
    assert "--data" in text
    model = copy.copy(regressor)
    held = {"method": "Held out by 5 folds.", "observed": [1, 2, 6], "predicted": [1, 5, 6]}
    model.metadata_ = {"target": "pKi", "held_out": held}
    model.save(tmp_path / "model.eukern")
    text = page(load(tmp_path / "model.eukern"))
    assert dict(scores(text)) == {"R²": "0.357", "RMSE": "1.73", "Mean absolute error": "1"}
    assert "Held out by 5 folds." in text
    assert "<h1>Predicting pKi</h1>" in text
    assert figures(text)["Predicted against observed"] == "Held-out data"
    assert "Calibration of the error bars" not in figures(text)


def test_users_text_stays_text(table, labels, page):
    names = ["<script>x</script>", r"$\frac{a$ & $b$", "収量\x00"]
    X = table[0].set_axis(names, axis=1)
    y = np.where(labels == "high", '"><i>', "_$5 to $9")
    with matplotlib.rc_context({"text.usetex": True}):
        text = page(KernelClassifier().fit(X, y), X, y, title="<b>A & B</b>")
    assert not re.search(r"<script|<i>|<b>A|\x00", text)
    assert f"<h1>{html.escape('<b>A & B</b>')}</h1>" in text
    assert {*names[:2], "収量 ", '"><i>', "_$5 to $9"} <= set(drawn_text(text))
    assert set(re.findall(r'(?:src|href)="(\w*)', text)) == {"data"}


def test_bits(rng, page):
    X = sparse.csr_array(rng.random((80, 100)) < 0.2)
    y = X[:, :10].sum(axis=1) + 0.1 * rng.normal(size=80)
    text = page(KernelRegressor().fit(X[:60], y[:60]), X[60:], y[60:])
    assert LEARNED | {"Weight by interaction order", "Column importance"} <= figures(text).keys()
    assert "Tanimoto" in drawn_text(text)


def test_strings(rng, page, undrawn):
    X = ["".join(rng.choice(list("acgt"), size)) for size in rng.integers(20, 30, 70)]
    y = [min(x.count("ac"), 2) for x in X]
    text = page(KernelClassifier().fit(X[:50], y[:50]), X[50:], y[50:])
    assert LEARNED | {"Weight by subsequence length", "ROC curves"} <= figures(text).keys()
    assert "Column importance" not in figures(text)
    assert "3-gram spectrum" in text


def test_several_targets_of_which_one_is_constant(rng, page, undrawn):
    X = rng.normal(size=(50, 2))
    y = pd.DataFrame({"level": np.ones(50), "rise": X[:, 0]})
    text = page(KernelRegressor(kernels.Gaussian(), C=10).fit(X[:40], y[:40]), X[40:], y[40:])
    assert "<th>level</th><td>–</td>" in text
    assert "Predicted against observed: rise" in figures(text)
    assert LEARNED & figures(text).keys() == {"Shape of the kernel"}


def test_precomputed(rng, page, undrawn):
    X = rng.normal(size=(50, 2))
    K, y = kernels.Gaussian()(X, X[:40]), X[:, 0] > 0
    text = page(KernelClassifier("precomputed", C=1).fit(K[:40], y[:40]), K[35:], y[35:])
    assert "15 rows, of which 5 repeat" in text
    assert "What it learned" not in text


def test_a_failure_leaves_the_old_file(regressor, table, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="shape"):
        write_report(regressor, path, table[0], [1.0])
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
