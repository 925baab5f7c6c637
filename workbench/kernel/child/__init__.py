"""The `child` kernel, a Jupyter kernel in a process of its own."""
