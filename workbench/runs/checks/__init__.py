"""The checks that `verify` makes of outputs and of a run's files."""
