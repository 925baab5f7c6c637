"""Where cells run: in the user's own namespace, or in a child kernel."""
