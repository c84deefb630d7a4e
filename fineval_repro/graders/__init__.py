"""What gives a verdict on an answer: rules, checks of citations and traces, and a pairwise judge."""
