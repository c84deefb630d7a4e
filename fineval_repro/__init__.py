"""Reproducible, auditable evaluations on financial documents."""

__version__ = "0.2.0"
