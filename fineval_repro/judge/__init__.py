"""Pairwise comparison by a model, for cases that have no gold."""
