"""`workbench serve` and `workbench mcp`. Their routes and tools are public; these modules are not."""
