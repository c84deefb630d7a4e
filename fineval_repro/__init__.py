"""Reproducible, auditable evaluations on financial documents."""

__version__ = "0.1.0"
