"""Inventories, manifests, the store, openings and the seal. Knows no finance."""
