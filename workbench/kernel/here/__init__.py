"""The `here` kernel, which runs cells in the user's own process."""
