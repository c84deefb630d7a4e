"""Human grades: the local review page and imported verdicts."""
