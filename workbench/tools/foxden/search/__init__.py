"""Matching datasets against filters."""
