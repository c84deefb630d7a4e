"""Pinned documents: fetching, extraction and reading."""
