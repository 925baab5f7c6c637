"""Running cells again on a copy of their inputs."""
