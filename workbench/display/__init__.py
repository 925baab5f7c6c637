"""Results as text, Markdown and HTML. Text from outside is always escaped."""
