"""Placing objects so that their distances follow their dissimilarities."""

from congruo.scaling.api import curvilinear, mds, nonmetric_mds, sammon
from congruo.scaling.classical import ClassicalScaling, classical_mds
from congruo.scaling.data.condensed import dissimilarities
from congruo.scaling.result import Placement, Stress

__all__ = [
    "ClassicalScaling",
    "Placement",
    "Stress",
    "classical_mds",
    "curvilinear",
    "dissimilarities",
    "mds",
    "nonmetric_mds",
    "sammon",
]
