"""The dual graph, held by column, and its JSON."""
