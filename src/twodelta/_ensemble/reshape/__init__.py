"""The algorithms behind relabel=, reorder= and majority=."""
