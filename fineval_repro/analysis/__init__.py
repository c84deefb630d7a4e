"""Segments, intervals, paired tests, stability and agreement. No I/O."""
