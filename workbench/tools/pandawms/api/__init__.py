"""The PanDA tools."""
