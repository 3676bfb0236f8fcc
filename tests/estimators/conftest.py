import pytest
from samples import classes_of, fingerprints

from eukern import KernelClassifier, KernelRegressor


@pytest.fixture(params=[KernelRegressor, KernelClassifier])
def task(request):
    """An estimator class, 100 rows of bits with targets for it, and its continuous output."""
    X, y = fingerprints(100)
    if request.param is KernelRegressor:
        return KernelRegressor, X, y, KernelRegressor.predict
    return KernelClassifier, X, classes_of(y, 3), KernelClassifier.predict_proba
