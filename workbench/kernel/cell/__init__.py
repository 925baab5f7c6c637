"""What surrounds a cell in every kernel: output and figure capture, process state, the user's variables."""
