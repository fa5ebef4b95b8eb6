"""Compare two clusterings, and place data on a map."""

from congruo._config import __version__, show_config
from congruo.partitions.comparison import Comparison, compare, pairwise
from congruo.partitions.indices.association import cramers_v, goodman_kruskal_tau
from congruo.partitions.indices.information import (
    adjusted_mutual_info,
    completeness,
    homogeneity,
    mutual_info,
    normalized_mutual_info,
    v_measure,
    variation_of_information,
)
from congruo.partitions.indices.matched import (
    kappa,
    matched_accuracy,
    max_kappa,
    normalized_clustering_accuracy,
    pair_sets_index,
)
from congruo.partitions.indices.pairs import adjusted_rand, asymmetric_rand, fowlkes_mallows, j_index, jaccard, rand, rv
from congruo.partitions.inference import (
    ConfidenceInterval,
    IndependenceTest,
    KappaTest,
    confidence_interval,
    independence_test,
    kappa_test,
)
from congruo.partitions.latent.concordance import ConcordanceTest, concordance_test
from congruo.partitions.latent.model import LatentClassModel
from congruo.partitions.latent.simulation import NullDistribution, simulate_concordance
from congruo.partitions.matching import Matching, match_classes
from congruo.partitions.reading import contingency
from congruo.partitions.rv_coefficient import rv_coefficient
from congruo.partitions.table import Contingency
from congruo.placement.classical import ClassicalScaling, classical_mds
from congruo.placement.methods import curvilinear, mds, nonmetric_mds, sammon
from congruo.placement.neighbors import continuity, trustworthiness
from congruo.placement.pca import PrincipalComponents, pca
from congruo.placement.result import Placement, Stress
from congruo.placement.stress import stress

__all__ = [
    "ClassicalScaling",
    "Comparison",
    "ConcordanceTest",
    "ConfidenceInterval",
    "Contingency",
    "IndependenceTest",
    "KappaTest",
    "LatentClassModel",
    "Matching",
    "NullDistribution",
    "Placement",
    "PrincipalComponents",
    "Stress",
    "__version__",
    "adjusted_mutual_info",
    "adjusted_rand",
    "asymmetric_rand",
    "classical_mds",
    "compare",
    "completeness",
    "concordance_test",
    "confidence_interval",
    "contingency",
    "continuity",
    "cramers_v",
    "curvilinear",
    "fowlkes_mallows",
    "goodman_kruskal_tau",
    "homogeneity",
    "independence_test",
    "j_index",
    "jaccard",
    "kappa",
    "kappa_test",
    "match_classes",
    "matched_accuracy",
    "max_kappa",
    "mds",
    "mutual_info",
    "nonmetric_mds",
    "normalized_clustering_accuracy",
    "normalized_mutual_info",
    "pair_sets_index",
    "pairwise",
    "pca",
    "rand",
    "rv",
    "rv_coefficient",
    "sammon",
    "show_config",
    "simulate_concordance",
    "stress",
    "trustworthiness",
    "v_measure",
    "variation_of_information",
]
