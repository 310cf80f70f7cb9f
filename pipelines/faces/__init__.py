"""Detecting, following, landmarking and aligning faces."""
