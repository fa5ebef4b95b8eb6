"""Principal components of numbers, and multiple correspondences of answers."""

from congruo.components.mca import MultipleCorrespondences, mca
from congruo.components.pca import PrincipalComponents, pca

__all__ = ["MultipleCorrespondences", "PrincipalComponents", "mca", "pca"]
