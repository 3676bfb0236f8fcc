import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """Values from exact rationals and high-precision arithmetic."""
    return json.loads(Path(__file__).with_name("reference_values.json").read_text())


@pytest.fixture
def rng():
    return np.random.default_rng(0)
