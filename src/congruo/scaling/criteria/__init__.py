"""The criteria, one a file."""

from collections.abc import Callable
from typing import Any, Literal

from congruo._checks import check_choice
from congruo._types import Floats
from congruo.scaling.criteria.custom import CustomStress
from congruo.scaling.criteria.metric import POWERS, MetricStress
from congruo.scaling.criterion import Criterion

type Weighting = Literal["uniform", "sammon", "elastic"] | Callable[[Floats, Floats], Any]


def read_weighting(weighting: Any) -> Criterion:
    if callable(weighting):
        return CustomStress(weighting)
    return MetricStress(check_choice("weighting", weighting, POWERS), POWERS[weighting])
