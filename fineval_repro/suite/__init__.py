"""Users' suites, read and checked against the corpus."""
