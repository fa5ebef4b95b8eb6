"""The test of concordance, and the latent class models that it simulates from."""

from congruo.concordance.categorical import CategoricalModel
from congruo.concordance.model import LatentClassModel
from congruo.concordance.simulation import NullDistribution, simulate_concordance
from congruo.concordance.test import ConcordanceTest, concordance_test

__all__ = [
    "CategoricalModel",
    "ConcordanceTest",
    "LatentClassModel",
    "NullDistribution",
    "concordance_test",
    "simulate_concordance",
]
