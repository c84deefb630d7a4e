"""Every stored record, as a frozen, closed model. schemas/ is generated from these."""
