"""JSON and JSON Lines, in each tool's dialect."""
