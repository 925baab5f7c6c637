"""The research agent: the controller, the loop around it, and the model's context."""
