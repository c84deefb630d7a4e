"""Making a list of calls so that none is lost or made twice. It knows nothing of cases or rosters."""
