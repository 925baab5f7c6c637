"""A quick look at a data file: what it holds, and its default plot."""
