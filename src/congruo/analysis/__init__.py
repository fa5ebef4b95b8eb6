"""Judging a map, and comparing maps and tables."""

from congruo.analysis.neighbors import continuity, trustworthiness
from congruo.analysis.rv import rv_coefficient
from congruo.analysis.stress import stress

__all__ = ["continuity", "rv_coefficient", "stress", "trustworthiness"]
