"""Changes a replay's data, in the kernel, so that a challenge can see what the results depend on."""
