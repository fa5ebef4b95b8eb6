"""Comparing partitions through their contingency table."""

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
from congruo.partitions.inference.api import (
    ConfidenceInterval,
    IndependenceTest,
    KappaTest,
    confidence_interval,
    independence_test,
    kappa_test,
)
from congruo.partitions.labels.reading import contingency
from congruo.partitions.matching import Matching, match_classes
from congruo.partitions.table import Contingency

__all__ = [
    "Comparison",
    "ConfidenceInterval",
    "Contingency",
    "IndependenceTest",
    "KappaTest",
    "Matching",
    "adjusted_mutual_info",
    "adjusted_rand",
    "asymmetric_rand",
    "compare",
    "completeness",
    "confidence_interval",
    "contingency",
    "cramers_v",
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
    "mutual_info",
    "normalized_clustering_accuracy",
    "normalized_mutual_info",
    "pair_sets_index",
    "pairwise",
    "rand",
    "rv",
    "v_measure",
    "variation_of_information",
]
