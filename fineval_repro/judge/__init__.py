"""Pairwise model judging, where there is no gold answer."""
