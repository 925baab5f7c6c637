"""The default limits of a notebook that is run whole: an evaluation's task, or a FOXDEN processor."""

DEFAULT_SECONDS = 3600.0
DEFAULT_GIGABYTES = 8.0
