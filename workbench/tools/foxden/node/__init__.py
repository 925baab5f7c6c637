"""The client of a FabricNode, and its catalogue in memory."""
