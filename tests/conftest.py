import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import arcwise
from arcwise import _core

settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("ARCWISE_EXAMPLES", "100")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=_core.built_isas())
def isa(request):
    if request.param not in _core.supported_isas():
        pytest.skip(f"this CPU lacks {request.param}")
    before = _core.get_isa()
    _core.set_isa(request.param)
    yield request.param
    _core.set_isa(before)


@pytest.fixture(params=[np.float32, np.float64], ids=["f32", "f64"])
def dtype(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _restore_threads():
    before = arcwise.get_num_threads()
    yield
    arcwise.set_num_threads(before)


@pytest.fixture(scope="session")
def data():
    if "ARCWISE_DATA" not in os.environ:
        pytest.skip("set ARCWISE_DATA to the folder of real data")
    return Path(os.environ["ARCWISE_DATA"])
