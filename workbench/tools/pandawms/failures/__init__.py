"""Statistics of many failed jobs: clusters, suspects and retries."""
