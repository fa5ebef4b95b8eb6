"""Comparing partitions through their contingency table."""

from congruo.partitions.classes import PerClass, per_class
from congruo.partitions.comparison import Comparison, compare, pairwise
from congruo.partitions.ensembles.consensus import Consensus, consensus
from congruo.partitions.ensembles.stability import Stability, stability
from congruo.partitions.indices.association import cramers_v, goodman_kruskal_tau
from congruo.partitions.indices.information import (
    adjusted_mutual_info,
    completeness,
    conditional_entropy,
    homogeneity,
    mutual_info,
    normalized_mutual_info,
    v_measure,
    variation_of_information,
)
from congruo.partitions.indices.matched import (
    matched_accuracy,
    max_kappa,
    normalized_clustering_accuracy,
    pair_sets_index,
)
from congruo.partitions.indices.overlaps import bcubed_f1, bcubed_precision, bcubed_recall, element_similarity
from congruo.partitions.indices.pairs import (
    adjusted_rand,
    asymmetric_rand,
    fowlkes_mallows,
    j_index,
    jaccard,
    pair_f1,
    pair_precision,
    pair_recall,
    rand,
    rv,
)
from congruo.partitions.indices.raters import kappa
from congruo.partitions.inference.independence import IndependenceTest, independence_test
from congruo.partitions.inference.interval import ConfidenceInterval, confidence_interval
from congruo.partitions.inference.kappa import KappaTest, kappa_test
from congruo.partitions.labels.reading import contingency
from congruo.partitions.matching import Matching, match_classes
from congruo.partitions.table import Contingency

__all__ = [
    "Comparison",
    "ConfidenceInterval",
    "Consensus",
    "Contingency",
    "IndependenceTest",
    "KappaTest",
    "Matching",
    "PerClass",
    "Stability",
    "adjusted_mutual_info",
    "adjusted_rand",
    "asymmetric_rand",
    "bcubed_f1",
    "bcubed_precision",
    "bcubed_recall",
    "compare",
    "completeness",
    "conditional_entropy",
    "confidence_interval",
    "consensus",
    "contingency",
    "cramers_v",
    "element_similarity",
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
    "pair_f1",
    "pair_precision",
    "pair_recall",
    "pair_sets_index",
    "pairwise",
    "per_class",
    "rand",
    "rv",
    "stability",
    "v_measure",
    "variation_of_information",
]
