"""Reading a question with no model: what it names, what it follows up, and which route it wants."""
