"""What is saved comes back the same, now and in later versions."""

import dataclasses
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import catalogue
import numpy as np
import pytest
from saved_models import everything, fitted_models, predictions, stored_names
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from eukern import KernelClassifier, KernelRegressor, kernels, load
from eukern.data.column_types import KINDS
from eukern.estimators.snapshot import CLASSES, EMBEDDINGS, ESTIMATORS
from eukern.kernels.value import walk
from eukern.storage.codec import Decoder, Encoder

TESTS = Path(__file__).parents[1]
FIXTURES = TESTS / "fixtures" / "v1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
HOLD_CODE = (kernels.Composed, kernels.Custom, kernels.Euclidean, kernels.FeatureMap)
X, Y = np.arange(40.0)[:, None], np.sin(np.arange(40.0) / 5)

IN_A_NEW_PROCESS = """
import json, sys
from eukern import load
from saved_models import everything

inputs = json.load(sys.stdin)
json.dump({name: everything(load(name), rows) for name, rows in inputs.items()}, sys.stdout)
"""


def test_a_model_of_every_kind_gives_identical_output_in_a_new_process(tmp_path):
    models = fitted_models()
    for name, (model, _) in models.items():
        model.save(tmp_path / name)
    child = subprocess.run(
        [sys.executable, "-c", IN_A_NEW_PROCESS],
        input=json.dumps({name: rows for name, (_, rows) in models.items()}),
        env=os.environ | {"PYTHONPATH": str(TESTS)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stderr
    loaded = json.loads(child.stdout)
    for name, (model, rows) in models.items():
        assert loaded[name] == everything(model, rows), name
    assert {type(model) for model, _ in models.values()} == set(ESTIMATORS.values()) - set(
        EMBEDDINGS
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_files_of_version_1_predict_as_they_did(name):
    found = predictions(load(FIXTURES / f"{name}.eukern"), EXPECTED[name]["rows"])
    for output, expected in EXPECTED[name]["predictions"].items():
        if output == "label":
            assert found[output] == expected
        else:
            catalogue.assert_close(found[output], expected, 1e-6)


def test_the_fixtures_hold_every_class_of_their_version():
    documents = [zipfile.ZipFile(path).read("model.json") for path in FIXTURES.glob("*.eukern")]
    text, names = b"".join(documents).decode(), json.loads((FIXTURES / "names.json").read_text())
    del names["column kinds"]
    assert [
        n for n in names if f'"class":"{n}"' not in text and f'"estimator":"{n}"' not in text
    ] == []


def test_no_stored_name_has_gone_and_new_fields_have_defaults():
    pinned, now = json.loads((FIXTURES / "names.json").read_text()), stored_names()
    kinds = pinned.pop("column kinds")
    assert list(KINDS[: len(kinds)]) == kinds  # a file gives a kind by its position
    for name, fields in pinned.items():
        assert set(fields) <= set(now[name]), name
        for field in dataclasses.fields(CLASSES[name]) if name in CLASSES else ():
            defaults = {
                field.default is dataclasses.MISSING,
                field.default_factory is dataclasses.MISSING,
            }
            assert field.name in fields or False in defaults, (name, field.name)


def test_every_public_kernel_and_family_is_stored_unless_it_holds_code():
    public = {getattr(kernels, name) for name in kernels.__all__} - catalogue.ABSTRACT
    kinds = (kernels.Kernel, kernels.Family)
    classes = {kind for kind in public if isinstance(kind, type) and issubclass(kind, kinds)}
    assert classes - set(CLASSES.values()) == set(HOLD_CODE)


@pytest.mark.parametrize("kernel", catalogue.EVERY, ids=repr)
def test_a_kernel_comes_back_equal_or_is_refused_with_advice(kernel):
    encoder = Encoder(CLASSES)
    if any(isinstance(inner, HOLD_CODE) for inner in walk(kernel)):
        with pytest.raises(ValueError, match=r"your own code.*pickle"):
            encoder.encode(kernel)
    else:
        text = json.dumps(encoder.encode(kernel))
        assert Decoder(CLASSES, encoder.arrays).decode(json.loads(text)) == kernel


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([-7, 200], dtype=np.int16),
        np.array([2.0, 1.0]),
        np.array(["é\udc80", "007"]),
        np.array(["b", "None"], dtype=object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_keep_their_type(labels, tmp_path):
    model = KernelClassifier(kernels.Gaussian(sigma=3), C=1).fit(X, labels[1 * (Y > 0)])
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        load(tmp_path / "model").predict(X), model.predict(X), strict=True
    )


def test_parameters_and_metadata_are_kept_and_the_bytes_are_repeatable(tmp_path):
    options = {"weight_norm": np.inf, "column_types": {0: "number"}, "max_memory": "1GB"}
    model = KernelRegressor(C=np.float32(2), random_state=np.random.default_rng(), **options)
    metadata = {"target": "pKi", "ids": ["007", None], "scores": {1: (0.5, -np.inf)}, "class": []}
    model.fit(X, Y).metadata_ = metadata
    model.save(tmp_path / "first")
    loaded = load(str(tmp_path / "first"))
    assert loaded.metadata_ == metadata
    assert loaded.get_params() == model.get_params() | {"random_state": None}
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert clone(loaded).fit(X, Y).score(X, Y) > 0.5


def test_online_learning_goes_on_where_it_stopped(tmp_path):
    model = KernelRegressor(kernels.Gaussian(sigma=3)).partial_fit(X[::2], Y[::2])
    model.save(tmp_path / "model")
    kept, loaded = (m.partial_fit(X[1::2], Y[1::2]) for m in (model, load(tmp_path / "model")))
    np.testing.assert_array_equal(loaded.predict(X), kept.predict(X))


def test_a_file_that_compresses_too_well_is_written_so_that_it_loads(tmp_path):
    model = KernelRegressor(kernels.Gaussian(), C=1).fit(X, Y)
    model.metadata_["zeros"] = np.zeros(10**6)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").metadata_["zeros"].shape == (10**6,)


class Subclass(KernelRegressor):
    pass


def test_what_cannot_be_saved_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "model"
    path.write_text("old")
    odd = KernelRegressor(kernels.Linear()).fit(X, Y)
    odd.metadata_["set"] = {1}
    refused = [
        (KernelRegressor(catalogue.inner_products).fit(X, Y), "your own code, inner_products"),
        (Subclass(kernels.Linear()).fit(X, Y), "Cannot save a Subclass"),
        (odd, "of type set"),
    ]
    for model, cause in refused:
        with pytest.raises(ValueError, match=cause):
            model.save(path)
    with pytest.raises(NotFittedError):
        KernelRegressor().save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
