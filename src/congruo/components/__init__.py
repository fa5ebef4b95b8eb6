"""Principal components."""

from congruo.components.pca import PrincipalComponents, pca

__all__ = ["PrincipalComponents", "pca"]
