"""Delimited tables: block assignments and matrices."""
