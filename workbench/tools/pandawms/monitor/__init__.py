"""The client of the PanDA monitor, and the records that it returns."""
