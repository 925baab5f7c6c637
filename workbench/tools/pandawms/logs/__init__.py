"""Finding, unpacking and scanning log files."""
