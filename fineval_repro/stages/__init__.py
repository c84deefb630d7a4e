"""One thin module per stage of the pipeline."""
