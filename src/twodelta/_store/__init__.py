"""An opened file, and the table of containers."""
