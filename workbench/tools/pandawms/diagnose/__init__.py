"""Why one job failed."""
