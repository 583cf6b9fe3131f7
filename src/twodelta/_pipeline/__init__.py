"""Whole-file tasks: convert, join, select, relabel, reorder, verify and repair."""
