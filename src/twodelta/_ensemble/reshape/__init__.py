"""The algorithms behind relabel= and reorder=."""
