"""A dataset's data files: listing and fetching them, from a mounted path or from DataManagement."""
