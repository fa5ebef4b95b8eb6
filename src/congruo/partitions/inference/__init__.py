"""Tests and confidence intervals for the indices."""
