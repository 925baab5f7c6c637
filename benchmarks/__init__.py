"""Speed, memory and quality figures against their targets: `make bench`, or `make bench ONLY=agent`."""
