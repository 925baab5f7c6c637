"""Labelled stand-ins for trying Workbench with no key or network: services, data and a recorded run."""
