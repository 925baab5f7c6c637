"""From a question to calls of the tools, by a model or by rules."""
