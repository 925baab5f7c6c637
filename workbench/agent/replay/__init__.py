"""Replaying a run: for `verify`, for resuming, and for Run All."""
