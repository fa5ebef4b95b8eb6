import os
import signal
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    max_examples=int(os.environ.get("CONGRUO_EXAMPLES", 60)),
)
settings.load_profile("seeded")

DATA = Path(__file__).parents[1] / "examples/data"


@pytest.fixture
def iris():
    return pd.read_csv(DATA / "iris.csv")


@pytest.fixture
def glass():
    return pd.read_csv(DATA / "glass.csv")
