"""Recording the files and variables that cells read."""
