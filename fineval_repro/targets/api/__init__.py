"""Target `http`: any JSON API, by configuration alone."""
