"""Judging and reading a map, and comparing maps and tables."""

from congruo.analysis.mantel import mantel
from congruo.analysis.neighbors import continuity, trustworthiness
from congruo.analysis.permanova import Permanova, permanova
from congruo.analysis.procrustes import Procrustes, procrustes
from congruo.analysis.result import PermutationTest
from congruo.analysis.rv import rv_coefficient, rv_test
from congruo.analysis.silhouette import Silhouette, silhouette
from congruo.analysis.species import WeightedScores, weighted_scores
from congruo.analysis.stress import stress
from congruo.analysis.variables import VariableFit, fit_variables

__all__ = [
    "Permanova",
    "PermutationTest",
    "Procrustes",
    "Silhouette",
    "VariableFit",
    "WeightedScores",
    "continuity",
    "fit_variables",
    "mantel",
    "permanova",
    "procrustes",
    "rv_coefficient",
    "rv_test",
    "silhouette",
    "stress",
    "trustworthiness",
    "weighted_scores",
]
