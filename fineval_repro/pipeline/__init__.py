"""A project, and one thin module for each stage."""
