"""A run's journal, and everything that is derived from it."""
